// What crosses threads: rings, mail, sleep and wake, and the cores that threads are given.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <sys/eventfd.h>

#include <fstream>
#include <future>
#include <thread>

#include "cpt/control_plane.hpp"
#include "cpt/poll_loop.hpp"

namespace railyard::cpt {
namespace {

using namespace std::chrono_literals;
using Cores = std::vector<unsigned>;

/// The limit is there only to end a test that would hang.
bool eventually(const std::function<bool()>& holds) {
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!holds()) {
    if (std::chrono::steady_clock::now() > deadline) return false;
    std::this_thread::sleep_for(100us);
  }
  return true;
}

TEST(Ring, ShowsOnlyWhatIsPublishedAndReusesOnlyWhatIsReleased) {
  Ring<int> ring(3);
  for (int value = 0; value < 4; ++value) EXPECT_TRUE(ring.push(value));
  EXPECT_TRUE(ring.peek().empty());
  EXPECT_TRUE(ring.publish());
  EXPECT_FALSE(ring.publish());
  EXPECT_EQ(ring.peek().size(), 4U);
  EXPECT_FALSE(ring.push(4));
  ring.release(1);
  EXPECT_TRUE(ring.push(4));
  EXPECT_EQ(ring.peek().front(), 1);
}

TEST(Ring, KeepsOrderAcrossThreads) {
  constexpr unsigned count = 200'000;
  Ring<unsigned> ring(1024);
  const std::jthread producer([&] {
    for (unsigned value = 0; value < count; ++value) {
      while (!ring.push(value)) std::this_thread::yield();
      if (value % 7 == 0) ring.publish();
    }
    ring.publish();
  });
  unsigned misplaced = 0;
  for (unsigned next = 0; next < count;) {
    const std::span<const unsigned> values = ring.peek();
    if (values.empty()) std::this_thread::yield();
    for (const unsigned value : values) misplaced += value != next++ ? 1 : 0;
    ring.release(values.size());
  }
  EXPECT_EQ(misplaced, 0U);
}

/// Does the work that a test gives it.
struct Probe : Poller {
  bool poll() override { return work(); }
  int descriptor() const override { return watched; }
  bool needs_polling() const override { return is_silent; }

  std::function<bool()> work = [] { return false; };
  int watched = -1;
  bool is_silent = false;
};

TEST(Partition, PollsFromTheWireUpAndThenFiresTimers) {
  const auto group = Partition::make_group(1);
  std::string order;
  Probe user;
  Probe driver;
  user.work = [&] { return (order += "user ").empty(); };
  driver.work = [&] { return (order += "driver ").empty(); };
  Timer timer([&] { order += "timer"; });
  group[0]->add(user, Stage::user);
  group[0]->add(driver, Stage::driver);
  group[0]->timers().arm(timer, Time(1ms));
  EXPECT_TRUE(group[0]->turn(Time(1s)));
  EXPECT_EQ(order, "driver user timer");
  EXPECT_FALSE(group[0]->turn(Time(2s)));
}

/// Two loops. With nothing to do, each would sleep for an hour.
class Loops : public testing::Test {
 protected:
  void start() {
    first_.start([] {});
    second_.start([] {});
    first_thread_ = first_.call(gettid);
    ASSERT_TRUE(eventually([&] { return is_first_asleep(); }));
  }

  bool is_first_asleep() const {
    std::string word;
    std::ifstream(fmt::format("/proc/self/task/{}/stat", first_thread_)) >> word >> word >> word;
    return word == "S";
  }

  void expect_done() {
    EXPECT_TRUE(eventually([&] { return done_.load(); }));
  }

  std::vector<std::unique_ptr<Partition>> group_ = Partition::make_group(2);
  std::atomic<bool> done_ = false;
  std::atomic<unsigned> count_ = 0;
  Descriptor event_{eventfd(0, EFD_NONBLOCK)};
  Probe probe_;
  Timer timer_{[this] { done_ = true; }};
  pid_t first_thread_ = 0;
  PollLoop first_{*group_[0], false};
  PollLoop second_{*group_[1], false};
};

TEST_F(Loops, MissNoJobAsTheyFallAsleep) {
  start();
  for (unsigned job = 0; job < 400; ++job) {
    std::this_thread::sleep_for(1us * job);
    first_.submit([&] { ++count_; });
    ASSERT_TRUE(eventually([&] { return count_ == job + 1; }));
  }
}

TEST_F(Loops, WakeForATimer) {
  start();
  first_.submit([&] { group_[0]->timers().arm(timer_, group_[0]->now() + 20ms); });
  expect_done();
}

TEST_F(Loops, WakeForADescriptor) {
  probe_.watched = event_.get();
  probe_.work = [&] {
    eventfd_t value = 0;
    return eventfd_read(event_.get(), &value) == 0 && !done_.exchange(true);
  };
  group_[0]->add(probe_, Stage::driver);
  start();
  eventfd_write(event_.get(), 1);
  expect_done();
}

TEST_F(Loops, OnlyNapWhileAPollerCannotWakeThem) {
  probe_.is_silent = true;
  probe_.work = [&] { return count_ != 0 && !done_.exchange(true); };
  group_[0]->add(probe_, Stage::driver);
  start();
  count_ = 1;
  expect_done();
}

TEST_F(Loops, WakeForMailAndKeepItsOrderPastAFullRing) {
  constexpr unsigned letters = 5000;
  start();
  second_.submit([this] {
    for (unsigned number = 0; number < letters; ++number) {
      group_[1]->post(0, [this, number] {
        if (count_ == number && gettid() == first_thread_) done_ = ++count_ == letters;
      });
    }
  });
  expect_done();
}

/// Two NUMA nodes of two cores, numbered so that no real node, or other run, claims them.
class SyntheticMachine : public testing::Test {
 protected:
  Placement choose(const Cores& wanted, std::optional<unsigned> numa_node = {}) const {
    return Placement::choose(topology_, wanted, numa_node).value();
  }

  const unsigned a_ = 4096 + 4 * (getpid() % 1000), b_ = a_ + 1, c_ = a_ + 2, d_ = a_ + 3;
  const Topology topology_{fmt::format("numa:2 pu:2(indexes={},{},{},{})", a_, b_, c_, d_)};
};

TEST_F(SyntheticMachine, LeavesTheOtherCoresToTheControlPlane) {
  const Placement some = choose({c_, a_});
  EXPECT_EQ(some.data_cores, (Cores{c_, a_}));
  EXPECT_EQ(some.control_cores, (Cores{b_, d_}));
  EXPECT_EQ(choose({a_, b_, c_, d_}).control_cores, (Cores{a_, b_, c_, d_}));
}

TEST_F(SyntheticMachine, GivesEachNodeAFreeCoreNearItsDevice) {
  std::vector<Placement> nodes;
  for (const unsigned expected : {b_, a_, d_, c_, b_}) {
    EXPECT_EQ(nodes.emplace_back(choose({}, 0)).data_cores, Cores{expected});
  }
  nodes.clear();
  EXPECT_EQ(choose({}).data_cores, Cores{d_});
}

TEST_F(SyntheticMachine, RefusesACoreThatItLacks) {
  const auto placement = Placement::choose(topology_, Cores{a_, 3}, {});
  ASSERT_FALSE(placement);
  EXPECT_TRUE(placement.error().message.starts_with("core 3 "));
}

TEST(ControlPlane, RunsEveryJobOnItsOwnCores) {
  const Topology topology;
  const unsigned core = topology.inherited_cores().front();
  std::atomic<unsigned> well_placed = 0;
  const auto job = [&] {
    cpu_set_t allowed;
    sched_getaffinity(0, sizeof allowed, &allowed);
    if (CPU_COUNT(&allowed) == 1 && CPU_ISSET(core, &allowed)) ++well_placed;
  };
  {
    ControlPlane plane(topology, {core});
    plane.run_apart(job);
    for (int jobs = 1; jobs < 50; ++jobs) plane.submit(job);
  }
  EXPECT_EQ(well_placed, 50U);
}

}  // namespace
}  // namespace railyard::cpt
