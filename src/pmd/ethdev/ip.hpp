// The Ethernet, ARP, IPv4 and UDP around our frames.
#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "base/bytes.hpp"
#include "pmd/ethdev/wire.hpp"

namespace railyard::ethdev {

inline constexpr std::size_t envelope_size =
    ethernet_header_size + ip_header_size + udp_header_size;

struct Station {
  Mac mac{};
  std::uint32_t ip = 0;
};

/// The headers of every frame on one path, made once.
class Envelope {
 public:
  Envelope() = default;
  Envelope(const Station& from, const Station& to, unsigned lane);

  /// Starts a frame that will be `frame_size` bytes in all.
  void write(std::byte* frame, std::size_t frame_size, bool with_ip_checksum) const;

 private:
  std::array<std::byte, envelope_size> bytes_{};
  std::uint32_t ip_sum_ = 0;  // of all but the length
};

struct Datagram {
  Station from;
  std::uint32_t to_ip = 0;
  std::uint16_t from_port = 0;
  bool met_congestion = false;  ///< A switch has marked it (ECN).
  Bytes payload;
};

/// For a frame that has a lane. False if it is cut short, a fragment, or fails its IP checksum.
bool read_datagram(Bytes frame, bool check_ip, Datagram& datagram);

struct Arp {
  static constexpr std::size_t frame_size = 60;

  bool is_request = false;
  Station sender;
  Station target;

  static std::optional<Arp> read(Bytes frame);
  void write(std::byte* frame) const;
};

}  // namespace railyard::ethdev
