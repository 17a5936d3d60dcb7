// How many bytes a rail should hold: what it delivers in two round trips and a little more. That
// keeps it busy, and leaves the rest with the bond, where it can still take another rail.
#pragma once

#include <algorithm>
#include <cstdint>

#include "railyard/endpoint.hpp"

namespace railyard::sock {

class Window {
 public:
  static constexpr std::uint64_t smallest = 256 << 10;
  static constexpr std::uint64_t largest = 32 << 20;

  std::uint64_t bytes() const { return bytes_; }
  void set_round_trip(Duration time) { period_ = 2 * time + slack; }

  void on_confirm(std::uint64_t bytes, Time now) {
    confirmed_ += bytes;
    const Duration elapsed = now - period_start_;
    if (elapsed < period_) return;
    const std::uint64_t measured = confirmed_ * period_.count() / elapsed.count();
    bytes_ = std::clamp(std::max(measured, bytes_ / 2), smallest, largest);
    confirmed_ = 0;
    period_start_ = now;
  }

 private:
  static constexpr Duration slack = std::chrono::milliseconds(1);

  std::uint64_t bytes_ = smallest;
  std::uint64_t confirmed_ = 0;
  Duration period_ = slack;
  Time period_start_{};
};

}  // namespace railyard::sock
