// The line between the transport protocol and its I/O. A Wire is one partition's share of an
// Ethernet port: DPDK queues in a node, a modelled link in the simulator.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/bytes.hpp"
#include "railyard/config.hpp"

namespace railyard::ethdev {

using Mac = std::array<std::byte, 6>;

inline constexpr std::size_t ethernet_header_size = 14;
inline constexpr std::size_t ip_header_size = 20;
inline constexpr std::size_t udp_header_size = 8;

/// Every path must carry IP packets of this size. Larger ones are tried before they are used.
inline constexpr std::size_t base_mtu = 1400;

/// Lane L runs from and to UDP port `first_udp_port + L`, and belongs to partition L modulo the
/// number of partitions, on both nodes.
inline constexpr std::uint16_t first_udp_port = 768;
static_assert(first_udp_port + max_partitions <= 1024, "peers insist on a privileged port");

/// The lane that a frame is addressed to. Nothing, if it is not UDP to one of our ports.
inline std::optional<unsigned> lane_of(Bytes frame) {
  constexpr std::size_t ip = ethernet_header_size;
  constexpr std::size_t udp = ip + ip_header_size;
  if (frame.size() < udp + udp_header_size) return std::nullopt;
  const bool is_plain_udp = load<std::uint16_t, ByteOrder::big>(&frame[12]) == 0x0800 &&
                            frame[ip] == std::byte{0x45} && frame[ip + 9] == std::byte{17};
  const unsigned lane =
      load<std::uint16_t, ByteOrder::big>(&frame[udp + 2]) - unsigned{first_udp_port};
  return is_plain_udp && lane < max_partitions ? std::optional(lane) : std::nullopt;
}

struct WireTraits {
  Mac mac{};
  std::size_t max_frame = 0;       ///< With the Ethernet header, without the FCS.
  std::size_t receive_frames = 0;  ///< How many frames can wait for this partition without loss.
  bool is_memory = false;          ///< Frames cannot be corrupted, so no checksum is needed.
  bool fills_ip_checksum = false;  ///< The port does so for each IPv4 frame that it sends.
};

class FrameHandler {
 public:
  /// The frame is lent for the call. `ip_checked` if the port found its IP checksum good.
  virtual void on_frame(Bytes frame, bool ip_checked) = 0;

 protected:
  ~FrameHandler() = default;
};

/// Belongs to one partition. No call blocks, and each frame that it discards is counted.
class Wire {
 public:
  /// Names a point in the sequence of frames sent. Later fences pass no sooner than earlier ones.
  using Fence = std::uint64_t;

  virtual ~Wire() = default;

  virtual const WireTraits& traits() const = 0;

  /// Hands over a burst of frames: those of this partition's lanes, whichever queue they came in
  /// on, and any without a lane that came in on its own queues. True if it did any work.
  virtual bool receive(FrameHandler& handler) = 0;

  /// Room for a frame of up to `max_frame` bytes, or null if the port is full for now. Unless null,
  /// end_frame() must follow. Frames of one lane leave in order.
  virtual std::byte* begin_frame(unsigned lane) = 0;

  /// The frame is the `size` bytes written, then `borrowed`: user memory that is sent in place.
  virtual void end_frame(std::size_t size, Bytes borrowed) = 0;

  /// Whether end_frame() can send these bytes in place on this lane, and that beats a copy.
  virtual bool can_borrow(unsigned lane, Bytes bytes) = 0;

  /// Gives the port the frames of this turn. True if it took any.
  virtual bool flush() = 0;

  /// A port may read borrowed memory at any time until the peer has the frame. For a frame that was
  /// never acknowledged, raise a fence: once it has passed, no earlier frame is read again. That
  /// may discard unsent frames, and takes well under a second even on a dead port.
  virtual Fence raise_fence() = 0;
  virtual bool has_passed(Fence fence) = 0;
};

}  // namespace railyard::ethdev
