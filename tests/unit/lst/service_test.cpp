// A real node with no nets. The test is its console, and it is its own client and server.
#include <gmock/gmock.h>
#include <gtest/gtest.h>
#include <sched.h>
#include <unistd.h>

#include <thread>

#include "base/nid4.hpp"
#include "selftest/lst/bulk.hpp"
#include "selftest/lst/console.hpp"
#include "selftest/stock_bench.hpp"

namespace railyard::selftest::lst {
namespace {

constexpr Duration patience = std::chrono::seconds(30);  // Only a test that fails waits this long.
constexpr SessionId session_id{1, 2};

std::unique_ptr<Node> start_node(bool selftest) {
  Config config{.control = testing::TempDir() + "lst-" + std::to_string(getpid()),
                .selftest = selftest};
  cpu_set_t allowed;
  sched_getaffinity(0, sizeof allowed, &allowed);
  for (unsigned core = 0; core < CPU_SETSIZE && config.cores.size() < 2; ++core) {
    if (CPU_ISSET(core, &allowed)) config.cores.push_back(core);
  }
  auto node = Node::start(config);
  if (!node) throw std::runtime_error(node.error().message);
  return *std::move(node);
}

class LstService : public testing::Test {
 protected:
  template <class Request>
  typename Request::Reply call(const Request& request, MutableBytes bulk = {}) {
    const Message<Request> message{.body = request, .features = features, .order = order};
    return console.call(message, {patience}, bulk).value();
  }

  void add_client(AddTest test, const Nid& to = Nid::loopback()) {
    std::vector<std::byte> list(page_size);
    store<std::uint64_t>(list.data(), to_nid4(to));
    test.session = session_id;
    test.is_client = 1;
    test.destinations = 1;
    if (call(Debug{}).status != Code::ok) call(MakeSession{.session = session_id});
    ASSERT_EQ(call(test, list).status, Code::ok);
  }

  std::uint32_t control(BatchAction action, bool force = false) {
    return call(ControlBatch{.session = session_id, .action = action, .force = force}).active;
  }

  StatisticsReply wait_for_the_end() {
    const Time deadline = std::chrono::steady_clock::now() + patience;
    while (control(BatchAction::query) != 0 && std::chrono::steady_clock::now() < deadline) {
      std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    const StatisticsReply statistics = call(Statistics{.session = session_id});
    EXPECT_EQ(statistics.counts.active_batches, 0);
    return statistics;
  }

  Code write(std::vector<std::uint64_t> words, Check check) {
    const MutableBytes data = std::as_writable_bytes(std::span(words));
    const auto length = static_cast<std::uint32_t>(data.size());
    return call(Brw{.direction = Direction::write, .length = length, .check = check}, data).status;
  }

  Result<std::vector<Outcome>> bench(BenchTest test, std::size_t size) {
    const BenchOptions options{.to = Nid::loopback(), .seconds = 0.01};
    return run_stock_clients(*node, options, {test, true, size, 4}, {});
  }

  std::unique_ptr<Node> node = start_node(true);
  Console console{*node, Nid::loopback()};
  std::uint32_t features = byte_lengths;
  ByteOrder order = ByteOrder::little;
};

AddTest brw(Direction direction, Check check, std::uint32_t length, std::int32_t loops,
            std::uint32_t concurrency) {
  return {.test = Service::brw,
          .loops = loops,
          .concurrency = concurrency,
          .direction = direction,
          .check = check,
          .length = length};
}

TEST_F(LstService, RunsEveryKindOfTestForItsLoops) {
  add_client({.test = Service::ping, .loops = 3000, .concurrency = 3});
  for (const Check check : {Check::none, Check::simple, Check::full}) {
    add_client(brw(Direction::read, check, 10000, 10, 3));
    add_client(brw(Direction::write, check, 1 << 20, 2, 5));
  }
  control(BatchAction::run);
  const StatisticsReply statistics = wait_for_the_end();
  EXPECT_EQ(statistics.counts.brw_errors + statistics.counts.ping_errors, 0);
  EXPECT_EQ(statistics.rpcs.errors + statistics.rpcs.dropped + statistics.rpcs.expired, 0);
  EXPECT_EQ(statistics.rpcs.sent, 9000 + 3 * (30 + 10));
  EXPECT_EQ(statistics.rpcs.bytes_pushed, 3 * 30 * 10000);
  EXPECT_EQ(statistics.rpcs.bytes_fetched, (3 * 10 << 20) + 7 * 12) << "with the seven lists";
  EXPECT_GT(statistics.traffic.bytes_sent, 3 * 10 << 20);
}

TEST_F(LstService, CountsInPagesWithoutTheFeature) {
  features = 0;
  add_client(brw(Direction::read, Check::full, 3, 5, 1));
  control(BatchAction::run);
  EXPECT_EQ(wait_for_the_end().rpcs.bytes_pushed, 5 * 3 * page_size);
  EXPECT_EQ(write({pattern_word}, Check::none), Code::invalid);
}

TEST_F(LstService, MoreRequestsThanTheServerHoldsWaitTheirTurn) {
  for (int i = 0; i < 40; ++i) add_client(brw(Direction::write, Check::simple, 8, 2, 1024));
  add_client(brw(Direction::write, Check::simple, 1 << 20, 1, 600));
  control(BatchAction::run);
  const StatisticsReply statistics = wait_for_the_end();
  EXPECT_EQ(statistics.rpcs.sent, 40 * 2048 + 600);
  EXPECT_EQ(statistics.counts.brw_errors, 0);
}

TEST_F(LstService, StopsAnEndlessTestWithOrWithoutForce) {
  add_client(brw(Direction::read, Check::full, 4096, -1, 8));
  for (const bool force : {false, true}) {
    control(BatchAction::run);
    EXPECT_EQ(control(BatchAction::query), 1);
    control(BatchAction::stop, force);
    EXPECT_EQ(wait_for_the_end().counts.brw_errors, 0);
  }
}

TEST_F(LstService, CountsFailuresAndStopsOnThemIfAsked) {
  const Nid on_no_net(Net{}, 0xc0000201);
  add_client({.test = Service::ping, .loops = 4, .concurrency = 2}, on_no_net);
  add_client({.test = Service::ping, .loops = -1, .concurrency = 3, .stop_on_error = 1}, on_no_net);
  control(BatchAction::run);
  const StatisticsReply statistics = wait_for_the_end();
  EXPECT_EQ(statistics.counts.ping_errors, 4 * 2 + 3);
  EXPECT_EQ(statistics.rpcs.errors, 4 * 2 + 3);
}

TEST_F(LstService, ChecksWritesInTheClientsByteOrder) {
  const std::uint64_t little = boost::endian::native_to_little(pattern_word);
  const std::uint64_t big = boost::endian::native_to_big(pattern_word);
  EXPECT_EQ(write({little, little, little}, Check::full), Code::ok);
  EXPECT_EQ(write({little, 0, little}, Check::full), Code::bad_data);
  EXPECT_EQ(write({little, 0, little}, Check::simple), Code::ok);
  EXPECT_EQ(write({0}, Check::none), Code::ok);
  order = ByteOrder::big;
  EXPECT_EQ(write({big, big}, Check::full), Code::ok);
  EXPECT_EQ(write({little, little}, Check::full), Code::bad_data);
  EXPECT_EQ(call(Ping{.sequence = 77}).sequence, 77);
}

TEST_F(LstService, RefusesOrDropsBadRequests) {
  EXPECT_EQ(call(Brw{.direction = Direction::read, .length = 12, .check = Check::none}).status,
            Code::invalid);
  features = 3;
  EXPECT_EQ(call(Ping{}).status, Code::protocol);
  features = byte_lengths;

  const auto endpoint = node->open();
  const std::string noise(100, 'x');
  ASSERT_TRUE(endpoint->put(
      {.to = Nid::loopback(), .portal = framework_portal, .data = noise, .ack = true}));
  ASSERT_EQ(endpoint->wait(patience).size(), 1);
  call(MakeSession{.session = session_id});
  EXPECT_EQ(call(Statistics{.session = session_id}).rpcs.dropped, 1);
}

TEST_F(LstService, ServesTheBenchForStockNodesAndIsLeftFree) {
  for (const BenchTest test : {BenchTest::put, BenchTest::get, BenchTest::latency}) {
    const std::vector<Outcome> outcomes = bench(test, 64).value();
    const Outcome& outcome = outcomes.front();
    EXPECT_GT(outcome.deliveries.delivered, 0);
    EXPECT_EQ(outcome.deliveries.delivered, outcome.tally.sent);
    EXPECT_EQ(outcome.deliveries.corrupt, 0);
    EXPECT_FALSE(outcome.peer_lost);
    EXPECT_EQ(call(Debug{}).status, Code::no_session);
  }
}

TEST_F(LstService, TheBenchForStockNodesSaysWhatItCannotDo) {
  const auto refusal = [&](BenchTest test, std::size_t size) {
    const auto outcomes = bench(test, size);
    return outcomes ? "" : outcomes.error().message;
  };
  EXPECT_THAT(refusal(BenchTest::put, 12), testing::HasSubstr("multiple of 8"));
  EXPECT_THAT(refusal(BenchTest::get, 0), testing::HasSubstr("not 0"));
  EXPECT_THAT(refusal(BenchTest::latency, 4096), testing::HasSubstr("160 bytes"));
  call(MakeSession{.session = session_id, .name = {"a\nb"}});
  EXPECT_THAT(refusal(BenchTest::put, 8), testing::HasSubstr("lst session \"a?b\""));
}

TEST(LstProbe, KnowsRailyardWhetherItServesOrNot) {
  for (const bool selftest : {true, false}) {
    EXPECT_FALSE(is_stock(*start_node(selftest), Nid::loopback(), {}).value());
  }
}

}  // namespace
}  // namespace railyard::selftest::lst
