// Which of the peer's latest frames have been stored, for the receipts that go back to it.
#pragma once

#include <cstdint>
#include <utility>

#include "base/serial.hpp"
#include "pmd/ethdev/frame.hpp"

namespace railyard::ethdev {

class ReceiptLog {
 public:
  void record(std::uint32_t number, bool was_taken, bool met_congestion) {
    if (comes_before(largest_, number)) {
      const std::uint32_t advance = number - std::exchange(largest_, number);
      taken_ = advance < Receipt::span ? taken_ << advance : 0;
      refused_ = advance < Receipt::span ? refused_ << advance : 0;
    }
    const std::uint32_t age = largest_ - number;
    if (age < Receipt::span) (was_taken ? taken_ : refused_) |= std::uint64_t{1} << age;
    met_congestion_ |= met_congestion;
    ++unreported_;
  }

  bool has_news() const { return unreported_ != 0; }

  /// Each frame should be in two receipts, so that losing one costs nothing.
  bool is_urgent() const { return unreported_ >= Receipt::span / 2; }

  Receipt issue(std::uint16_t share) {
    unreported_ = 0;
    return {largest_, taken_, share, refused_ != 0, std::exchange(met_congestion_, false)};
  }

 private:
  std::uint64_t taken_ = 0;
  std::uint64_t refused_ = 0;
  std::uint32_t largest_ = 0;  // numbers start at 1
  std::uint32_t unreported_ = 0;
  bool met_congestion_ = false;
};

}  // namespace railyard::ethdev
