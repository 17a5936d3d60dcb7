#include "pmd/ethdev/congestion.hpp"

namespace railyard::ethdev {
namespace {

// Queueing that is tolerated. It has to cover the bursts in which a busy peer answers.
constexpr Duration delay_allowance = std::chrono::microseconds(500);

constexpr double deepest_cut = 0.7;
constexpr std::uint64_t least_frames = 4;

// Delay alone cuts no deeper than this, because it may be a peer that shares its core, not a queue.
constexpr std::uint64_t least_window_for_delay = 128 << 10;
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
  if (delay > target && window_ >= least_window_for_delay) return on_delay(delay, target, now);
  if (2 * in_flight < window_) return;  // a window that is not used proves nothing
  const bool is_clear = delay - least_ < (target - least_) / 2;
  const std::uint64_t per_round_trip = window_ < slow_start_end_ ? window_
                                       : is_clear ? std::max(frame_size_, window_ / 16)
                                                  : frame_size_;
  window_ = std::min(largest_window, window_ + per_round_trip * bytes / window_ + 1);
}

void Congestion::on_delay(Duration delay, Duration target, Time now) {
  if (now - last_cut_ < smoothed_) return;
  // Delay that a small window does not cure is not ours: the route has become longer.
  if (window_ == least_window_for_delay) least_ += (delay - least_) / 8;
  cut(std::max(deepest_cut, std::chrono::duration<double>(target) / delay), least_window_for_delay,
      now);
}

void Congestion::on_congestion(Time sent, Time now) {
  if (sent > last_cut_) cut(deepest_cut, least_frames * frame_size_, now);
}

void Congestion::cut(double factor, std::uint64_t least, Time now) {
  const auto smaller = static_cast<std::uint64_t>(static_cast<double>(window_) * factor);
  slow_start_end_ = window_ = std::max(smaller, least);
  last_cut_ = now;
}

}  // namespace railyard::ethdev
