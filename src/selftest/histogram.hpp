// Percentiles of any number of durations, in fixed memory and to within half a percent.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "railyard/endpoint.hpp"

namespace railyard::selftest {

class Histogram {
 public:
  void record(Duration value) {
    ++buckets_[bucket_of(std::max<std::int64_t>(value.count(), 0))];
    ++count_;
  }

  void merge(const Histogram& other);

  /// The least value that `fraction` of those recorded do not exceed. Zero if there are none.
  Duration percentile(double fraction) const;

 private:
  /// Each power of two is split into 2^precision_bits buckets.
  static constexpr unsigned precision_bits = 7;

  static constexpr std::size_t bucket_of(std::uint64_t value) {
    const std::size_t dropped_bits = std::bit_width(value >> (precision_bits + 1));
    return (dropped_bits << precision_bits) + (value >> dropped_bits);
  }

  static Duration middle_of(std::size_t bucket);

  std::vector<std::uint64_t> buckets_ =
      std::vector<std::uint64_t>(bucket_of(Duration::max().count()) + 1);
  std::uint64_t count_ = 0;
};

}  // namespace railyard::selftest
