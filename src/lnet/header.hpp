// An LNet message header, apart from any wire. Addresses are not in it: they are the rail's.
#pragma once

#include <cstdint>

namespace railyard::lnet {

enum class MessageType : std::uint8_t { ack = 0, put = 1, get = 2, reply = 3 };

/// Names the operation that awaits an answer. Only the node that made it can read it.
struct Handle {
  static constexpr std::uint64_t none = ~std::uint64_t{0};

  std::uint64_t owner = none;
  std::uint64_t object = none;

  bool is_set() const { return (owner & object) != none; }
  friend bool operator==(const Handle&, const Handle&) = default;
};

struct Header {
  MessageType type = MessageType::put;
  bool no_match = false;  ///< On an ACK: the PUT or GET was dropped. For Railyard peers only.
  std::uint32_t portal = 0;
  std::uint32_t offset = 0;
  std::uint32_t length = 0;  ///< PUT and REPLY: the payload. GET: the sink. ACK: what was taken.
  std::uint64_t match_bits = 0;
  std::uint64_t header_data = 0;
  Handle handle{};  ///< A PUT without one asks for no ACK.

  bool is_request() const { return type == MessageType::put || type == MessageType::get; }
  bool has_payload() const { return type == MessageType::put || type == MessageType::reply; }
  std::uint32_t payload_size() const { return has_payload() ? length : 0; }
  friend bool operator==(const Header&, const Header&) = default;
};

}  // namespace railyard::lnet
