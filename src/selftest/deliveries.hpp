// What has landed, as counted by the side where it lands.
#pragma once

#include <algorithm>
#include <cstdint>

#include "railyard/endpoint.hpp"

namespace railyard::selftest {

struct Deliveries {
  std::uint64_t delivered = 0;  ///< Corrupt ones too, but no duplicates.
  std::uint64_t duplicates = 0;
  std::uint64_t corrupt = 0;
  Duration longest_gap{};

  void merge(const Deliveries& other) {
    delivered += other.delivered;
    duplicates += other.duplicates;
    corrupt += other.corrupt;
    longest_gap = std::max(longest_gap, other.longest_gap);
  }
};

/// Keeps Deliveries up to date.
class DeliveryMeter : public Deliveries {
 public:
  void deliver(std::uint64_t count, Time now) {
    if (count == 0) return;
    extend_gap(now);
    delivered += count;
    last_ = now;
  }

  /// Counts the time since the last delivery as a gap, though no delivery has ended it.
  void extend_gap(Time now) {
    if (delivered != 0) longest_gap = std::max(longest_gap, now - last_);
  }

  Time last() const { return last_; }

 private:
  Time last_{};
};

}  // namespace railyard::selftest
