// How much one path may have in flight, and how long its round trip is.
//
// The window grows while the round trip stays near its minimum, and is cut, at most once per round
// trip, by queueing delay, ECN marks or loss. Apart from that, the receiver grants each sender a
// share of its buffers, which is what keeps an incast from overflowing them.
#pragma once

#include <algorithm>
#include <chrono>
#include <cstdint>

#include "pmd/ethdev/frame.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::ethdev {

class Congestion {
 public:
  std::uint64_t window() const { return window_; }
  Duration least_round_trip() const { return least_; }

  /// After this long without news, a path is suspect.
  Duration probe_timeout() const { return smoothed_ + 4 * variation_ + wake_up_allowance; }

  /// After this long, a frame that a later one has overtaken is lost.
  Duration reorder_timeout() const { return std::max(smoothed_, latest_) * 9 / 8 + variation_; }

  /// The receiver's share is for a short path. A longer one holds more without queueing.
  std::uint64_t frames_allowed() const {
    return std::max<std::uint64_t>(1, scaled_share() / Receipt::share_per_frame);
  }

  /// With a share of less than one frame, the pause between frames. Otherwise zero.
  Duration pause() const {
    const auto share = static_cast<Duration::rep>(scaled_share());
    return share < Receipt::share_per_frame ? smoothed_ * Receipt::share_per_frame / share
                                            : Duration{};
  }

  void set_share(std::uint16_t share) { share_ = std::max<std::uint16_t>(share, 1); }
  void set_frame_size(std::size_t size);

  /// Until the first measurement. Too long a guess is harmless.
  void guess_round_trip(Duration guess) { smoothed_ = variation_ = guess; }
  void on_round_trip(Duration sample);

  /// `in_flight` includes the `bytes` that were confirmed.
  void on_confirmed(std::uint64_t bytes, std::uint64_t in_flight, Time now);

  /// A frame sent at `sent` was lost or marked.
  void on_congestion(Time sent, Time now);

  /// After a pause, or a refusal, the window says nothing about the path any more.
  void restart() { window_ = std::min(window_, first_window()); }

 private:
  // A peer's loop may be in a nap of a millisecond, or briefly off its core.
  static constexpr Duration wake_up_allowance = std::chrono::milliseconds(3);
  static constexpr Duration short_path = std::chrono::microseconds(50);

  // In a crowd, a round trip below this may be nothing but the crowd's own queue.
  static constexpr Duration crowd_delay = std::chrono::milliseconds(2);
  static constexpr std::uint64_t crowded_share = 16 * Receipt::share_per_frame;

  std::uint64_t scaled_share() const {
    const bool is_short = least_ < (share_ < crowded_share ? crowd_delay : short_path);
    return is_short ? share_ : share_ * static_cast<std::uint64_t>(least_ / short_path);
  }
  std::uint64_t first_window() const { return 10 * frame_size_; }
  void on_delay(Duration delay, Duration target, Time now);
  void cut(double factor, std::uint64_t least, Time now);

  std::uint64_t frame_size_ = base_frame;
  std::uint64_t window_ = first_window();
  std::uint64_t slow_start_end_ = ~std::uint64_t{0};
  std::uint64_t share_ = Receipt::share_per_frame;
  Duration latest_{};
  Duration smoothed_{};
  Duration variation_{};
  Duration least_{};
  Time last_cut_{};
  bool is_measured_ = false;
};

}  // namespace railyard::ethdev
