#include "selftest/lst/session.hpp"

#include <gtest/gtest.h>

#include "base/nid4.hpp"

namespace railyard::selftest::lst {
namespace {

using std::chrono::seconds;

constexpr SessionId ours{1, 10};
constexpr SessionId theirs{2, 20};

Nid host(std::size_t number) {
  return {Net{}, static_cast<std::uint32_t>(0xc0000000 + number)};
}

class LstSessions : public testing::Test {
 protected:
  LstSessions() { ask(MakeSession{.session = ours, .name = {"ours"}}); }

  template <class Request>
  typename Request::Reply ask(const Request& request) {
    return sessions.answer(Message<Request>{request, features}, now).body;
  }

  static AddTest reads(std::uint32_t destinations = 1, std::uint32_t concurrency = 1) {
    return {.session = ours,
            .batch = 7,
            .test = Service::brw,
            .loops = -1,
            .concurrency = concurrency,
            .is_client = 1,
            .destinations = destinations,
            .direction = Direction::read,
            .check = Check::full,
            .length = 8};
  }

  /// With as much of the list as a console exposes.
  Code add(const AddTest& test, ByteOrder order = ByteOrder::little) {
    const Message<AddTest> request{.body = test, .features = features, .order = order};
    std::vector<std::byte> list(16 * page_size);
    for (std::size_t i = 0; i < test.destinations; ++i) {
      const std::uint64_t nid = to_nid4(host(i));
      store<std::uint64_t>(&list.at(i / 341 * page_size + i % 341 * 12),
                           order == ByteOrder::big ? boost::endian::endian_reverse(nid) : nid);
    }
    return sessions.answer(request, now, Bytes(list).first(sessions.list_size(request)))
        .body.status;
  }

  ControlBatchReply control(BatchAction action, std::uint32_t test = 0, bool force = false) {
    return ask(ControlBatch{
        .session = ours, .batch = 7, .action = action, .test_number = test, .force = force});
  }

  void reopen_with(std::uint32_t new_features) {
    ask(RemoveSession{.session = ours});
    features = new_features;
    ask(MakeSession{.session = ours});
  }

  Time now{seconds(1000)};
  std::uint32_t features = byte_lengths;
  std::vector<std::shared_ptr<lst::Test>> launched;
  Sessions sessions{[this](const auto& test) { launched.push_back(test); }};
};

TEST_F(LstSessions, AnotherConsoleIsTurnedAwayUnlessItForces) {
  const MakeSessionReply refusal = ask(MakeSession{.session = theirs});
  EXPECT_EQ(refusal.status, Code::busy);
  EXPECT_EQ(refusal.session, ours);
  EXPECT_STREQ(refusal.name.data(), "ours");
  EXPECT_EQ(ask(RemoveSession{.session = theirs}).status, Code::busy);
  EXPECT_EQ(ask(Statistics{.session = theirs}).status, Code::no_session);
  EXPECT_EQ(ask(ControlBatch{.session = theirs}).status, Code::no_session);
  EXPECT_EQ(ask(MakeSession{.force = 1}).status, Code::invalid);

  const MakeSessionReply forced = ask(MakeSession{.session = theirs, .force = 1});
  EXPECT_EQ(forced.status, Code::ok);
  EXPECT_EQ(forced.session, theirs);
  EXPECT_EQ(forced.timeout_seconds, 100);
  EXPECT_EQ(add(reads()), Code::not_found);
}

TEST_F(LstSessions, EachMakeNeedsItsRemove) {
  EXPECT_EQ(ask(MakeSession{.session = ours}).status, Code::ok);
  EXPECT_EQ(ask(RemoveSession{.session = ours}).session, ours);
  const RemoveSessionReply last = ask(RemoveSession{.session = ours});
  EXPECT_EQ(last.status, Code::ok);
  EXPECT_EQ(last.session, SessionId{});
  EXPECT_EQ(ask(RemoveSession{.session = ours}).status, Code::no_session);
}

TEST_F(LstSessions, ASilentConsoleLosesItsSessionAndItsTests) {
  add(reads());
  control(BatchAction::run);
  now += seconds(99);
  EXPECT_STREQ(ask(Debug{}).name.data(), "ours");
  EXPECT_EQ(sessions.deadline(), now + seconds(100));
  EXPECT_EQ(launched.at(0)->order, lst::Test::Order::run);

  sessions.expire(now += seconds(100));
  EXPECT_EQ(launched.at(0)->order, lst::Test::Order::abort);
  EXPECT_EQ(ask(Debug{}).status, Code::no_session);
  EXPECT_EQ(sessions.deadline(), Time::max());

  ask(MakeSession{.session = ours});
  EXPECT_EQ(ask(Statistics{.session = ours}).counts.zombies, 1);
  launched.at(0)->active_units = 0;
  EXPECT_EQ(ask(Statistics{.session = ours}).counts.zombies, 0);
}

TEST_F(LstSessions, FeaturesAndVersionMustAgree) {
  const auto unknown =
      sessions.answer(Message<MakeSession>{{.session = theirs, .force = 1}, 3}, now);
  EXPECT_EQ(unknown.body.status, Code::protocol);
  EXPECT_EQ(unknown.features, known_features);
  EXPECT_EQ(sessions.answer(Message<Debug>{.version = 2}, now).body.status, Code::protocol);

  features = 0;
  EXPECT_EQ(ask(Statistics{.session = ours}).status, Code::protocol);
  EXPECT_EQ(ask(Debug{}).status, Code::ok);
  EXPECT_EQ(sessions.answer(Message<MakeSession>{{.session = theirs, .force = 1}, 0}, now).features,
            0);
}

TEST_F(LstSessions, ABatchRunsStopsAndRunsAgain) {
  EXPECT_EQ(control(BatchAction::run).status, Code::not_found);
  AddTest served = reads(0);
  served.is_client = 0;
  ASSERT_EQ(add(served), Code::ok);
  ASSERT_EQ(add(reads(3, 4)), Code::ok);
  control(BatchAction::run);
  control(BatchAction::run);
  ASSERT_EQ(launched.size(), 1);
  EXPECT_EQ(control(BatchAction::query).active, 1);
  EXPECT_EQ(control(BatchAction::query, 1).active, 0);
  EXPECT_EQ(control(BatchAction::query, 2).active, 12);
  EXPECT_EQ(control(BatchAction::query, 3).status, Code::not_found);
  EXPECT_EQ(control(BatchAction{4}).status, Code::invalid);
  EXPECT_EQ(add(reads()), Code::busy);

  control(BatchAction::stop);
  EXPECT_EQ(launched[0]->order, lst::Test::Order::finish);
  control(BatchAction::stop, 0, true);
  control(BatchAction::stop);
  EXPECT_EQ(launched[0]->order, lst::Test::Order::abort);
  launched[0]->active_units = 0;
  EXPECT_EQ(control(BatchAction::query).active, 0);
  control(BatchAction::run);
  EXPECT_EQ(launched.size(), 2);
  EXPECT_EQ(launched[0]->order, lst::Test::Order::run);
}

TEST_F(LstSessions, StatisticsAreThoseOfTheSession) {
  AddTest pings = reads();
  pings.test = Service::ping;
  add(reads());
  add(pings);
  control(BatchAction::run);
  launched.at(0)->errors = 3;
  launched.at(1)->errors = 5;
  now += seconds(2);
  const SessionCounts counts = ask(Statistics{.session = ours}).counts;
  EXPECT_EQ(counts.running_ms, 2000);
  EXPECT_EQ(counts.active_batches, 1);
  EXPECT_EQ(counts.brw_errors, 3);
  EXPECT_EQ(counts.ping_errors, 5);
}

TEST_F(LstSessions, ReadsLongListsOfDestinationsInEitherOrder) {
  ASSERT_EQ(add(reads(682), ByteOrder::big), Code::ok);
  EXPECT_EQ(add(reads(683)), Code::invalid) << "the console cuts off the last NID";
  control(BatchAction::run);
  EXPECT_EQ(launched.at(0)->plan.destinations.at(681), host(681));

  reopen_with(0);
  ASSERT_EQ(add(reads(1000)), Code::ok);
  control(BatchAction::run);
  EXPECT_EQ(launched.at(1)->plan.destinations.at(999), host(999));
  EXPECT_EQ(launched.at(1)->plan.length, 8 * page_size);
}

TEST_F(LstSessions, RefusesTestsThatMakeNoSense) {
  const std::vector<void (*)(AddTest&)> faults = {
      [](AddTest& test) { test.loops = 0; },
      [](AddTest& test) { test.concurrency = 0; },
      [](AddTest& test) { test.concurrency = max_concurrency + 1; },
      [](AddTest& test) { test.destinations = 0; },
      [](AddTest& test) { test.destinations = max_destinations + 1; },
      [](AddTest& test) { test.test = Service::batch; },
      [](AddTest& test) { test.direction = Direction{3}; },
      [](AddTest& test) { test.check = Check{4}; },
      [](AddTest& test) { test.length = 0; },
      [](AddTest& test) { test.length = 12; },
      [](AddTest& test) { test.length = max_message_size + 8; }};
  for (std::size_t i = 0; i < faults.size(); ++i) {
    AddTest test = reads();
    faults[i](test);
    EXPECT_EQ(add(test), Code::invalid) << i;
  }
  reopen_with(0);
  AddTest wrapping = reads();
  wrapping.length = (1 << 20) + 1;
  EXPECT_EQ(add(wrapping), Code::invalid);
}

TEST_F(LstSessions, LimitsMemoryUnitsAndTests) {
  AddTest large = reads(1, 1024);
  large.length = max_message_size;
  ASSERT_EQ(add(large), Code::ok);
  EXPECT_EQ(add(reads()), Code::no_memory);

  control(BatchAction::run);
  reopen_with(byte_lengths);
  EXPECT_EQ(add(reads()), Code::no_memory) << "the old test has yet to stop";
  launched.at(0)->active_units = 0;
  ASSERT_EQ(add(reads(64, 1024)), Code::ok);
  EXPECT_EQ(add(reads()), Code::no_memory);

  reopen_with(byte_lengths);
  for (std::size_t i = 0; i < max_tests; ++i) ASSERT_EQ(add(reads()), Code::ok);
  EXPECT_EQ(add(reads()), Code::no_memory);
}

}  // namespace
}  // namespace railyard::selftest::lst
