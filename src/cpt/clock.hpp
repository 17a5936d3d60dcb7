// The steady clock, at a third of its cost. A poll loop reads it on every turn.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "railyard/endpoint.hpp"

namespace railyard::cpt {

/// Belongs to one thread. It counts cycles, and looks at the real clock every few microseconds, so
/// it needs no calibration and cannot drift.
class Clock {
 public:
  /// Never runs backwards.
  Time now() {
    const std::uint64_t cycles = __builtin_ia32_rdtsc() - anchor_cycles_;
    if (cycles >= cycles_between_anchors) [[unlikely]]
      return anchor();
    return latest_ = std::max(
               latest_, anchor_time_ + Duration(cycles * nanoseconds_per_cycle_ >> fraction_bits));
  }

 private:
  static constexpr std::uint64_t cycles_between_anchors = 1 << 16;
  static constexpr unsigned fraction_bits = 24;

  Time anchor() {
    anchor_time_ = std::chrono::steady_clock::now();
    anchor_cycles_ = __builtin_ia32_rdtsc();
    const auto elapsed = static_cast<double>((anchor_time_ - first_time_).count());
    nanoseconds_per_cycle_ = static_cast<std::uint64_t>(
        elapsed / static_cast<double>(anchor_cycles_ - first_cycles_ + 1) * (1 << fraction_bits));
    return latest_ = std::max(latest_, anchor_time_);
  }

  // In this order, so that an interruption between the two can only make the rate too low.
  std::uint64_t first_cycles_ = __builtin_ia32_rdtsc();
  Time first_time_ = std::chrono::steady_clock::now();
  std::uint64_t anchor_cycles_ = 0;
  Time anchor_time_{};
  std::uint64_t nanoseconds_per_cycle_ = 0;
  Time latest_{};
};

}  // namespace railyard::cpt
