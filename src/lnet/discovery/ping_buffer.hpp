// What a node says about itself, in the answer to a ping and in a push.
#pragma once

#include <tl/expected.hpp>

#include <cstdint>
#include <vector>

#include "base/bytes.hpp"
#include "railyard/config.hpp"

namespace railyard::lnet {

/// A ping is a GET, and a push an acknowledged PUT, with these.
inline constexpr std::uint32_t ping_portal = 0;
inline constexpr std::uint64_t ping_match_bits = std::uint64_t{1} << 63;

struct PingBuffer {
  /// Room for 15 NIDs, which is what stock LNet asks for first.
  static constexpr std::size_t usual_size = 272;
  static constexpr std::size_t max_size = 32 + 24 * max_nids_per_node;

  struct Refusal {
    std::size_t needs = 0;  ///< If the bytes were only cut short: the size of the whole.
  };

  /// Reads either byte order. More than `max_nids_per_node` NIDs are refused.
  static tl::expected<PingBuffer, Refusal> decode(Bytes bytes);
  std::vector<std::byte> encode() const;

  std::vector<Nid> nids{};     ///< Without the loopback. The first is the primary.
  std::uint32_t sequence = 1;  ///< Grows with each change, and starts again with the node.
  bool is_multi_rail = true;
  bool discovers = true;
  bool routes = false;

  friend bool operator==(const PingBuffer&, const PingBuffer&) = default;
};

}  // namespace railyard::lnet
