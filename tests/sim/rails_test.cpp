// How rails share, fail and recover. Rates and times here are simulated, so they never vary.
#include <gtest/gtest.h>

#include <list>

#include "sim/traffic.hpp"

namespace railyard::sim {
namespace {

constexpr Cable jumbo{.max_frame = 9014};
constexpr std::uint32_t kib = 1024;

void expect_nothing_lost(Pair& pair, Flood& flood) {
  flood.stop();
  pair.world.run_for(1s);
  EXPECT_EQ(flood.failed, 0);
  EXPECT_EQ(flood.delivered, flood.sent);
  EXPECT_TRUE(pair.a.is_quiet() && pair.b.is_quiet());
}

TEST(Rails, UnequalRailsCarryNearlyTheirSum) {
  Pair pair(2, jumbo);
  pair.a.cable(0).gigabits = 4;
  pair.a.cable(1).gigabits = 1;
  Flood flood(pair.a, pair.b, 1024 * kib, 8);
  flood.measure(30ms);
  EXPECT_GT(flood.measure(100ms), 0.95 * 5);
}

TEST(Rails, OneLargeMessageIsStriped) {
  Pair pair(4, jumbo);
  Flood flood(pair.a, pair.b, 1024 * kib, 1);
  flood.measure(5ms);
  EXPECT_GT(flood.measure(10ms), 25);
}

TEST(Rails, LoneMessagesShareEqualRailsEvenly) {
  Pair pair(2);
  Flood flood(pair.a, pair.b, 8, 1);
  flood.measure(20ms);
  const auto first = static_cast<double>(pair.a.bytes_sent(pair.b, 0));
  EXPECT_NEAR(static_cast<double>(pair.a.bytes_sent(pair.b, 1)) / first, 1, 0.05);
}

TEST(Rails, LoneMessagesAvoidTheLongRail) {
  Pair pair(2);
  pair.a.cable(0).delay = 500us;
  Flood flood(pair.a, pair.b, 8, 1);
  flood.measure(20ms);
  EXPECT_GT(pair.a.bytes_sent(pair.b, 1), 100 * pair.a.bytes_sent(pair.b, 0));
}

TEST(Rails, ASilentCutCostsMillisecondsAndRepairIsNoticed) {
  Pair pair(2, {.gigabits = 1});
  Flood flood(pair.a, pair.b, 16 * kib, 8);
  flood.measure(20ms);
  pair.b.cable(0).cut();
  EXPECT_GT(flood.measure(400ms), 0.85);
  EXPECT_LT(flood.longest_gap, 10ms);
  pair.b.cable(0).repair();
  flood.measure(150ms);
  EXPECT_GT(flood.measure(20ms), 1.7);
  expect_nothing_lost(pair, flood);
}

TEST(Rails, APausedPeerLosesNothing) {
  Pair pair(2, jumbo);
  Flood flood(pair.a, pair.b, 64 * kib, 8);
  flood.measure(2ms);
  pair.b.pause(5s);
  flood.measure(5s);
  const std::uint64_t before = flood.delivered;
  EXPECT_TRUE(pair.world.run_until([&] { return flood.delivered > before + 100; }, 200ms));
  expect_nothing_lost(pair, flood);
}

TEST(Rails, ASwitchThatStartsToDropLargeFramesIsWorkedAround) {
  Pair pair(1, jumbo);
  Flood flood(pair.a, pair.b, 64 * kib, 8);
  flood.measure(2ms);
  pair.b.cable().passes = 1514;
  flood.measure(20ms);
  EXPECT_GT(flood.measure(5ms), 8);
  expect_nothing_lost(pair, flood);
}

TEST(Rails, TheWindowGrowsToFillALongPath) {
  Pair pair(1, {.gigabits = 2, .delay = 10ms, .max_frame = 9014});
  Flood flood(pair.a, pair.b, 1024 * kib, 32);
  flood.measure(500ms);
  EXPECT_GT(flood.measure(200ms), 0.9 * 2);
}

TEST(Rails, PeerCreditsLimitWhatIsInFlight) {
  const Cable cable{.delay = 500us, .max_frame = 9014};
  HostPlan sender = plan_host(1, 1, cable);
  sender.peer_credits = 2;
  Pair pair(1, sender, plan_host(2, 1, cable));
  Flood flood(pair.a, pair.b, 4 * kib, 100);
  flood.measure(10ms);
  const std::uint64_t before = flood.delivered;
  flood.measure(100ms);
  EXPECT_NEAR(static_cast<double>(flood.delivered - before), 200, 10);  // two in each round trip
}

TEST(Rails, SmallMessagesOvertakeBulk) {
  Pair pair(1, jumbo);
  Flood bulk(pair.a, pair.b, 1024 * kib, 64);  // 54 ms of work
  bulk.measure(5ms);
  Flood small(pair.a, pair.b, 8, 1);
  small.measure(20ms);
  EXPECT_GT(small.delivered, 15);
  EXPECT_LT(small.longest_gap, 2ms);
}

TEST(Rails, AnIncastNeitherOverflowsTheSwitchNorStarvesASender) {
  World world(1);
  Host server(world, plan_host(1, 1, {.buffer = 2 << 20, .max_frame = 9014}));
  std::list<Host> clients;
  std::list<Flood> floods;
  for (unsigned number = 2; number < 202; ++number) {
    floods.emplace_back(clients.emplace_back(world, plan_host(number, 1, jumbo)), server, 16 * kib,
                        4);
  }
  world.run_for(30ms);
  server.jack().overflows = 0;
  for (Flood& flood : floods) flood.delivered = 0;
  world.run_for(50ms);

  std::uint64_t total = 0;
  for (const Flood& flood : floods) {
    ASSERT_GT(flood.delivered, 8);  // an equal share is 19
    total += flood.delivered;
  }
  EXPECT_GT(static_cast<double>(total * 16 * kib * 8) / 50e6, 9);
  EXPECT_EQ(server.jack().overflows, 0);
}

}  // namespace
}  // namespace railyard::sim
