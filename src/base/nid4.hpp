// The 64-bit form of a NID, which a large NID does not have.
#pragma once

#include <cstdint>

#include "railyard/nid.hpp"

namespace railyard {

inline std::uint64_t to_nid4(const Nid& nid) {
  if (nid.is_any()) return ~std::uint64_t{0};
  const Net net = nid.net();
  return static_cast<std::uint64_t>(net.type) << 48 | std::uint64_t{net.number} << 32 |
         nid.address32();
}

inline Nid from_nid4(std::uint64_t nid) {
  const Net net{static_cast<NetType>(nid >> 48), static_cast<std::uint16_t>(nid >> 32)};
  if (net.type == NetType::any || nid >> 56 != 0) return {};
  return {net, static_cast<std::uint32_t>(nid)};
}

}  // namespace railyard
