// Time-outs in O(1): a hierarchy of wheels, each 64 times coarser than the one below.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <utility>

#include "cpt/list.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::cpt {

/// Belongs to one partition. Its action may arm it again, or destroy it as the last thing it does.
class Timer : public Link<> {
 public:
  explicit Timer(std::function<void()> action) : action_(std::move(action)) {}

  bool is_armed() const { return is_linked(); }
  Time due() const { return due_; }
  void cancel() { unlink(); }

 private:
  friend class TimerWheel;

  Time due_{};
  std::function<void()> action_;
};

class TimerWheel {
 public:
  /// The most timers that one call of advance() touches.
  static constexpr unsigned budget = 64;

  /// Moves the timer if it is armed. It never fires early, and at most 16 us late.
  void arm(Timer& timer, Time due);

  /// As arm(), unless the timer is due sooner already.
  void arm_by(Timer& timer, Time due) {
    if (!timer.is_armed() || due < timer.due_) arm(timer, due);
  }

  /// Fires what is due. True if it touched any timer.
  bool advance(Time now) { return now >= next_check_ && fire_due(now); }

  /// No timer is due before this.
  Time next_check() const { return next_check_; }

 private:
  static constexpr unsigned slot_bits = 6;
  static constexpr unsigned level_count = 9;

  struct Level {
    std::uint64_t occupied = 0;  // a cancelled timer leaves its bit set until the slot comes up
    std::array<List<Timer>, 1U << slot_bits> slots;
  };

  bool fire_due(Time now);
  bool open_next_slot(Time now);

  std::array<Level, level_count> levels_;
  List<Timer> opened_;  // taken from their slot: each is due, or moves to a finer wheel
  std::uint64_t tick_ = 0;
  Time next_check_ = Time::max();
};

}  // namespace railyard::cpt
