// The frames of an open connection: a prefix, then nothing, or an LNet header and its payload.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "lnet/wire_header.hpp"

namespace railyard::sock {

/// How a peer writes. Railyard itself always writes little-endian.
struct Dialect {
  std::uint32_t version = 3;
  bool is_big_endian = false;

  lnet::NidForm form() const { return version == 4 ? lnet::NidForm::large : lnet::NidForm::nid4; }

  template <class T>
  T read(const std::byte* from) const {
    return is_big_endian ? load<T, ByteOrder::big>(from) : load<T>(from);
  }
};

struct FramePrefix {
  static constexpr std::size_t size = 24;
  static constexpr std::uint32_t noop = 0xc0;
  static constexpr std::uint32_t message = 0xc1;

  /// In `ack`, this is no cookie but a sign of life.
  static constexpr std::uint64_t keepalive = 1;

  static FramePrefix read(const std::byte* from, Dialect dialect) {
    return {dialect.read<std::uint32_t>(from), dialect.read<std::uint32_t>(from + 4),
            dialect.read<std::uint64_t>(from + 8), dialect.read<std::uint64_t>(from + 16)};
  }

  void write(std::byte* to) const {
    Writer out(to);
    out.put<std::uint32_t>(type);
    out.put<std::uint32_t>(checksum);
    out.put<std::uint64_t>(cookie);
    out.put<std::uint64_t>(ack);
  }

  std::uint32_t type = noop;
  std::uint32_t checksum = 0;

  /// A message asks for this to be acknowledged. A NOOP acknowledges it: with all up to `ack` if
  /// that is higher, or else by itself.
  std::uint64_t cookie = 0;
  std::uint64_t ack = 0;
};

/// All of a message's frame but the payload.
constexpr std::size_t frame_head_size(lnet::NidForm form) {
  return FramePrefix::size + lnet::wire_header_size(form);
}

inline constexpr std::size_t max_frame_head = frame_head_size(lnet::NidForm::large);

/// The addresses that every message has in one direction of a connection, encoded once.
class Envelope {
 public:
  Envelope(const Nid& source, const Nid& destination, lnet::NidForm form) : form_(form) {
    lnet::Addresses{.destination = destination, .source = source}.write(bytes_.data(), form);
  }

  // Each form has its own branch, so that the sizes are constants.
  void write(Writer<>& out) const {
    if (form_ == lnet::NidForm::nid4) return out.put(Bytes(bytes_).first<small>());
    out.put(Bytes(bytes_));
  }

  /// The process ids are not compared.
  bool has_nids_of(const std::byte* header) const {
    if (form_ == lnet::NidForm::nid4) return std::memcmp(header, bytes_.data(), small - pids) == 0;
    return std::memcmp(header, bytes_.data(), large - pids) == 0;
  }

 private:
  static constexpr std::size_t small = lnet::Addresses::size(lnet::NidForm::nid4);
  static constexpr std::size_t large = lnet::Addresses::size(lnet::NidForm::large);
  static constexpr std::size_t pids = 8;

  std::array<std::byte, large> bytes_{};
  lnet::NidForm form_;
};

}  // namespace railyard::sock
