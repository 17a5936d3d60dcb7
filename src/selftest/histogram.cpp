#include "selftest/histogram.hpp"

#include <cmath>

namespace railyard::selftest {

void Histogram::merge(const Histogram& other) {
  for (std::size_t i = 0; i < buckets_.size(); ++i) buckets_[i] += other.buckets_[i];
  count_ += other.count_;
}

Duration Histogram::percentile(double fraction) const {
  const double rank = std::max(1.0, std::ceil(fraction * static_cast<double>(count_)));
  std::uint64_t seen = 0;
  for (std::size_t i = 0; i < buckets_.size(); ++i) {
    seen += buckets_[i];
    if (static_cast<double>(seen) >= rank) return middle_of(i);
  }
  return {};
}

Duration Histogram::middle_of(std::size_t bucket) {
  const std::size_t dropped_bits = std::max<std::size_t>(bucket >> precision_bits, 1) - 1;
  const std::uint64_t lowest = (bucket - (dropped_bits << precision_bits)) << dropped_bits;
  const std::uint64_t width = std::uint64_t{1} << dropped_bits;
  return Duration(lowest + width / 2);
}

}  // namespace railyard::selftest
