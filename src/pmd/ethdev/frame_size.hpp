// The largest frame that a path is known to carry. A switch or router between two jumbo ports may
// silently drop large frames, at first or later, so a size is used only after a probe of it got
// through.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "pmd/ethdev/frame.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::ethdev {

class FrameSize {
 public:
  static constexpr std::size_t standard = ethernet_header_size + 1500;

  FrameSize() = default;

  /// `most` is what both ports can do.
  FrameSize(std::size_t most, bool is_certain)
      : most_(most), least_(is_certain ? most : base_frame) {}

  std::size_t current() const { return std::max(proven_, least_); }
  std::size_t most() const { return most_; }

  /// True, at growing intervals, while a larger size may be possible.
  bool wants_probe(Time now) {
    if (current() == most_ || now < next_probe_) return false;
    next_probe_ = now + interval_;
    interval_ = std::min<Duration>(4 * interval_, std::chrono::seconds(10));
    return true;
  }

  /// True if the size has grown.
  bool on_arrived(std::size_t size) {
    if (size > least_) large_losses_ = 0;
    if (size <= current()) return false;
    proven_ = size;
    return true;
  }

  void on_lost(std::size_t size) {
    if (size > least_ && size <= proven_ && ++large_losses_ >= losses_that_cast_doubt) doubt();
  }

  void doubt() { *this = FrameSize(most_, least_ == most_); }

 private:
  static constexpr unsigned losses_that_cast_doubt = 16;

  std::size_t most_ = base_frame;
  std::size_t least_ = base_frame;
  std::size_t proven_ = 0;
  unsigned large_losses_ = 0;
  Time next_probe_{};
  Duration interval_ = std::chrono::milliseconds(1);
};

}  // namespace railyard::ethdev
