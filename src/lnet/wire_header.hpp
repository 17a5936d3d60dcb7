// NIDs and message headers as stock LNet puts them on every kind of wire.
#pragma once

#include <cstddef>
#include <cstdint>

#include "base/bytes.hpp"
#include "base/nid4.hpp"
#include "lnet/header.hpp"
#include "railyard/nid.hpp"

namespace railyard::lnet {

/// The process id of every stock node, and of Railyard.
inline constexpr std::uint32_t lustre_pid = 12345;

using railyard::from_nid4;
using railyard::to_nid4;

/// The form that fits any NID. A ping buffer cuts it off after the address.
inline constexpr std::size_t large_nid_size = 20;
void write_large_nid(std::byte* to, const Nid& nid);

/// `bytes` start with the NID. "Any" if they end before its address does, or that is too long.
Nid read_large_nid(Bytes bytes);

enum class NidForm : std::uint8_t { nid4, large };

/// The first part of a header, which says between whom the message travels.
struct Addresses {
  static constexpr std::size_t size(NidForm form) { return form == NidForm::nid4 ? 24 : 48; }

  static Addresses read(const std::byte* from, NidForm form);
  void write(std::byte* to, NidForm form) const;

  Nid destination{};
  Nid source{};
  std::uint32_t destination_pid = lustre_pid;
  std::uint32_t source_pid = lustre_pid;

  friend bool operator==(const Addresses&, const Addresses&) = default;
};

/// The second part, which is the same in both forms.
inline constexpr std::size_t wire_fields_size = 48;

/// 72 or 96.
constexpr std::size_t wire_header_size(NidForm form) {
  return Addresses::size(form) + wire_fields_size;
}

inline void write_wire_fields(std::byte* to, const Header& header) {
  Writer out(to);
  out.put<std::uint32_t>(static_cast<std::uint32_t>(header.type));
  out.put<std::uint32_t>(header.payload_size());
  out.put<std::uint64_t>(header.handle.owner);
  out.put<std::uint64_t>(header.handle.object);
  switch (header.type) {
    case MessageType::put:
      out.put<std::uint64_t>(header.match_bits);
      out.put<std::uint64_t>(header.header_data);
      out.put<std::uint32_t>(header.portal);
      return out.put<std::uint32_t>(header.offset);
    case MessageType::get:
      out.put<std::uint64_t>(header.match_bits);
      out.put<std::uint32_t>(header.portal);
      out.put<std::uint32_t>(header.offset);
      out.put<std::uint32_t>(header.length);
      return out.zero(4);
    case MessageType::ack:
      out.put<std::uint64_t>(header.match_bits);
      out.put<std::uint32_t>(header.length);
      return out.zero(12);
    case MessageType::reply:
      return out.zero(24);
  }
}

/// False for an unknown type, or a payload that its type may not have. Stock LNet closes the
/// connection for these.
inline bool read_wire_fields(const std::byte* from, Header& header) {
  constexpr std::uint32_t mtu = 1 << 20;
  Reader in(Bytes(from, wire_fields_size));
  const auto type = in.take<std::uint32_t>();
  const auto payload_size = in.take<std::uint32_t>();
  if (type > static_cast<std::uint32_t>(MessageType::reply)) return false;
  header = {.type = static_cast<MessageType>(type),
            .length = payload_size,
            .handle = {in.take<std::uint64_t>(), in.take<std::uint64_t>()}};
  if (header.type != MessageType::reply) header.match_bits = in.take<std::uint64_t>();
  if (header.type == MessageType::put) header.header_data = in.take<std::uint64_t>();
  if (header.is_request()) {
    header.portal = in.take<std::uint32_t>();
    header.offset = in.take<std::uint32_t>();
  }
  if (header.has_payload()) return payload_size <= mtu;
  header.length = in.take<std::uint32_t>();
  return payload_size == 0;
}

}  // namespace railyard::lnet
