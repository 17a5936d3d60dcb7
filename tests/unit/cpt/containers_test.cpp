// Each structure takes seeded random steps beside a plain model of it.
#include <gtest/gtest.h>

#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <random>

#include "cpt/fifo.hpp"
#include "cpt/pool.hpp"
#include "cpt/table.hpp"
#include "cpt/timer_wheel.hpp"

namespace railyard::cpt {
namespace {

using namespace std::chrono_literals;

class Model : public testing::TestWithParam<unsigned> {
 protected:
  static constexpr unsigned steps = 20'000;

  std::uint64_t below(std::uint64_t limit) { return random_() % limit; }

  /// Mostly true in the first half of a run and mostly false in the second, to fill, then drain.
  bool grows(unsigned step) { return below(10) < (step < steps / 2 ? 7U : 3U); }

  /// From nanoseconds to days, with each scale as likely as any other.
  Duration any_span() { return Duration(below(std::uint64_t{1} << below(48))); }

 private:
  std::mt19937_64 random_{GetParam()};
};

INSTANTIATE_TEST_SUITE_P(Seed, Model, testing::Range(0U, 3U));

TEST_P(Model, FifoIsAQueue) {
  Fifo<unsigned> fifo;
  std::deque<unsigned> model;
  for (unsigned step = 0; step < steps; ++step) {
    if (model.empty() || grows(step)) {
      fifo.push_back(step);
      model.push_back(step);
      const std::size_t index = below(model.size());
      ASSERT_TRUE(fifo[index] == model[index] && fifo.back() == step);
    } else if (below(2000) == 0) {
      fifo.clear();
      model.clear();
    } else {
      ASSERT_EQ(fifo.take_front(), model.front());
      model.pop_front();
    }
    ASSERT_EQ(fifo.size(), model.size());
  }
}

TEST(Fifo, CopiesItsOwnElementWhileItGrows) {
  Fifo<std::uint64_t> fifo;
  fifo.push_back(7);
  while (fifo.size() < 100) fifo.push_back(fifo.front());
  while (!fifo.empty()) ASSERT_EQ(fifo.take_front(), 7U);
}

TEST(Fifo, KeepsNothingOfWhatWasTaken) {
  Fifo<std::shared_ptr<int>> fifo;
  fifo.push_back(std::make_shared<int>());
  EXPECT_EQ(fifo.take_front().use_count(), 1);
}

TEST_P(Model, PoolFindsOnlyLiveObjects) {
  using Object = std::shared_ptr<int>;
  const Object original = std::make_shared<int>();
  std::optional<Pool<Object>> pool(std::in_place);
  std::vector<std::pair<Pool<Object>::Handle, Object*>> live;
  std::vector<Pool<Object>::Handle> dead = {0, ~std::uint64_t{0}};
  for (unsigned step = 0; step < steps; ++step) {
    if (live.size() < 2 || grows(step)) {
      Object& made = pool->create(original);
      live.emplace_back(Pool<Object>::handle_of(made), &made);
    } else {
      std::swap(live[below(live.size())], live.back());
      pool->destroy(*live.back().second);
      dead.push_back(live.back().first);
      live.pop_back();
    }
    const auto [handle, object] = live[below(live.size())];
    ASSERT_TRUE(pool->find(handle) == object && pool->find(dead[below(dead.size())]) == nullptr);
    ASSERT_TRUE(pool->in_use() == live.size() && std::ssize(live) + 1 == original.use_count());
  }
  pool.reset();
  EXPECT_EQ(original.use_count(), 1);
}

TEST_P(Model, TableIsAMapWhoseValuesStayPut) {
  Table<std::uint64_t, std::uint64_t> table;
  std::map<std::uint64_t, std::uint64_t*> model;
  const auto any_key = [&] { return below(4000) << (below(2) * 48); };
  for (unsigned step = 0; step < steps; ++step) {
    const std::uint64_t key = any_key();
    if (grows(step)) {
      std::uint64_t& value = table.obtain(key, ~key);
      ASSERT_TRUE(value == ~key && model.try_emplace(key, &value).first->second == &value);
    } else {
      table.erase(key);
      model.erase(key);
    }
    const std::uint64_t other = any_key();
    ASSERT_EQ(table.find(other), model.contains(other) ? model[other] : nullptr);
    ASSERT_EQ(table.size(), model.size());
  }
}

constexpr Duration resolution(1 << 14);

TEST_P(Model, TimersFireOnceAndOnTime) {
  TimerWheel wheel;
  Time now = Time{} + any_span();
  std::map<std::size_t, Time> model;  // when each armed timer is due
  std::deque<Timer> timers;
  unsigned fired = 0;
  const auto arm = [&](std::size_t index) {
    wheel.arm(timers[index], model[index] = now + any_span());
  };
  for (std::size_t index = 0; index < 100; ++index) {
    timers.emplace_back([&, index] {
      EXPECT_TRUE(model.contains(index) && model[index] <= now) << "early, or not armed";
      model.erase(index);
      if (++fired % 4 == 0) arm(index);
    });
  }

  for (unsigned step = 0; step < steps / 4 && !HasFailure(); ++step) {
    for (auto count = below(8); count != 0; --count) arm(below(timers.size()));
    const std::size_t cancelled = below(timers.size());
    timers[cancelled].cancel();
    model.erase(cancelled);

    now += any_span() / 64;
    while (wheel.advance(now)) continue;
    for (const auto& [index, due] : model) {
      ASSERT_TRUE(timers[index].is_armed() && now < due + 2 * resolution);
      ASSERT_TRUE(wheel.next_check() <= due + resolution) << "a sleeping loop would miss it";
    }
  }
  EXPECT_GT(fired, 1000U);
}

TEST(TimerWheel, SpreadsABurstOverSeveralCalls) {
  TimerWheel wheel;
  unsigned fired = 0;
  std::deque<Timer> timers;
  while (timers.size() < 1000) wheel.arm(timers.emplace_back([&] { ++fired; }), Time(1ms));
  for (unsigned calls = 1; wheel.advance(Time(1s)); ++calls) {
    ASSERT_LE(fired, calls * TimerWheel::budget);
  }
  EXPECT_EQ(fired, 1000U);
}

TEST(TimerWheel, TakesTheEndsOfTime) {
  TimerWheel wheel;
  std::string fired;
  Timer never([&] { fired += "never "; });
  Timer past([&] { fired += "past "; });
  Timer soon([&] { fired += "soon "; });
  wheel.arm(never, Time::max());
  wheel.arm(past, Time(-1s));
  wheel.arm_by(soon, Time(2s));
  wheel.arm_by(soon, Time(9s));
  for (const Time now : {Time(1s), Time(3s)}) {
    for (int calls = 0; calls < 10; ++calls) wheel.advance(now);
    fired += "| ";
  }
  EXPECT_EQ(fired, "past | soon | ");
  EXPECT_TRUE(wheel.next_check() > Time(24h));
}

}  // namespace
}  // namespace railyard::cpt
