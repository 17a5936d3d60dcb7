#include "cpt/timer_wheel.hpp"

#include <algorithm>
#include <bit>

namespace railyard::cpt {
namespace {

constexpr unsigned tick_bits = 14;

std::uint64_t tick_at_or_after(Time time) {
  // Only a tick whose own time fits in a Time will do.
  time = std::clamp(time, Time{}, Time::max() - Duration(1U << tick_bits));
  const auto nanoseconds = static_cast<std::uint64_t>(time.time_since_epoch().count());
  return (nanoseconds + (1U << tick_bits) - 1) >> tick_bits;
}

Time time_of(std::uint64_t tick) {
  return Time(Duration(tick << tick_bits));
}

}  // namespace

void TimerWheel::arm(Timer& timer, Time due) {
  timer.unlink();
  timer.due_ = due;
  const std::uint64_t tick = std::max(tick_at_or_after(due), tick_ + 1);
  const unsigned level = static_cast<unsigned>(std::bit_width(tick ^ tick_) - 1) / slot_bits;
  const unsigned shift = level * slot_bits;
  const std::uint64_t slot = (tick >> shift) % (1U << slot_bits);
  levels_[level].slots[slot].push_back(timer);
  levels_[level].occupied |= std::uint64_t{1} << slot;
  next_check_ = std::min(next_check_, time_of(tick >> shift << shift));
}

bool TimerWheel::fire_due(Time now) {
  for (unsigned touched = 0; touched < budget; ++touched) {
    while (opened_.empty()) {
      if (!open_next_slot(now)) return touched != 0;
    }
    Timer& timer = take_front(opened_);
    if (timer.due_ <= time_of(tick_)) {
      timer.action_();
    } else {
      arm(timer, timer.due_);
    }
  }
  return true;
}

// Every timer of a level is due before every timer of the levels above it.
bool TimerWheel::open_next_slot(Time now) {
  for (unsigned index = 0; index < level_count; ++index) {
    Level& level = levels_[index];
    if (level.occupied == 0) continue;
    const auto slot = static_cast<std::uint64_t>(std::countr_zero(level.occupied));
    const unsigned shift = index * slot_bits;
    const std::uint64_t start = (tick_ >> shift >> slot_bits << slot_bits | slot) << shift;
    next_check_ = time_of(start);
    if (next_check_ > now) return false;
    tick_ = start;
    level.occupied &= level.occupied - 1;
    opened_.splice(opened_.end(), level.slots[slot]);
    return true;
  }
  next_check_ = Time::max();
  return false;
}

}  // namespace railyard::cpt
