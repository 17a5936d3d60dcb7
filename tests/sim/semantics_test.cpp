// LNet's rules for matching and events, between two simulated hosts. Each runs with the buffers on
// the partition where messages arrive and on another, and with small messages and large ones.
#include <gtest/gtest.h>

#include <algorithm>

#include "sim/traffic.hpp"

namespace railyard::sim {
namespace {

constexpr std::uint32_t portal = 5;

struct Variant {
  unsigned owner;      // the partition with the buffers
  std::uint32_t unit;  // a message's size
};

HostPlan with_two_partitions(HostPlan plan) {
  plan.partitions = 2;
  plan.timeout = 1s;
  return plan;
}

class Semantics : public testing::TestWithParam<Variant>, public Pair {
 protected:
  Semantics()
      : Pair(1, with_two_partitions(plan_host(1, 2)), with_two_partitions(plan_host(2, 2))) {}

  ExposureId expose(Exposure exposure) {
    exposure.portal = portal;
    if (exposure.memory.size() == 0) exposure.memory = inbox;
    return server.endpoint().expose(exposure).value();
  }

  Put filled(Put request) const {
    if (request.to.is_any()) request.to = b.nid();
    if (request.portal == 0) request.portal = portal;
    if (request.data.size() == 0) request.data = noise().first(unit);
    return request;
  }

  /// The one event that `client` gets for what was just sent.
  Event outcome() {
    world.run_for(1500ms);
    EXPECT_EQ(client.events.size(), 1);
    return std::exchange(client.events, {}).at(0);
  }

  Event put(Put request = {}) {
    request.ack = true;
    EXPECT_TRUE(client.endpoint().put(filled(request)));
    return outcome();
  }

  Event get(Memory into, std::uint32_t offset = 0) {
    EXPECT_TRUE(
        client.endpoint().get({.from = b.nid(), .portal = portal, .into = into, .offset = offset}));
    return outcome();
  }

  /// The tag of the exposure that takes a put.
  std::uint64_t taker(const Put& request) {
    return put(request).status == Status::ok ? server.events.back().tag : 0;
  }

  bool holds_noise(std::size_t offset, std::size_t size) const {
    return std::ranges::equal(std::span(inbox).subspan(offset, size), noise().first(size));
  }

  void TearDown() override {
    world.run_for(3s);
    EXPECT_TRUE(a.is_quiet());
    EXPECT_TRUE(b.is_quiet());
  }

  const std::uint32_t unit = GetParam().unit;
  std::vector<std::byte> inbox = std::vector<std::byte>(4 * std::size_t{unit});
  User& client = a.add_user();
  User& server = b.add_user(GetParam().owner);
};

INSTANTIATE_TEST_SUITE_P(, Semantics,
                         testing::Values(Variant{0, 16}, Variant{1, 16}, Variant{0, 100'000},
                                         Variant{1, 100'000}),
                         [](const auto& each) {
                           return std::string(each.param.owner == 0 ? "Local" : "Remote") +
                                  std::to_string(each.param.unit);
                         });

TEST_P(Semantics, APutTellsBothSidesWhatHappened) {
  expose({.match_bits = 3, .tag = 8});
  const Event done =
      put({.to = b.nid(1), .match_bits = 3, .offset = 7, .header_data = 42, .tag = 9});
  EXPECT_EQ(std::tuple(done.kind, done.status, done.tag, done.length, done.peer),
            std::tuple(EventKind::put_done, Status::ok, 9, unit, b.nid()));
  ASSERT_EQ(server.events.size(), 1);
  const Event& event = server.events[0];
  EXPECT_EQ(std::tuple(event.kind, event.portal, event.match_bits, event.header_data, event.tag),
            std::tuple(EventKind::written, portal, 3, 42, 8));
  EXPECT_EQ(std::tuple(event.peer, event.offset, event.length, event.unlinked),
            std::tuple(a.nid(), 7, unit, false));
  EXPECT_TRUE(holds_noise(7, unit));
}

TEST_P(Semantics, AGetReadsFromItsOffsetAndIsTruncatedToTheBuffer) {
  expose({.memory = noise().first(unit + 5), .access = Access::get, .truncate = true});
  const Event done = get(inbox, 5);
  EXPECT_EQ(std::tuple(done.kind, done.status, done.length, done.requested),
            std::tuple(EventKind::get_done, Status::ok, unit, 4 * unit));
  EXPECT_TRUE(std::ranges::equal(std::span(inbox).first(unit), noise().subspan(5, unit)));
  EXPECT_EQ(server.events.at(0).kind, EventKind::read);
}

TEST_P(Semantics, AScatteredBufferIsFilledInOrder) {
  const std::array<iovec, 3> segments = {
      {{&inbox[2 * unit], 3}, {nullptr, 0}, {inbox.data(), unit}}};
  expose({.memory = Memory(segments)});
  EXPECT_EQ(put({.offset = 3}).status, Status::ok);
  EXPECT_TRUE(holds_noise(0, unit));
  EXPECT_EQ(put().status, Status::ok);
  EXPECT_TRUE(holds_noise(2 * unit, 3));
}

TEST_P(Semantics, TheOldestEntryThatMatchesWins) {
  expose({.match_bits = 0x10, .access = Access::get, .tag = 1});
  expose({.match_bits = 0x10, .peer = Nid(Net{}, 99), .tag = 2});
  expose({.match_bits = 0x10, .uses = 1, .tag = 3});
  expose({.match_bits = 0x1f, .ignore_bits = 0x0f, .uses = 1, .tag = 4});
  expose({.match_bits = 0x10, .peer = a.nid(1), .uses = 1, .tag = 5});
  expose({.match_bits = 0x10, .access = Access::put_and_get, .uses = 1, .tag = 6});
  EXPECT_EQ(taker({.match_bits = 0x20}), 0);
  for (const unsigned tag : {3, 4, 5, 6, 0}) EXPECT_EQ(taker({.match_bits = 0x10}), tag);
  EXPECT_EQ(b.count("dropped_no_match"), 2);
}

TEST_P(Semantics, TheLastUseUnlinks) {
  expose({.uses = 2});
  for (const Status status : {Status::ok, Status::ok, Status::no_match})
    EXPECT_EQ(put().status, status);
  ASSERT_EQ(server.events.size(), 2);
  EXPECT_FALSE(server.events[0].unlinked);
  EXPECT_TRUE(server.events[1].unlinked);
}

TEST_P(Semantics, AppendingGoesOnUntilLessThanMaxSizeIsLeft) {
  expose({.offsets = Offsets::append, .max_size = 2 * unit});
  for (std::uint32_t i = 0; i < 3; ++i) {
    EXPECT_EQ(put({.offset = 1}).status, Status::ok);
    EXPECT_EQ(server.events.at(i).offset, i * unit);
    EXPECT_EQ(server.events.at(i).unlinked, i == 2);
    EXPECT_TRUE(holds_noise(std::size_t{i} * unit, unit));
  }
}

TEST_P(Semantics, AMessageThatIsTooLongIsDroppedAndEndsTheSearch) {
  expose({.memory = std::span(inbox).first(unit - 1)});
  expose({});
  EXPECT_EQ(put().status, Status::no_match);
  EXPECT_EQ(put({.offset = 0xffffffff}).status, Status::no_match);
  EXPECT_EQ(b.count("dropped_too_long"), 2);
  EXPECT_TRUE(server.events.empty());
}

TEST_P(Semantics, TruncationStopsAtTheEndOfTheBuffer) {
  expose({.memory = std::span(inbox).first(unit), .truncate = true});
  EXPECT_EQ(put({.offset = 10}).length, unit - 10);
  EXPECT_EQ(put({.offset = 0xffffffff}).length, 0);
  EXPECT_EQ(server.events.at(0).requested, unit);
  EXPECT_TRUE(holds_noise(10, unit - 10));
  EXPECT_EQ(std::count(inbox.begin() + unit, inbox.end(), std::byte{0}), 3 * unit);
}

TEST_P(Semantics, WithoutAnAckThePutTimesOut) {
  expose({.acks = false});
  EXPECT_EQ(put().status, Status::timed_out);
  EXPECT_EQ(server.events.size(), 1);
}

TEST_P(Semantics, WithdrawingGivesOneEvent) {
  const ExposureId id = expose({.tag = 4});
  EXPECT_EQ(put().status, Status::ok);
  server.endpoint().withdraw(id);
  server.endpoint().withdraw(id);
  EXPECT_EQ(put().status, Status::no_match);
  ASSERT_EQ(server.events.size(), 2);
  const Event& event = server.events[1];
  EXPECT_EQ(std::tuple(event.kind, event.unlinked, event.tag),
            std::tuple(EventKind::unlinked, true, 4));
}

TEST_P(Semantics, OnALazyPortalAPutWaitsButAGetDoesNot) {
  b.set_lazy(portal);
  EXPECT_EQ(get(inbox).status, Status::no_match);
  world.after(300ms, [this] { expose({.match_bits = 1}); });
  world.after(600ms, [this] { expose({}); });
  EXPECT_EQ(put().status, Status::ok);
  EXPECT_TRUE(holds_noise(0, unit));
  EXPECT_EQ(put({.match_bits = 2, .timeout = 2s}).status, Status::no_match);
}

TEST_P(Semantics, AFullLazyPortalPushesBackAndLosesNothing) {
  b.set_lazy(portal);
  const std::size_t count =
      std::min<std::size_t>(60'000, 2 * lnet::Receiver::max_held_per_lane / unit);
  for (std::size_t i = 0; i < count; ++i) ASSERT_TRUE(client.endpoint().put(filled({})));
  ASSERT_TRUE(world.run_until([&] { return b.count("pieces_refused") > 100; }, 500ms));
  EXPECT_LT(client.events.size(), count);
  expose({});
  world.run_for(400ms);
  EXPECT_EQ(server.events.size(), count);
  EXPECT_EQ(std::ranges::count(client.events, Status::ok, &Event::status), count);
}

TEST_P(Semantics, OfTwoPartitionsThatRaceForASingleUseEntryOneWins) {
  User& rival = a.add_user(1);
  std::array<unsigned, 2> wins{};
  for (unsigned round = 0; round < 50; ++round) {
    expose({.uses = 1});
    for (User* user : {&client, &rival}) {
      world.after(world.draw(3us),
                  [this, user] { EXPECT_TRUE(user->endpoint().put(filled({.ack = true}))); });
    }
    world.run_for(20ms);
    ASSERT_EQ(server.events.size(), round + 1);
    const std::array statuses = {client.events.at(round).status, rival.events.at(round).status};
    ASSERT_TRUE(std::ranges::is_permutation(statuses, std::array{Status::ok, Status::no_match}));
    ++wins[statuses[0] == Status::ok ? 0 : 1];
  }
  EXPECT_GT(std::ranges::min(wins), 0);
}

TEST_P(Semantics, ANodeReachesItself) {
  User& local = a.add_user(GetParam().owner);
  ASSERT_TRUE(
      local.endpoint().expose({.portal = portal, .memory = inbox, .access = Access::put_and_get}));
  EXPECT_EQ(put({.to = Nid::loopback()}).status, Status::ok);
  EXPECT_EQ(put({.to = a.nid(1), .offset = unit}).status, Status::ok);
  EXPECT_EQ(put({.to = a.nid(), .match_bits = 1}).status, Status::no_match);
  EXPECT_TRUE(holds_noise(0, unit) && holds_noise(unit, unit));
  EXPECT_EQ(a.count("frames_sent"), 0);
}

TEST_P(Semantics, FailuresAreNamed) {
  expose({});
  EXPECT_EQ(put({.portal = portal_count}).status, Status::invalid);
  EXPECT_EQ(put({.data = noise().first(max_message_size + 1)}).status, Status::invalid);
  EXPECT_EQ(put({.to = Nid(Net{NetType::o2ib, 0}, 1)}).status, Status::no_route);
  EXPECT_EQ(put({.to = Nid(Net{}, b.nid().address32() + 1)}).status, Status::unreachable);
  EXPECT_EQ(put().status, Status::ok);
  b.cable(0).sends = b.cable(1).sends = false;
  EXPECT_EQ(put().status, Status::outcome_unknown);
}

TEST_P(Semantics, ARestartFailsWhatWasSentAndNotWhatWaited) {
  expose({});
  EXPECT_EQ(put().status, Status::ok);
  b.stop();
  ASSERT_TRUE(client.endpoint().put(filled({.tag = 1, .timeout = 10s})));
  world.run_for(1s);
  ASSERT_TRUE(client.endpoint().put(filled({.tag = 2, .timeout = 10s})));
  b.start();
  User& successor = b.add_user();
  ASSERT_TRUE(successor.endpoint().expose({.portal = portal, .memory = inbox}));
  world.run_for(200ms);
  ASSERT_EQ(client.events.size(), 2);
  EXPECT_EQ(std::pair(client.events[0].tag, client.events[0].status),
            std::pair(1UL, Status::outcome_unknown));
  EXPECT_EQ(client.events[1].status, Status::ok);
  EXPECT_EQ(successor.events.size(), 1);
}

TEST_P(Semantics, ClosingFreesAllMemoryAtOnceEvenInMidMessage) {
  expose({.access = Access::put_and_get});
  EXPECT_EQ(put().status, Status::ok);
  std::vector<std::byte> sink(unit);
  ASSERT_TRUE(client.endpoint().put(filled({.ack = true})));
  ASSERT_TRUE(client.endpoint().get({.from = b.nid(), .portal = portal, .into = sink}));
  world.run_for(unit < 1000 ? 2us : 40us);
  a.cable(0).cut();
  a.cable(1).cut();
  client.endpoint().close();
  server.endpoint().close();
  world.run_for(1ms);
  EXPECT_TRUE(client.endpoint().is_drained());
  EXPECT_TRUE(server.endpoint().is_drained());
  EXPECT_EQ(std::ranges::count(client.events, Status::cancelled, &Event::status), 2);
  sink = inbox = std::vector<std::byte>();
  a.cable(0).repair();
}

TEST(PushBack, AFullQueueRefusesRequestsUntilCompletionsArePolled) {
  Pair pair;
  User& user = pair.a.add_user();
  const std::vector<Put> batch(lnet::Client::max_outstanding + 10,
                               {.to = pair.b.nid(), .portal = portal});
  EXPECT_EQ(user.endpoint().put(batch), lnet::Client::max_outstanding);
  EXPECT_FALSE(user.endpoint().put(batch[0]));
  pair.world.run_for(100ms);
  EXPECT_TRUE(user.endpoint().put(batch[0]));
}

TEST(PushBack, TwoNodesWithFullQueuesOfGetsForEachOtherBothFinish) {
  Pair pair(1, {.gigabits = 100, .max_frame = 9014});
  std::vector<std::byte> sink(2000);
  std::vector<User*> users;
  for (const auto& [host, peer] : {std::pair(&pair.a, &pair.b), std::pair(&pair.b, &pair.a)}) {
    ASSERT_TRUE(host->add_user().endpoint().expose(
        {.portal = portal, .memory = noise(), .access = Access::get}));
    const std::vector<Get> batch(lnet::Client::max_outstanding,
                                 {.from = peer->nid(), .portal = portal, .into = sink});
    for (int endpoint = 0; endpoint < 2; ++endpoint) {
      ASSERT_EQ(users.emplace_back(&host->add_user())->endpoint().get(batch), batch.size());
    }
  }
  pair.world.run_for(5s);
  for (const User* user : users) {
    EXPECT_EQ(std::ranges::count(user->events, Status::ok, &Event::status),
              lnet::Client::max_outstanding);
  }
}

TEST(PushBack, AnswersPassAPeersRequestsThatAreHeldBack) {
  Pair pair(1, {.gigabits = 100, .max_frame = 9014});
  pair.b.set_lazy(portal);
  User& client = pair.a.add_user();
  ASSERT_TRUE(
      client.endpoint().expose({.portal = portal, .memory = noise(), .access = Access::get}));
  const std::vector<Put> puts(50'000,
                              {.to = pair.b.nid(), .portal = portal, .data = noise().first(2000)});
  ASSERT_EQ(client.endpoint().put(puts), puts.size());
  ASSERT_TRUE(pair.world.run_until([&] { return pair.b.count("pieces_refused") > 0; }));

  User& server = pair.b.add_user();
  std::vector<std::byte> sink(200'000);
  ASSERT_TRUE(server.endpoint().get({.from = pair.a.nid(), .portal = portal, .into = sink}));
  pair.world.run_for(100ms);
  ASSERT_EQ(server.events.size(), 1);
  EXPECT_EQ(server.events[0].status, Status::ok);
}

TEST(Abandoning, HalfAMessageFreesItsBufferAndHarmsNoLaterOne) {
  Pair pair;
  std::vector<std::byte> inbox(max_message_size);
  User& server = pair.b.add_user();
  ASSERT_TRUE(server.endpoint().expose({.portal = portal, .memory = inbox}));
  User& client = pair.a.add_user();
  ASSERT_TRUE(client.endpoint().put(
      {.to = pair.b.nid(), .portal = portal, .data = inbox, .timeout = 400us}));
  pair.world.run_for(10ms);
  EXPECT_EQ(client.events.at(0).status, Status::outcome_unknown);
  ASSERT_EQ(server.events.size(), 1);
  EXPECT_EQ(server.events[0].status, Status::timed_out);

  pair.world.run_for(100s);
  ASSERT_TRUE(client.endpoint().put({.to = pair.b.nid(), .portal = portal}));
  pair.world.run_for(10ms);
  EXPECT_EQ(client.events.at(1).status, Status::ok);
}

TEST(PushBack, AnEndpointThatIsNotPolledHoldsBackOnlyItsOwnSenders) {
  Pair pair(1, {.gigabits = 100});
  Host other(pair.world, plan_host(3, 1));
  User& sleeper = pair.b.add_user();
  sleeper.is_polling = false;
  ASSERT_TRUE(sleeper.endpoint().expose({.portal = portal}));
  User& sender = pair.a.add_user();
  const std::vector<Put> batch(50'000, {.to = pair.b.nid(), .portal = portal});
  for (int i = 0; i < 2; ++i) {
    ASSERT_EQ(sender.endpoint().put(batch), batch.size());
    pair.world.run_for(10ms);
  }
  EXPECT_LT(sender.events.size(), 2 * batch.size());
  Flood unrelated(other, pair.b, 4096, 8);
  EXPECT_GT(unrelated.measure(2ms), 5);
  unrelated.stop();

  sleeper.is_polling = true;
  pair.world.run_for(100ms);
  EXPECT_EQ(sleeper.events.size(), 2 * batch.size());
}

}  // namespace
}  // namespace railyard::sim
