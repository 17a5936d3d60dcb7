// The transport's own headers, inside UDP. docs/dpdk-wire.md has them as tables.
#pragma once

#include <cstdint>

#include "base/bytes.hpp"
#include "bonding/transfer.hpp"
#include "pmd/ethdev/ip.hpp"
#include "railyard/nid.hpp"

namespace railyard::ethdev {

/// The high four bits are the version.
enum class FrameType : std::uint8_t { hello = 0x10, challenge, join, data, probe, ack, reset };

/// What the sender of a frame has seen of the other direction.
struct Receipt {
  static constexpr std::uint32_t span = 64;
  static constexpr std::uint16_t share_per_frame = 16;

  std::uint32_t largest = 0;    ///< The highest frame number seen.
  std::uint64_t taken = 0;      ///< Bit i: frame `largest - i` has been stored.
  std::uint16_t share = 0;      ///< How much the peer may have in flight, in sixteenths of a frame.
  bool is_refusing = false;     ///< Some of those frames arrived, but there was no room.
  bool met_congestion = false;  ///< Some were marked by a switch.
};

struct FrameHeader {
  static constexpr std::size_t size = 32;
  static constexpr std::size_t checksum_size = 4;  ///< It comes first, and covers all the rest.

  FrameType type{};
  std::uint32_t slot = 0;    ///< Where the receiver keeps the path.
  std::uint32_t token = 0;   ///< Both ends' nonces, combined.
  std::uint32_t number = 0;  ///< Of a data or probe frame. What is sent again gets a new one.
  Receipt receipt{};

  void write(std::byte* to) const {
    Writer out(to);
    out.put<std::uint32_t>(0);
    out.put<std::uint8_t>(static_cast<std::uint8_t>(type));
    out.put<std::uint8_t>((receipt.is_refusing ? 1 : 0) | (receipt.met_congestion ? 2 : 0));
    out.put<std::uint16_t>(receipt.share);
    out.put<std::uint32_t>(slot);
    out.put<std::uint32_t>(token);
    out.put<std::uint32_t>(number);
    out.put<std::uint32_t>(receipt.largest);
    out.put<std::uint64_t>(receipt.taken);
  }

  static FrameHeader read(Reader<>& in) {
    FrameHeader header;
    in.take(checksum_size);
    header.type = static_cast<FrameType>(in.take<std::uint8_t>());
    const auto flags = in.take<std::uint8_t>();
    header.receipt.is_refusing = (flags & 1) != 0;
    header.receipt.met_congestion = (flags & 2) != 0;
    header.receipt.share = in.take<std::uint16_t>();
    header.slot = in.take<std::uint32_t>();
    header.token = in.take<std::uint32_t>();
    header.number = in.take<std::uint32_t>();
    header.receipt.largest = in.take<std::uint32_t>();
    header.receipt.taken = in.take<std::uint64_t>();
    return header;
  }
};

/// Where the pieces or the greeting start.
inline constexpr std::size_t frame_overhead = envelope_size + FrameHeader::size;
inline constexpr std::size_t base_frame = ethernet_header_size + base_mtu;

/// A data frame is a row of pieces, each this header, then its head, then its body.
struct PieceHeader {
  static constexpr std::size_t size = 18;

  bonding::Label label;
  std::uint16_t head_size = 0;
  std::uint16_t length = 0;

  void write(Writer<>& out) const {
    out.put<std::uint32_t>(label.id);
    out.put<std::uint16_t>(static_cast<std::uint16_t>(label.id - label.floor));
    out.put<std::uint16_t>(head_size);
    out.put<std::uint32_t>(label.body_size);
    out.put<std::uint32_t>(label.offset);
    out.put<std::uint16_t>(length);
  }

  static PieceHeader read(Reader<>& in) {
    PieceHeader piece;
    piece.label.id = in.take<std::uint32_t>();
    piece.label.floor = piece.label.id - in.take<std::uint16_t>();
    piece.head_size = in.take<std::uint16_t>();
    piece.label.body_size = in.take<std::uint32_t>();
    piece.label.offset = in.take<std::uint32_t>();
    piece.length = in.take<std::uint16_t>();
    return piece;
  }
};

static_assert(frame_overhead + PieceHeader::size + bonding::Transfer::max_head < base_frame);

/// The body of hello, challenge and join frames.
struct Greeting {
  static constexpr std::size_t size = 48;

  Nid from{};
  Nid to{};
  std::uint16_t lane = 0;
  std::uint16_t max_frame = 0;
  bool wants_answer = false;
  std::uint32_t slot = 0;
  std::uint32_t nonce = 0;
  std::uint64_t echo = 0;     ///< The receiver's nonce, or in a first join its cookie.
  std::uint64_t session = 0;  ///< The sender's bond. In a challenge, the cookie.
  std::uint64_t inflow = 0;   ///< The sender's record of the receiver's session, once it has one.

  void write(std::byte* start) const {
    Writer out(start);
    out.put<std::uint8_t>(wants_answer ? 1 : 0);
    out.put<std::uint8_t>(static_cast<std::uint8_t>(from.net().type));
    out.put<std::uint16_t>(from.net().number);
    out.put<std::uint32_t>(from.address32());
    out.put<std::uint32_t>(to.address32());
    out.put<std::uint16_t>(lane);
    out.put<std::uint16_t>(max_frame);
    out.put<std::uint32_t>(slot);
    out.put<std::uint32_t>(nonce);
    out.put<std::uint64_t>(echo);
    out.put<std::uint64_t>(session);
    out.put<std::uint64_t>(inflow);
  }

  static Greeting read(Reader<>& in) {
    Greeting greeting;
    greeting.wants_answer = in.take<std::uint8_t>() != 0;
    const Net net{static_cast<NetType>(in.take<std::uint8_t>()), in.take<std::uint16_t>()};
    greeting.from = Nid(net, in.take<std::uint32_t>());
    greeting.to = Nid(net, in.take<std::uint32_t>());
    greeting.lane = in.take<std::uint16_t>();
    greeting.max_frame = in.take<std::uint16_t>();
    greeting.slot = in.take<std::uint32_t>();
    greeting.nonce = in.take<std::uint32_t>();
    greeting.echo = in.take<std::uint64_t>();
    greeting.session = in.take<std::uint64_t>();
    greeting.inflow = in.take<std::uint64_t>();
    return greeting;
  }
};

/// CRC32C of `first` followed by `second`.
std::uint32_t crc32c(Bytes first, Bytes second = {});

}  // namespace railyard::ethdev
