// Incast protection: the frames that a receiver can absorb, shared among those who send to it now.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "pmd/ethdev/frame.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::ethdev {

class ReceiveBudget {
 public:
  // Half of the ring is left for receipts and greetings.
  ReceiveBudget(const WireTraits& traits, unsigned partitions)
      : total_(static_cast<std::uint32_t>(
            Receipt::share_per_frame *
            std::min(traits.receive_frames / 2,
                     std::max(switch_buffer / partitions, least_budget) / traits.max_frame))) {
    divide();
  }

  std::uint16_t share() const { return share_; }

  /// Notes a sender, once in each epoch. It keeps `counted_in_epoch` for this.
  void count(std::uint64_t& counted_in_epoch, Time now) {
    if (now >= epoch_end_) {
      earlier_senders_ = now < epoch_end_ + epoch_length ? senders_ : 0;
      senders_ = 0;
      ++epoch_;
      epoch_end_ = now + epoch_length;
    }
    if (counted_in_epoch == epoch_) return;
    counted_in_epoch = epoch_;
    ++senders_;
    divide();
  }

 private:
  // What the switch port in front of us is assumed to hold.
  static constexpr std::size_t switch_buffer = 1 << 20;
  static constexpr std::size_t least_budget = 128 << 10;
  static constexpr Duration epoch_length = std::chrono::milliseconds(20);

  void divide() {
    const std::uint32_t senders = std::max({senders_, earlier_senders_, 1U});
    share_ = static_cast<std::uint16_t>(std::clamp(total_ / senders, 1U, 0xffffU));
  }

  std::uint32_t total_;
  std::uint32_t senders_ = 0;
  std::uint32_t earlier_senders_ = 0;
  std::uint16_t share_ = 0;
  std::uint64_t epoch_ = 0;
  Time epoch_end_{};
};

}  // namespace railyard::ethdev
