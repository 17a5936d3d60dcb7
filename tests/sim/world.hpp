// Simulated time, and the network between simulated hosts. One seed decides everything, and the
// clock jumps to the next thing due, so a minute of time-outs costs nothing.
#pragma once

#include <chrono>
#include <cstdint>
#include <deque>
#include <functional>
#include <map>
#include <random>
#include <vector>

#include "railyard/endpoint.hpp"

namespace railyard::sim {

using namespace std::chrono_literals;

/// The cable from one interface to its switch. Change it at any time.
struct Cable {
  double gigabits = 10;
  Duration delay = 5us;          ///< Each way, from this interface to any other.
  std::size_t buffer = 4 << 20;  ///< Of the switch port that feeds this interface.
  std::size_t max_frame = 1514;  ///< What the port can do ...
  std::size_t passes = 1 << 16;  ///< ... and what the switch silently limits that to.
  double loss = 0;               ///< Chances, for each frame that the interface sends.
  double duplication = 0;
  double reordering = 0;
  double corruption = 0;
  bool sends = true;
  bool receives = true;

  void cut() { sends = receives = false; }
  void repair() { sends = receives = true; }

  Duration time_for(std::size_t bytes) const {
    return Duration(static_cast<Duration::rep>(static_cast<double>(bytes) * 8 / gigabits));
  }
};

/// A place on a switch. It outlives restarts of the host that is plugged into it.
struct Jack {
  Nid nid;
  unsigned segment = 0;  ///< Only jacks of one segment reach each other.
  Cable cable;
  Time sending_until{};
  Time receiving_until{};
  std::size_t overflows = 0;
  void* driver = nullptr;  ///< Null while the host is off.
};

class World {
 public:
  explicit World(std::uint64_t seed) : random_(seed) {}

  Time now() const { return now_; }

  std::uint64_t draw() { return random_(); }
  std::uint64_t draw(std::uint64_t bound) { return random_() % bound; }
  Duration draw(Duration bound) {
    return Duration(draw(static_cast<std::uint64_t>(bound.count())));
  }
  bool chance(double probability) {
    return probability > 0 && static_cast<double>(draw(1'000'000)) < probability * 1e6;
  }

  void at(Time time, std::function<void()> action) {
    agenda_.emplace(std::max(time, now_), std::move(action));
  }
  void after(Duration delay, std::function<void()> action) { at(now_ + delay, std::move(action)); }

  /// False if `limit` passed first.
  bool run_until(const std::function<bool()>& is_done, Duration limit = 60s) {
    const Time end = now_ + limit;
    while (!is_done()) {
      if (agenda_.empty() || agenda_.begin()->first > end) {
        now_ = end;
        return false;
      }
      const auto next = agenda_.extract(agenda_.begin());
      now_ = next.key();
      next.mapped()();
    }
    return true;
  }

  void run_for(Duration time) {
    run_until([] { return false; }, time);
  }

  Jack& add_jack(const Nid& nid, unsigned segment, const Cable& cable) {
    Jack& jack = jacks_.emplace_back(Jack{nid, segment, cable});
    give_address_to(jack);
    return jack;
  }

  void give_address_to(Jack& jack) { by_address_[{jack.segment, jack.nid.address32()}] = &jack; }

  Jack* jack_at(unsigned segment, std::uint32_t address) const {
    const auto found = by_address_.find({segment, address});
    return found != by_address_.end() ? found->second : nullptr;
  }

  /// When `bytes` have left `from`, behind what it is sending already.
  Time depart(Jack& from, std::size_t bytes) const {
    return from.sending_until = std::max(from.sending_until, now_) + from.cable.time_for(bytes);
  }

  /// When `bytes` that leave `from` now have got through the switch to `to`.
  Time arrive(const Jack& from, Jack& to, std::size_t bytes) const {
    to.receiving_until = std::max(to.receiving_until, now_) + to.cable.time_for(bytes);
    return to.receiving_until + std::max(from.cable.delay, to.cable.delay);
  }

 private:
  std::mt19937_64 random_;
  Time now_ = Time(1h);
  std::multimap<Time, std::function<void()>> agenda_;
  std::deque<Jack> jacks_;
  std::map<std::pair<unsigned, std::uint32_t>, Jack*> by_address_;
};

}  // namespace railyard::sim
