// Messages as they sit in the head of a transfer, one record after another. Between Railyard nodes
// on DPDK this is also the wire format (docs/dpdk-wire.md); other drivers translate it.
#pragma once

#include <optional>

#include "base/bytes.hpp"
#include "lnet/header.hpp"

namespace railyard::lnet {

/// A payload up to this size is copied into its record. A larger one is the transfer's body.
inline constexpr std::uint32_t max_inline_payload = 1024;

inline constexpr std::size_t min_record_size = 24;

struct Record {
  Header header;
  Bytes payload;         ///< Empty if it is in the body.
  bool in_body = false;  ///< Then `header.length` is the size of the body.
};

namespace record_bits {
inline constexpr std::uint8_t type = 0x03;
inline constexpr std::uint8_t handle = 0x04;
inline constexpr std::uint8_t in_body = 0x08;
inline constexpr std::uint8_t no_match = 0x10;
inline constexpr std::uint8_t unknown = 0xe0;
}  // namespace record_bits

inline bool payload_is_inline(const Header& header) {
  return header.payload_size() <= max_inline_payload;
}

inline std::size_t record_size(const Header& header) {
  return min_record_size + (header.handle.is_set() ? sizeof(Handle) : 0) +
         (payload_is_inline(header) ? header.payload_size() : 0);
}

/// Returns where an inline payload goes.
inline std::byte* write_record(std::byte* to, const Header& header) {
  const bool is_inline = payload_is_inline(header);
  Writer out(to);
  out.put<std::uint8_t>(
      static_cast<std::uint8_t>(header.type) | (header.handle.is_set() ? record_bits::handle : 0) |
      (is_inline ? 0 : record_bits::in_body) | (header.no_match ? record_bits::no_match : 0));
  out.put<std::uint8_t>(static_cast<std::uint8_t>(header.portal));
  out.put<std::uint16_t>(static_cast<std::uint16_t>(is_inline ? header.payload_size() : 0));
  out.put<std::uint32_t>(header.offset);
  out.put<std::uint64_t>(header.match_bits);
  out.put<std::uint64_t>(header.has_payload() ? header.header_data : header.length);
  if (header.handle.is_set()) {
    out.put<std::uint64_t>(header.handle.owner);
    out.put<std::uint64_t>(header.handle.object);
  }
  return out.position();
}

/// A head has only requests, or only answers.
inline bool starts_with_answer(Bytes head) {
  if (head.empty()) return false;
  const auto bits = std::to_integer<std::uint8_t>(head.front());
  return !Header{.type = static_cast<MessageType>(bits & record_bits::type)}.is_request();
}

/// Takes the next record off a head. False if it is malformed.
inline bool read_record(Reader<>& in, std::uint32_t body_size, Record& record) {
  if (!in.has(min_record_size)) return false;
  Header& header = record.header;
  const auto bits = in.take<std::uint8_t>();
  header.type = static_cast<MessageType>(bits & record_bits::type);
  header.no_match = (bits & record_bits::no_match) != 0;
  header.portal = in.take<std::uint8_t>();
  const auto inline_size = in.take<std::uint16_t>();
  header.offset = in.take<std::uint32_t>();
  header.match_bits = in.take<std::uint64_t>();
  const auto word = in.take<std::uint64_t>();
  header.handle = {};
  if ((bits & record_bits::handle) != 0) {
    if (!in.has(sizeof(Handle))) return false;
    header.handle = {in.take<std::uint64_t>(), in.take<std::uint64_t>()};
  }
  if ((bits & record_bits::unknown) != 0 || !in.has(inline_size)) return false;
  record.payload = in.take(inline_size);
  record.in_body = (bits & record_bits::in_body) != 0;

  if (!header.has_payload()) {
    header.header_data = 0;
    header.length = static_cast<std::uint32_t>(word);
    return inline_size == 0 && body_size == 0 && !record.in_body;
  }
  header.header_data = word;
  header.length = record.in_body ? body_size : inline_size;
  // A record with a body is alone in its transfer.
  return record.in_body ? inline_size == 0 && in.left() == 0 : body_size == 0;
}

}  // namespace railyard::lnet
