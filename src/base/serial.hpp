// Order among 32-bit counters that wrap.
#pragma once

#include <cstdint>

namespace railyard {

constexpr bool comes_before(std::uint32_t a, std::uint32_t b) {
  return static_cast<std::int32_t>(a - b) < 0;
}

}  // namespace railyard
