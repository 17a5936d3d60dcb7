// The rate at which a rail delivers, measured only while it has enough work to show it.
#pragma once

#include <chrono>
#include <cstdint>

#include "railyard/endpoint.hpp"

namespace railyard::bonding {

class RateMeter {
 public:
  Duration time_for(std::uint64_t bytes) const {
    return Duration(static_cast<Duration::rep>(static_cast<float>(bytes) * nanoseconds_per_byte_));
  }

  /// Call both before `queued`, the bytes that the rail holds, changes.
  void on_send(std::uint64_t queued, Time now) {
    if (queued < enough_work) mark_ = now;
  }

  void on_confirm(std::uint64_t queued, std::uint32_t bytes, Time now) {
    if (queued < enough_work) return;
    const bool sample_is_complete = now != mark_ && busy_ >= sample_time;
    if (sample_is_complete) take_sample();
    busy_ += now - mark_;
    bytes_ += bytes;
    mark_ = now;
  }

 private:
  static constexpr std::uint64_t enough_work = 16 << 10;
  static constexpr Duration sample_time = std::chrono::milliseconds(1);

  // Rates are averaged, not times, so that one long stall cannot condemn a rail.
  void take_sample() {
    const float rate = static_cast<float>(bytes_) / static_cast<float>(busy_.count());
    nanoseconds_per_byte_ = 1 / (0.75F / nanoseconds_per_byte_ + 0.25F * rate);
    busy_ = {};
    bytes_ = 0;
  }

  float nanoseconds_per_byte_ = 0.8F;  // 10 Gb/s
  Time mark_{};
  Duration busy_{};
  std::uint64_t bytes_ = 0;
};

}  // namespace railyard::bonding
