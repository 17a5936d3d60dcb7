// A `device` string, "name,key=value,...", taken apart so that arguments can be checked and added.
#pragma once

#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/status.hpp"

namespace railyard::ethdev {

enum class DeviceKind : std::uint8_t { memif, ring, af_packet, af_xdp, nic };

class DeviceSpec {
 public:
  explicit DeviceSpec(std::string_view text);

  /// Without a bus prefix such as "pci:".
  const std::string& name() const { return name_; }
  DeviceKind kind() const;
  std::string text() const;

  std::optional<std::string> find(std::string_view key) const;

  /// The argument's value, which becomes `fallback` if it was not given.
  Result<unsigned> number(std::string_view key, unsigned fallback, unsigned least, unsigned most);

  void set(std::string_view key, std::string_view value);
  void set_default(std::string_view key, std::string_view value);

  /// Finds what is wrong with the arguments on any host, without touching the device.
  Result<> check() const;

  /// A virtual device's name need only start with its driver's. Making it unique lets two nodes in
  /// one process both have a "net_memif0".
  void make_name_unique();

 private:
  /// Some drivers answer one unknown argument by ignoring all of them.
  Result<> allow_only(std::initializer_list<std::string_view> keys) const;
  Result<> check_memif() const;

  std::string bus_;
  std::string name_;
  std::vector<std::string> arguments_;
};

}  // namespace railyard::ethdev
