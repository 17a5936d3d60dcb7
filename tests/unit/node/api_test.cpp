// The public API as an application uses it: two real nodes in this process, joined by net_ring.
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <filesystem>
#include <future>
#include <numeric>
#include <thread>
#include <vector>

#include "railyard/railyard.hpp"

namespace railyard {
namespace {

using namespace std::chrono_literals;

constexpr std::uint32_t portal = 9;
constexpr Duration patience = 30s;

std::unique_ptr<Node> start_node(int host) {
  const auto control =
      std::filesystem::temp_directory_path() / fmt::format("railyard-api-{}-{}", getpid(), host);
  auto node = Config::parse(fmt::format(R"(
    [node]
    control = "{}"
    [[net]]
    name = "tcp"
    driver = "dpdk"
    interfaces = [{{ device = "net_ring0,pair=api", address = "10.0.0.{}/24" }}])",
                                        control.string(), host))
                  .and_then(Node::start);
  if (!node) throw std::runtime_error(node.error().message);
  return std::move(*node);
}

std::vector<Event> collect(ThreadEndpoint& endpoint, std::size_t count) {
  std::vector<Event> events;
  while (events.size() < count) {
    const std::span<const Event> more = endpoint.wait(patience);
    if (more.empty()) throw std::runtime_error("no event came");
    events.insert(events.end(), more.begin(), more.end());
  }
  return events;
}

class Api : public testing::Test {
 protected:
  std::unique_ptr<Node> near = start_node(1);
  std::unique_ptr<Node> far = start_node(2);
  Nid peer = far->nids().front();
  std::unique_ptr<ThreadEndpoint> client = near->open();
  std::unique_ptr<ThreadEndpoint> server = far->open();
};

TEST_F(Api, AThreadPutsAndGetsTheLargestMessage) {
  std::vector<std::uint32_t> numbers(max_message_size / sizeof(std::uint32_t));
  std::iota(numbers.begin(), numbers.end(), 0);
  const Buffer shared = far->allocate(max_message_size);
  const auto id = server->expose(
      {.portal = portal, .memory = shared, .access = Access::put_and_get, .uses = 2});
  ASSERT_TRUE(id);

  ASSERT_TRUE(client->put({.to = peer, .portal = portal, .data = numbers, .ack = true}));
  EXPECT_EQ(collect(*client, 1)[0].status, Status::ok);
  std::vector<std::uint32_t> copy(numbers.size());
  ASSERT_TRUE(client->get({.from = peer, .portal = portal, .into = copy}));
  EXPECT_EQ(collect(*client, 1)[0].length, max_message_size);
  EXPECT_TRUE(copy == numbers);
  EXPECT_TRUE(collect(*server, 2)[1].unlinked);
}

TEST_F(Api, ManyThreadsSendBatchesAndEachMessageArrivesOnce) {
  constexpr std::size_t per_thread = 100'000;
  constexpr std::size_t thread_count = 3;
  ASSERT_TRUE(server->expose({.portal = portal}));
  const auto send = [&](std::uint64_t first) {
    const auto endpoint = near->open();
    std::vector<Put> puts(per_thread, {.to = peer, .portal = portal});
    for (Put& put : puts) put.header_data = first++;
    std::span<const Put> unsent = puts;
    for (std::size_t done = 0; done < per_thread;) {
      unsent = unsent.subspan(endpoint->put(unsent));
      const std::vector<Event> events = collect(*endpoint, 1);
      ASSERT_EQ(std::ranges::count(events, Status::ok, &Event::status), events.size());
      done += events.size();
    }
  };
  std::vector<std::jthread> threads;
  for (std::size_t i = 0; i < thread_count; ++i) threads.emplace_back(send, i * per_thread);

  std::this_thread::sleep_for(100ms);  // so that the senders are pushed back
  std::vector<int> seen(thread_count * per_thread);
  for (const Event& event : collect(*server, seen.size())) ++seen.at(event.header_data);
  EXPECT_EQ(std::ranges::count(seen, 1), seen.size());
}

TEST_F(Api, BadRequestsAreRefusedByName) {
  EXPECT_EQ(server->expose({.portal = 64}).error().message, "portal 64 is not from 1 to 63");
  EXPECT_FALSE(server->expose({.portal = 0}));
  EXPECT_FALSE(server->expose({.portal = portal, .uses = 0}));
  const std::vector<iovec> segments(max_segments + 1);
  EXPECT_FALSE(server->expose({.portal = portal, .memory = Memory(segments)}));
  EXPECT_TRUE(server->expose(
      {.portal = portal, .memory = Memory(std::span(segments).first(max_segments))}));
  EXPECT_FALSE(far->set_lazy(64, true));

  ASSERT_TRUE(client->put({.to = peer, .portal = portal, .tag = 3, .timeout = max_timeout + 1ns}));
  const Event event = collect(*client, 1)[0];
  EXPECT_EQ(std::pair(event.status, event.tag), std::pair(Status::invalid, std::uint64_t{3}));
  EXPECT_TRUE(client->wait(1ms).empty());
}

TEST_F(Api, AnEndpointClosesWithMessagesUnderWay) {
  ASSERT_TRUE(far->silence(peer, true));
  std::vector<std::byte> data(max_message_size);
  ASSERT_TRUE(client->put({.to = peer, .portal = portal, .data = data, .timeout = max_timeout}));
  ASSERT_TRUE(client->get({.from = peer, .portal = portal, .into = data, .timeout = max_timeout}));
  client.reset();
  EXPECT_EQ(near->counters().at("operations_failed"), 2);
}

TEST_F(Api, ATaskIsWokenOnTimeAndDestroyedWhenDone) {
  struct Sleeper final : Task {
    ~Sleeper() override { slept.set_value(ended - started); }

    State run(LoopEndpoint& endpoint) override {
      ended = endpoint.now();
      if (started == Time{}) endpoint.wake_at((started = ended) + 5ms);
      return ended >= started + 5ms ? State::done : State::idle;
    }

    Time started{};
    Time ended{};
    std::promise<Duration> slept;
  };
  auto task = std::make_unique<Sleeper>();
  auto slept = task->slept.get_future();
  near->spawn(std::move(task));
  ASSERT_EQ(slept.wait_for(patience), std::future_status::ready);
  EXPECT_GE(slept.get(), 5ms);
}

}  // namespace
}  // namespace railyard
