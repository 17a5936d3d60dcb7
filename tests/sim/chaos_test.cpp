// Random traffic over random networks. To replay a failure, set RAILYARD_SEED to the seed that it
// prints. RAILYARD_SEEDS sets how many seeds run.
#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <string>

#include "sim/traffic.hpp"

namespace railyard::sim {
namespace {

void for_each_seed(std::uint64_t usual_count, const std::function<void(std::uint64_t)>& run) {
  const char* only = std::getenv("RAILYARD_SEED");
  const char* count = std::getenv("RAILYARD_SEEDS");
  const std::uint64_t first = only != nullptr ? std::stoull(only) : 1;
  const std::uint64_t end = first + (only != nullptr    ? 1
                                     : count != nullptr ? std::stoull(count)
                                                        : usual_count);
  for (std::uint64_t seed = first; seed < end && !testing::Test::HasFailure(); ++seed) {
    SCOPED_TRACE("replay with RAILYARD_SEED=" + std::to_string(seed));
    run(seed);
  }
}

Cable draw_cable(World& dice) {
  const auto fault_rate = [&](std::uint64_t most_percent) {
    return dice.chance(0.3) ? 0 : static_cast<double>(dice.draw(10 * most_percent + 1)) / 1000;
  };
  return {.gigabits = static_cast<double>(1 + dice.draw(40)),
          .delay = 1us + dice.draw(dice.chance(0.1) ? 2ms : 50us),
          .buffer = (64U << 10) << dice.draw(6),
          .max_frame = dice.chance(0.5) ? 9014U : 1514U,
          .passes = dice.chance(0.1) ? 1514U : 9014U,
          .loss = fault_rate(10),
          .duplication = fault_rate(3),
          .reordering = fault_rate(10),
          .corruption = fault_rate(2)};
}

// Every third seed has a stream rail beside one or two Ethernet rails.
std::unique_ptr<Pair> draw_pair(std::uint64_t seed, Duration timeout) {
  World dice(~seed);
  const bool has_stream = seed % 3 == 0;
  const auto rails = static_cast<unsigned>(has_stream ? 2 + dice.draw(2) : 1 + dice.draw(3));
  std::array plans = {plan_host(1, rails), plan_host(2, rails)};
  for (HostPlan& plan : plans) {
    plan.partitions = static_cast<unsigned>(1 + dice.draw(3));
    plan.timeout = timeout;
    if (dice.chance(0.2)) plan.peer_credits = 1 + dice.draw(8);
    for (InterfacePlan& each : plan.interfaces) each.cable = draw_cable(dice);
    if (has_stream) plan.interfaces.back().driver = Driver::stream;
  }
  return std::make_unique<Pair>(seed, plans[0], plans[1]);
}

constexpr Duration period = 60ms;

// Cuts in one or both directions, and pauses. All of them end.
void plan_outages(Pair& pair, Duration longest) {
  World& world = pair.world;
  for (auto outages = world.draw(6); outages > 0; --outages) {
    Host& host = world.chance(0.5) ? pair.a : pair.b;
    Cable& cable = host.cable(static_cast<unsigned>(world.draw(host.plan.interfaces.size())));
    const Duration start = world.draw(period);
    const Duration length = world.draw(world.chance(0.3) ? longest : 20ms);
    const auto kind = world.draw(5);
    world.after(start, [&host, &cable, length, kind] {
      if (kind == 0) return host.pause(length);
      cable.sends = kind == 1;
      cable.receives = kind == 2;
    });
    world.after(start + length, [&cable] { cable.repair(); });
  }
}

// Counts how often each way of recovering was needed, over all the seeds.
class Coverage {
 public:
  explicit Coverage(std::initializer_list<const char*> counters) {
    for (const char* counter : counters) totals_[counter] = 0;
  }

  ~Coverage() {
    if (std::getenv("RAILYARD_SEED") != nullptr || testing::Test::HasFailure()) return;
    for (const auto& [counter, total] : totals_) EXPECT_GT(total, 0) << counter;
  }

  void add(const Pair& pair) {
    for (auto& [counter, total] : totals_) total += pair.a.count(counter) + pair.b.count(counter);
  }

 private:
  std::map<std::string, std::uint64_t> totals_;
};

TEST(Chaos, EveryMessageArrivesExactlyOnce) {
  Coverage coverage{"frames_lost",       "pieces_resent",        "rails_suspected",
                    "dropped_duplicate", "dropped_bad_checksum", "dropped_stale_frame"};
  for_each_seed(1000, [&](std::uint64_t seed) {
    const auto pair = draw_pair(seed, 30s);
    auto& [world, a, b] = *pair;
    plan_outages(*pair, 800ms);
    // The Ethernet rails die for good, so the stream driver has to finish their messages.
    const bool fails_over = seed % 6 == 0;
    for (unsigned rail = 0; fails_over && rail + 1 < a.plan.interfaces.size(); ++rail) {
      world.after(world.draw(period), [&cable = pair->a.cable(rail)] { cable.loss = 1; });
    }
    const MixedTraffic forth(a, b, 60, period);
    const MixedTraffic back(b, a, 40, period);

    ASSERT_TRUE(world.run_until([&] { return forth.is_complete() && back.is_complete(); }));
    world.run_for(3s);  // for repeats to show
    forth.expect_exactly_once();
    back.expect_exactly_once();
    EXPECT_TRUE(a.is_quiet());
    EXPECT_TRUE(b.is_quiet());
    coverage.add(*pair);
  });
}

TEST(Chaos, DeadlinesAndRestartsNeverRepeatOrDamageAMessage) {
  Coverage coverage{"operations_failed", "peer_restarts", "dropped_incomplete_message"};
  for_each_seed(500, [&](std::uint64_t seed) {
    const Duration timeout = 5ms * (1 + seed % 20);
    const auto pair = draw_pair(seed, timeout);
    auto& [world, a, b] = *pair;
    plan_outages(*pair, 200ms);
    MixedTraffic traffic(a, b, 100, period);
    for (auto restarts = world.draw(3); restarts > 0; --restarts) {
      world.after(world.draw(period), [&host = pair->b, &traffic] {
        host.stop();
        host.start();
        traffic.expose();
      });
    }

    // A paused host notices its deadlines late.
    ASSERT_TRUE(world.run_until([&] { return traffic.is_complete(); }, period + timeout + 500ms));
    world.run_for(3s);
    traffic.expect_honest_outcomes();
    EXPECT_TRUE(a.is_quiet());
    EXPECT_TRUE(b.is_quiet());
    coverage.add(*pair);
  });
}

}  // namespace
}  // namespace railyard::sim
