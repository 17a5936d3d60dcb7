// Hosts that are told nothing about each other: learning, merging and splitting, under traffic.
#include <gmock/gmock.h>

#include <set>

#include "sim/traffic.hpp"

namespace railyard::sim {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::UnorderedElementsAreArray;

constexpr std::uint32_t note_portal = 9;
constexpr unsigned discovery_seeds = 24;

HostPlan stranger(unsigned number, unsigned rails = 2, bool discovers = true) {
  HostPlan plan = plan_host(number, rails);
  plan.discovery = discovers;
  return plan;
}

/// The seed also picks the driver, the number of partitions, and whether the rails share one net.
HostPlan vary(HostPlan plan, unsigned seed) {
  for (InterfacePlan& each : plan.interfaces) {
    each.driver = seed % 2 == 0 ? Driver::ethdev : Driver::stream;
    if (seed % 4 < 2) continue;
    each.nid = Nid(Net{}, (each.nid.address32() & 0xff0000ff) | each.segment << 8);
    each.segment = 0;
  }
  plan.partitions = 1 + (seed + plan.interfaces[0].nid.address32()) % 3;
  return plan;
}

struct Strangers {
  explicit Strangers(unsigned seed, const HostPlan& first = stranger(1),
                     const HostPlan& second = stranger(2))
      : world(seed), a(world, vary(first, seed)), b(world, vary(second, seed)) {}

  World world;
  Host a;
  Host b;
};

lnet::Identity view(Host& host, const Nid& peer) {
  return *host.engine().shared.directory.named(peer);
}

void expect_known(Host& host, Host& peer) {
  const lnet::Identity seen = view(host, peer.plan.nids().front());
  EXPECT_TRUE(seen.is_multi_rail);
  EXPECT_THAT(seen.addresses, UnorderedElementsAreArray(peer.plan.nids()));
}

Result<PeerReport> query(Host& host, decltype(&lnet::Discovery::ping) how, const Nid& nid) {
  std::optional<Result<PeerReport>> report;
  (host.discovery().*how)(nid, 2s, [&](auto result) { report = std::move(result); });
  EXPECT_TRUE(host.world.run_until([&] { return report.has_value(); }, 2001ms));
  return report.value_or(tl::unexpected(Error{"no outcome"}));
}

/// Takes numbered notes, and keeps who they came from.
class Inbox {
 public:
  explicit Inbox(Host& host, const Nid& only_from = {}) {
    User& user = host.add_user(host.plan.partitions - 1);
    user.on_event = [this](const Event& event) {
      if (event.status != Status::ok) return;
      EXPECT_TRUE(numbers.insert(event.header_data).second) << "a note came twice";
      senders.insert(event.peer);
    };
    EXPECT_TRUE(
        user.endpoint().expose({.portal = note_portal, .peer = only_from, .memory = memory_}));
  }

  std::set<std::uint64_t> numbers;
  std::set<Nid> senders;

 private:
  std::vector<std::byte> memory_ = std::vector<std::byte>(70'000);
};

/// Keeps acknowledged notes, small and large, on their way to one NID from every partition.
class Notes {
 public:
  Notes(Host& from, const Nid& to, Duration timeout = {})
      : world_(from.world), to_(to), timeout_(timeout) {
    for (unsigned partition = 0; partition < from.plan.partitions; ++partition) {
      User& user = from.add_user(partition);
      user.on_event = [this, &user](const Event& event) {
        ++(event.status == Status::ok ? acknowledged : failed);
        peers.insert(event.peer);
        world_.after(pause, [this, &user] { send(user); });
      };
      for (int count = 0; count < 3; ++count) send(user);
    }
  }

  /// True if the last of them ended in time.
  bool finish(Duration limit = 10s) {
    is_stopped_ = true;
    return world_.run_until([this] { return acknowledged + failed == sent; }, limit);
  }

  void expect_all_in(const Inbox& inbox) {
    EXPECT_TRUE(finish());
    world_.run_for(1ms);
    EXPECT_EQ(failed, 0);
    EXPECT_EQ(inbox.numbers.size(), sent);
  }

  Duration pause = 300us;
  std::uint64_t sent = 0;
  std::uint64_t acknowledged = 0;
  std::uint64_t failed = 0;
  std::set<Nid> peers;

 private:
  void send(User& user) {
    if (is_stopped_) return;
    ++sent;
    EXPECT_TRUE(user.endpoint().put({.to = to_,
                                     .portal = note_portal,
                                     .data = noise().first(world_.chance(0.03) ? 70'000 : 100),
                                     .ack = true,
                                     .header_data = world_.draw(),
                                     .timeout = timeout_}));
  }

  World& world_;
  Nid to_;
  Duration timeout_;
  bool is_stopped_ = false;
};

class Discovering : public testing::TestWithParam<unsigned> {};

INSTANTIATE_TEST_SUITE_P(Seeds, Discovering, testing::Range(0U, discovery_seeds));

TEST_P(Discovering, FirstContactFindsEveryRailAndACutThenLosesNothing) {
  auto [world, a, b] = Strangers(GetParam());
  const Inbox inbox(b);
  Notes notes(a, b.nid());
  world.run_for(20ms);
  expect_known(a, b);
  expect_known(b, a);
  EXPECT_GT(a.bytes_sent(b, 1), 5'000);

  b.cable(0).cut();
  world.run_for(30ms);
  notes.expect_all_in(inbox);
  EXPECT_THAT(inbox.senders, ElementsAre(a.nid()));
  EXPECT_THAT(notes.peers, ElementsAre(b.nid()));
}

TEST_P(Discovering, PeersMergeUnderTrafficToEveryNidFromBothSides) {
  auto [world, a, b] = Strangers(GetParam(), stranger(1, 3), stranger(2, 3));
  for (unsigned rail = 0; rail < 3; ++rail) a.cable(rail).loss = b.cable(rail).loss = 0.02;
  const Inbox at_a(a);
  const Inbox at_b(b);
  std::list<Notes> notes;
  for (unsigned rail = 0; rail < 3; ++rail) {
    notes.emplace_back(a, b.nid(2 - rail));
    notes.emplace_back(b, a.nid(rail));
  }
  world.run_for(30ms);
  std::uint64_t sent = 0;
  for (Notes& each : notes) {
    EXPECT_TRUE(each.finish());
    EXPECT_EQ(each.failed, 0);
    sent += each.sent;
  }
  world.run_for(6s);
  EXPECT_EQ(at_a.numbers.size() + at_b.numbers.size(), sent);
  expect_known(a, b);
  expect_known(b, a);
  EXPECT_EQ(a.count("peers_merged"), 2);
  EXPECT_EQ(view(a, b.nid()).primary(), b.nid(2));
  EXPECT_TRUE(a.is_quiet() && b.is_quiet());
}

TEST_P(Discovering, ThePrimaryNidGoesOnWorkingWhenEitherSideDeletesIt) {
  for (const bool at_sender : {false, true}) {
    auto [world, a, b] = Strangers(GetParam());
    const Inbox inbox(b, a.nid());
    Notes notes(a, b.nid());
    world.run_for(5ms + world.draw(5ms));
    (at_sender ? a : b).set_in_service(0, false);
    world.run_for(50ms);
    const std::uint64_t before = notes.acknowledged;
    world.run_for(10ms);
    EXPECT_GT(notes.acknowledged, before);
    expect_known(a, b);
    expect_known(b, a);

    (at_sender ? a : b).set_in_service(0, true);
    notes.pause = 40ms;
    world.run_for(600ms);
    expect_known(a, b);
    expect_known(b, a);
    notes.expect_all_in(inbox);
    EXPECT_THAT(inbox.senders, ElementsAre(a.nid()));
    EXPECT_THAT(notes.peers, ElementsAre(b.nid()));
  }
}

/// Two servers that can each take one more address, on the second rail. `b` has it first.
struct Failover {
  explicit Failover(unsigned seed)
      : world(seed),
        client(world, vary(stranger(1), seed)),
        a(world, server(2, seed, false)),
        b(world, server(3, seed, true)) {
    a.cable(1).cut();
  }

  static HostPlan server(unsigned number, unsigned seed, bool has_it) {
    HostPlan plan = stranger(number);
    plan.interfaces[1].nid = stranger(99).interfaces[1].nid;
    plan.interfaces[1].is_in_service = has_it;
    return vary(plan, seed);
  }

  void move(Host& from, Host& to) {
    from.set_in_service(1, false);
    to.set_in_service(1, true);
  }

  /// For a while, notes to `nid` all reach `expected`.
  void expect_reaches(const Nid& nid, const Inbox& expected) {
    const std::size_t before = expected.numbers.size();
    Notes& notes = all_notes.emplace_back(client, nid);
    world.run_for(10ms);
    EXPECT_TRUE(notes.finish());
    world.run_for(1ms);
    EXPECT_EQ(notes.failed, 0);
    EXPECT_EQ(expected.numbers.size() - before, notes.sent);
  }

  World world;
  Host client;
  Host a;
  Host b;
  std::list<Notes> all_notes;
};

TEST_P(Discovering, AFloatingAddressFollowsItsHolderThereAndBack) {
  Failover site(GetParam());
  const Nid floating = site.b.nid(1);
  const Inbox at_a(site.a);
  const Inbox at_b(site.b);
  site.move(site.b, site.a);
  site.expect_reaches(site.a.nid(), at_a);
  expect_known(site.client, site.a);
  site.expect_reaches(floating, at_a);

  site.move(site.a, site.b);
  site.world.run_for(100ms);
  site.expect_reaches(floating, at_b);
  site.expect_reaches(site.a.nid(), at_a);
  expect_known(site.client, site.a);
  expect_known(site.client, site.b);
}

TEST_P(Discovering, AFloatingAddressThatWasThePrimaryIsGivenUpOnceItAnswersElsewhere) {
  Failover site(GetParam());
  const Nid floating = site.b.nid(1);
  const Inbox at_a(site.a);
  const Inbox at_b(site.b);
  site.expect_reaches(floating, at_b);
  site.b.set_in_service(1, false);
  site.world.run_for(10s);
  site.expect_reaches(floating, at_b);

  site.a.set_in_service(1, true);
  site.world.run_for(1s);
  site.expect_reaches(floating, at_a);
  site.expect_reaches(site.b.nid(), at_b);
}

TEST_P(Discovering, AHostThatTakesAnAddressOfADeadOneGetsNoneOfItsOtherTraffic) {
  Failover site(GetParam());
  const Inbox at_a(site.a);
  const Inbox at_b(site.b);
  site.expect_reaches(site.b.nid(), at_b);
  Notes for_b(site.client, site.b.nid(), 200ms);
  site.b.stop();
  site.a.set_in_service(1, true);
  site.world.run_for(1s);
  EXPECT_TRUE(for_b.finish());
  EXPECT_TRUE(at_a.numbers.empty());
  site.expect_reaches(site.a.nid(1), at_a);
  EXPECT_THAT(view(site.client, site.b.nid()).addresses, ElementsAre(site.b.nid()));
}

TEST_P(Discovering, AHostThatTakesTheLastAddressOfADeadOneDoesNotGetItsDroppedPrimary) {
  for (const bool speaks_first : {false, true}) {
    Failover site(GetParam());
    const Nid floating = site.b.nid(1);
    const Inbox at_client(site.client);
    const Inbox at_a(site.a);
    const Inbox at_b(site.b);
    site.expect_reaches(site.b.nid(), at_b);
    site.b.set_in_service(0, false);
    site.world.run_for(1s);
    ASSERT_THAT(view(site.client, floating).nids, ElementsAre(site.b.nid(), floating));

    site.b.stop();
    site.a.set_in_service(1, true);
    const auto make_contact = [&site](Host& from, const Nid& to) {
      Notes& notes = site.all_notes.emplace_back(from, to, 200ms);
      notes.pause = 50ms;
      site.world.run_for(1s);
      EXPECT_TRUE(notes.finish());
    };
    if (speaks_first) make_contact(site.a, site.client.nid(1));
    make_contact(site.client, floating);  // each idle lane finds that its old connection is dead
    site.expect_reaches(floating, at_a);

    const std::size_t before = at_a.numbers.size();
    Notes for_b(site.client, site.b.nid(), 200ms);
    EXPECT_TRUE(for_b.finish());
    EXPECT_EQ(for_b.failed, for_b.sent);
    EXPECT_EQ(at_a.numbers.size(), before);
  }
}

TEST_P(Discovering, AClaimAloneMovesNoNid) {
  Failover site(GetParam());
  const Inbox at_b(site.b);
  site.expect_reaches(site.b.nid(), at_b);
  site.a.discovery().set_nids({site.a.nid(), site.b.nid(1)});
  ASSERT_TRUE(query(site.a, &lnet::Discovery::discover, site.client.nid()));
  site.world.run_for(1s);
  expect_known(site.client, site.b);
  site.expect_reaches(site.b.nid(1), at_b);
}

TEST_P(Discovering, WithDiscoveryOffOnEitherSideOneRailCarriesEverything) {
  for (const auto& [at_a, at_b] : {std::pair(false, false), {false, true}, {true, false}}) {
    auto [world, a, b] = Strangers(GetParam(), stranger(1, 2, at_a), stranger(2, 2, at_b));
    const Inbox inbox(b, a.nid());
    Notes notes(a, b.nid());
    world.run_for(10ms);
    notes.expect_all_in(inbox);
    EXPECT_EQ(a.bytes_sent(b, 1), 0);
    EXPECT_THAT(view(a, b.nid()).nids, ElementsAre(b.nid()));
    EXPECT_THAT(view(b, a.nid()).nids, ElementsAre(a.nid()));
  }
}

TEST_P(Discovering, DiscoveryIsToggledUnderLoad) {
  auto [world, a, b] = Strangers(GetParam());
  const Inbox at_a(a, b.nid());
  const Inbox at_b(b, a.nid());
  Notes there(a, b.nid());
  world.run_for(1ms);
  Notes back(b, a.nid());
  for (Host* host : {&a, &b}) {
    there.pause = back.pause = 300us;
    world.run_for(10ms);
    host->discovery().set_enabled(false);
    world.run_for(10ms);
    there.pause = back.pause = 40ms;
    const std::uint64_t before = a.bytes_sent(b, 1);
    world.run_for(900ms);
    EXPECT_EQ(a.bytes_sent(b, 1), before);
    world.run_for(200ms);
    EXPECT_THAT(view(a, b.nid()).nids, ElementsAre(b.nid()));
    EXPECT_THAT(view(b, a.nid()).nids, ElementsAre(a.nid()));

    host->discovery().set_enabled(true);
    world.run_for(100ms);
    expect_known(a, b);
    expect_known(b, a);
    EXPECT_GT(a.bytes_sent(b, 1), 0);
  }
  there.expect_all_in(at_b);
  back.expect_all_in(at_a);
}

TEST_P(Discovering, NothingOutlastsItsDeadlineWhileTheFirstNidIsDeadAndOthersComeAndGo) {
  auto [world, a, b] = Strangers(GetParam(), stranger(1, 4), stranger(2, 4));
  b.cable(0).cut();
  const Inbox inbox(b);
  Notes notes(a, b.nid(), 50ms);
  notes.pause = 2ms;
  world.run_for(60ms);
  EXPECT_EQ(notes.acknowledged, 0);
  EXPECT_GT(notes.failed, 0);

  const Inbox at_a(a);
  Notes back(b, a.nid(1));
  back.pause = 2ms;
  for (int change = 0; change < 20; ++change) {
    const auto interface = static_cast<unsigned>(2 + world.draw(2));
    b.set_in_service(interface, !b.plan.interfaces[interface].is_in_service);
    world.run_for(world.draw(20ms));
  }
  notes.pause = back.pause = 200ms;
  world.run_for(6s);
  EXPECT_TRUE(notes.finish(51ms));
  EXPECT_GT(notes.acknowledged, 0);
  EXPECT_GE(inbox.numbers.size(), notes.acknowledged);
  back.expect_all_in(at_a);
  expect_known(a, b);
}

TEST_P(Discovering, AnExposureForOneNidMatchesWhatComesFromAnother) {
  auto [world, a, b] = Strangers(GetParam());
  ASSERT_TRUE(query(a, &lnet::Discovery::discover, b.nid()));
  const Inbox inbox(a, b.nid(0));
  b.cable(0).cut();
  Notes notes(b, a.nid());
  world.run_for(50ms);
  notes.expect_all_in(inbox);
  EXPECT_THAT(inbox.senders, ElementsAre(b.nid(0)));
}

TEST_P(Discovering, ARestartedPeerIsLearntAfreshAndLearnsUs) {
  auto [world, a, b] = Strangers(GetParam(), stranger(1, 3), stranger(2, 3));
  const Inbox first_life(b);
  Notes before(a, b.nid(), 100ms);
  world.run_for(10ms);
  b.stop();
  b.plan.interfaces[2].is_in_service = false;
  b.cable(2).cut();
  b.start();
  const Inbox inbox(b, a.nid());
  world.run_for(50ms);
  EXPECT_TRUE(before.finish());

  Notes after(a, b.nid());
  world.run_for(50ms);
  EXPECT_TRUE(after.finish());
  EXPECT_EQ(after.failed, 0);
  expect_known(a, b);
  expect_known(b, a);
}

TEST(Discovery, AConfiguredPeerNeverChanges) {
  HostPlan plan = stranger(1, 3);
  plan.peers = {stranger(2, 2).nids()};
  auto [world, a, b] = Strangers(0, plan, stranger(2, 3));
  const Inbox inbox(a);
  Notes notes(b, a.nid());
  world.run_for(10ms);
  b.set_in_service(1, false);
  world.run_for(30ms);
  notes.expect_all_in(inbox);
  EXPECT_EQ(query(a, &lnet::Discovery::discover, b.nid()).value().nids, plan.peers[0]);
  expect_known(b, a);
}

TEST(Discovery, ADeadFirstInterfaceIsNotTheFixedSource) {
  auto [world, a, b] = Strangers(2, stranger(1, 2, false), stranger(2, 2, false));
  a.cable(0).cut();
  const Inbox inbox(b);
  Notes notes(a, b.nid());
  notes.pause = 10ms;
  world.run_for(500ms);
  a.cable(0).repair();
  world.run_for(1s);
  notes.expect_all_in(inbox);
  EXPECT_THAT(inbox.senders, ElementsAre(a.nid(1)));
}

TEST(Discovery, APingReportsEveryNidEvenOfTheLargestNode) {
  auto [world, a, b] = Strangers(0, stranger(1, 1), stranger(2, 1));
  std::vector<Nid> nids{b.nid()};
  while (nids.size() < max_nids_per_node) nids.emplace_back(Net{NetType::o2ib}, nids.size());
  b.discovery().set_nids(nids);
  const PeerReport report = query(a, &lnet::Discovery::ping, b.nid()).value();
  EXPECT_EQ(report.primary, b.nid());
  EXPECT_TRUE(report.is_multi_rail);
  EXPECT_EQ(report.nids, nids);
  EXPECT_EQ(query(a, &lnet::Discovery::discover, b.nid()).value().nids, nids);
  EXPECT_THAT(query(a, &lnet::Discovery::ping, Nid::loopback()).value().nids, ElementsAre(a.nid()));
}

TEST(Discovery, APeerMayIntroduceOnlySoManyNids) {
  auto [world, a, b] = Strangers(0, stranger(1, 1), stranger(2, 1));
  ASSERT_TRUE(query(a, &lnet::Discovery::discover, b.nid()));
  const auto list = [own = b.nid()](unsigned round) {
    std::vector<Nid> nids{own};
    while (nids.size() < max_nids_per_node)
      nids.emplace_back(Net{NetType::o2ib}, round << 8 | nids.size());
    return nids;
  };
  for (unsigned round = 1; round <= 8; ++round) {
    b.discovery().set_nids(list(round));
    world.run_for(10ms);
  }
  EXPECT_EQ(view(a, b.nid()).addresses, list(5));
  EXPECT_EQ(a.count("dropped_excess_nids"), 3);

  b.discovery().set_nids(list(2));
  world.run_for(10ms);
  EXPECT_EQ(view(a, b.nid()).addresses, list(2));

  // With another first NID, it looks like a new host at that address.
  std::vector<Nid> disguise = list(9);
  std::ranges::reverse(disguise);
  b.discovery().set_nids(disguise);
  EXPECT_THAT(query(a, &lnet::Discovery::discover, b.nid()).value().nids, ElementsAre(b.nid()));
}

TEST(Discovery, APeerThatPushesAndNeverAcknowledgesHasOneUpdateAndOneSettlementInFlight) {
  HostPlan deaf = stranger(2, 1);
  deaf.discovery.reset();
  auto [world, a, b] = Strangers(0, stranger(1, 1), deaf);
  b.set_lazy(lnet::ping_portal);
  auto current = lnet::PingBuffer{.nids = {b.nid()}, .sequence = 2}.encode();
  auto stale = lnet::PingBuffer{.nids = {b.nid()}, .sequence = 1}.encode();
  lnet::Client client(b.engine(), /*may_use_portal_0=*/true);
  ASSERT_TRUE(client.expose({.portal = lnet::ping_portal,
                             .match_bits = lnet::ping_match_bits,
                             .memory = current,
                             .access = Access::get,
                             .truncate = true}));
  const auto push = [&client, &from = b, to = a.nid()](std::vector<std::byte>& claim) {
    from.wake(0);
    EXPECT_TRUE(client.put({.to = to,
                            .portal = lnet::ping_portal,
                            .match_bits = lnet::ping_match_bits,
                            .data = claim}));
    from.world.run_for(5ms);
  };
  push(current);
  world.run_for(100ms);
  const std::uint64_t pings = a.count("discovery_pings");
  for (int count = 0; count < 50; ++count) {
    push(current);
    push(stale);  // which only a ping can settle
  }
  EXPECT_EQ(a.count("discovery_pings"), pings + 1);
  EXPECT_EQ(a.count("discovery_pushes"), a.count("discovery_pings") + 1);

  // The first try and, since another was wanted meanwhile, three more.
  world.run_for(21s);
  EXPECT_GE(a.count("discovery_pings"), pings + 2);
  EXPECT_EQ(a.count("discovery_pushes"), a.count("discovery_pings") + 4);
}

TEST(Discovery, APingThatCannotBeAnsweredSaysWhy) {
  auto [world, a, b] = Strangers(0);
  b.cable(0).cut();
  EXPECT_THAT(query(a, &lnet::Discovery::ping, b.nid()).error().message, HasSubstr("no answer"));
  EXPECT_THAT(query(a, &lnet::Discovery::discover, Nid(Net{NetType::o2ib}, 1)).error().message,
              HasSubstr("no net in common"));
}

TEST(Discovery, ASettledPeerCostsNothing) {
  auto [world, a, b] = Strangers(0);
  const Inbox inbox(b);
  Notes notes(a, b.nid());
  notes.pause = 50ms;
  world.run_for(100ms);
  const auto chatter = [&host = a] {
    return host.count("discovery_pings") + host.count("discovery_pushes");
  };
  const std::uint64_t settled = chatter();
  world.run_for(10s);
  EXPECT_EQ(chatter(), settled);
  notes.expect_all_in(inbox);
  a.engine().partition.for_each_poller([](const cpt::Poller& poller) {
    EXPECT_EQ(typeid(poller) == typeid(lnet::Discovery), false);
  });
}

}  // namespace
}  // namespace railyard::sim
