// The kernel's interfaces and their addresses, which give a `socket` net its NIDs.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/nid.hpp"

namespace railyard::config {

/// The NID's address without its net.
std::string ip_text(const Nid& nid);

/// An IP address and the length of its subnet's prefix.
struct Address {
  /// Reads "10.2.0.5/16" or "2001:db8::1/64".
  static Result<Address> parse(std::string_view text);

  Nid on(Net net) const { return {net, ip.address()}; }

  Nid ip;  ///< On the net "tcp".
  unsigned prefix_length = 0;
};

/// One address of one interface.
struct HostInterface {
  /// Reads "eth0=10.2.0.5/16".
  static Result<HostInterface> parse(std::string_view text);

  std::string name;
  Address address;
};

using Host = std::vector<HostInterface>;

/// The interfaces in this process's network namespace.
Result<Host> this_host();

/// `wanted`, if the interface has it. Without one, the interface's first IPv4 address, or else its
/// first global IPv6 address.
Result<Address> resolve(const Host& host, std::string_view name,
                        const std::optional<Address>& wanted);

}  // namespace railyard::config
