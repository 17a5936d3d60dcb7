// LNet's addresses: a net such as "tcp1", and a NID such as "10.0.0.1@tcp1".
#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <span>
#include <string>
#include <string_view>

#include "railyard/status.hpp"

namespace railyard {

/// LNet's numbers for kinds of network. A peer may list others, and they are kept as they are.
enum class NetType : std::uint8_t { tcp = 2, o2ib = 5, lo = 9, any = 0xff };

struct Net {
  NetType type = NetType::tcp;
  std::uint16_t number = 0;

  /// Reads "tcp", "tcp0" or "o2ib3".
  static Result<Net> parse(std::string_view text);

  friend auto operator<=>(const Net&, const Net&) = default;
};

/// One interface of one node, with room for an IPv6 address. By default, "any NID".
class alignas(4) Nid {
 public:
  constexpr Nid() = default;

  /// `address` is 4 to 16 bytes, most significant first.
  Nid(Net net, std::span<const std::byte> address);

  /// `address` is a number, so 10.0.0.1 is 0x0a000001.
  Nid(Net net, std::uint32_t address);

  /// Reads "10.0.0.1@tcp1", "2001:db8::1@tcp" or "0@lo". Without "@", the net is "tcp".
  static Result<Nid> parse(std::string_view text);

  /// "0@lo": the node itself.
  static Nid loopback() { return {Net{NetType::lo, 0}, 0}; }

  bool is_any() const { return type_ == NetType::any; }
  bool is_large() const { return extra_size_ != 0; }
  Net net() const { return {type_, number_}; }
  std::span<const std::byte> address() const { return {address_.data(), extra_size_ + 4U}; }

  /// The address of a NID that is not large, as a number.
  std::uint32_t address32() const;

  friend bool operator==(const Nid& a, const Nid& b) { return std::memcmp(&a, &b, sizeof a) == 0; }
  friend auto operator<=>(const Nid&, const Nid&) = default;

 private:
  std::uint8_t extra_size_ = 0;
  NetType type_ = NetType::any;
  std::uint16_t number_ = 0;
  std::array<std::byte, 16> address_{};
};

/// Spelt as lnetctl spells them.
std::string to_string(Net net);
std::string to_string(const Nid& nid);

}  // namespace railyard

template <>
struct std::hash<railyard::Nid> {
  std::size_t operator()(const railyard::Nid& nid) const noexcept {
    std::array<std::uint32_t, sizeof nid / 4> words;
    std::memcpy(words.data(), &nid, sizeof nid);
    std::uint64_t sum = 0;
    for (const std::uint32_t word : words) sum = sum * 0x9e3779b97f4a7c15 + word;
    return sum;
  }
};
