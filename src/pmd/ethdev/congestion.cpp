#include "pmd/ethdev/congestion.hpp"

namespace railyard::ethdev {
namespace {

// Queueing that is tolerated. It has to cover the bursts in which a busy peer answers.
constexpr Duration delay_allowance = std::chrono::microseconds(500);

constexpr double deepest_cut = 0.7;
constexpr std::uint64_t least_frames = 4;
constexpr std::uint64_t largest_window = 1 << 30;

}  // namespace

void Congestion::set_frame_size(std::size_t size) {
  frame_size_ = size;
  window_ = std::max(window_, first_window());
}

void Congestion::on_round_trip(Duration sample) {
  latest_ = sample;
  if (!std::exchange(is_measured_, true)) {
    smoothed_ = least_ = sample;
    variation_ = sample / 2;
    return;
  }
  least_ = std::min(least_, sample);
  variation_ += (std::chrono::abs(sample - smoothed_) - variation_) / 4;
  smoothed_ += (sample - smoothed_) / 8;
}

void Congestion::on_confirmed(std::uint64_t bytes, std::uint64_t in_flight, Time now) {
  const Duration target = least_ + std::max(delay_allowance, least_ / 4);
  const Duration delay = std::min(latest_, smoothed_);  // one late answer is not a queue
  if (delay > target) {
    if (now - last_cut_ < smoothed_) return;
    // Delay that the smallest window does not cure is not ours: the route has become longer.
    if (window_ <= least_frames * frame_size_) least_ += (delay - least_) / 8;
    return cut(std::max(deepest_cut, std::chrono::duration<double>(target) / delay), now);
  }
  if (2 * in_flight < window_) return;  // a window that is not used proves nothing
  const bool is_clear = delay - least_ < (target - least_) / 2;
  const std::uint64_t per_round_trip = window_ < slow_start_end_ ? window_
                                       : is_clear ? std::max(frame_size_, window_ / 16)
                                                  : frame_size_;
  window_ = std::min(largest_window, window_ + per_round_trip * bytes / window_ + 1);
}

void Congestion::on_congestion(Time sent, Time now) {
  if (sent > last_cut_) cut(deepest_cut, now);
}

void Congestion::cut(double factor, Time now) {
  const auto smaller = static_cast<std::uint64_t>(static_cast<double>(window_) * factor);
  slow_start_end_ = window_ = std::max(smaller, least_frames * frame_size_);
  last_cut_ = now;
}

}  // namespace railyard::ethdev
