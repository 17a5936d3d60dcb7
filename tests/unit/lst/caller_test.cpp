// The test plays the node and the server, and sets the clock.
#include "selftest/lst/caller.hpp"

#include <gtest/gtest.h>

#include <cstdlib>
#include <map>
#include <utility>

namespace railyard::selftest::lst {
namespace {

class ScriptedEndpoint final : public LoopEndpoint {
 public:
  Result<ExposureId> expose(const Exposure& exposure) override {
    exposures[exposure.match_bits] = exposure;
    return ExposureId{exposure.match_bits};
  }

  void withdraw(ExposureId id) override {
    const auto found = exposures.extract(static_cast<std::uint64_t>(id));
    if (found) events_.push_back({.kind = EventKind::unlinked, .tag = found.mapped().tag});
  }

  std::size_t put(std::span<const Put> batch) override {
    for (const Put& put : batch) {
      request = decode<Brw>({put.data.data(), put.data.size()}).value().body;
      events_.push_back({.kind = EventKind::put_done, .tag = put.tag});
    }
    return batch.size();
  }

  std::size_t get(std::span<const Get> /*batch*/) override { return 0; }
  std::span<const Event> poll() override { return polled_ = std::exchange(events_, {}); }
  Time now() const override { return time; }
  void wake_at(Time /*time*/) override {}

  void deliver(std::uint64_t id, Bytes bytes) {
    const Exposure exposure = exposures.at(id);
    exposures.erase(id);
    std::ranges::copy(bytes, const_cast<std::byte*>(exposure.memory.data()));
    const auto length = static_cast<std::uint32_t>(bytes.size());
    events_.push_back({.kind = EventKind::written, .tag = exposure.tag, .length = length});
  }

  Time time{};
  Brw request;
  std::map<std::uint64_t, Exposure> exposures;

 private:
  std::vector<Event> events_;
  std::vector<Event> polled_;
};

Buffer plain_buffer() {
  return {{static_cast<std::byte*>(std::calloc(max_message_size, 1)), max_message_size}, std::free};
}

/// One checked read of two words is in flight.
class LstCaller : public testing::Test {
 protected:
  LstCaller() {
    test->arm();
    caller.start(test, 0, 1);
    turn();
  }

  void turn(Duration after = {}) {
    endpoint.time += after;
    while (caller.run(endpoint, endpoint.poll())) {
    }
  }

  void reply(Code status, ByteOrder order = ByteOrder::little) {
    Encoded bytes;
    encode(Message<BrwReply>{.body = {status}, .order = order}, bytes);
    endpoint.deliver(endpoint.request.reply_id, bytes);
    turn();
  }

  void push(const std::vector<std::uint64_t>& words) {
    endpoint.deliver(endpoint.request.bulk_id, std::as_bytes(std::span(words)));
    turn();
  }

  const std::uint64_t good = boost::endian::native_to_little(pattern_word);
  std::shared_ptr<lst::Test> test =
      std::make_shared<lst::Test>(TestPlan{.service = Service::brw,
                                           .direction = Direction::read,
                                           .check = Check::full,
                                           .length = 16,
                                           .destinations = {Nid::loopback()}});
  std::vector<Completion> completions;
  Meter meter;
  BulkMemory memory{plain_buffer(), plain_buffer()};
  ScriptedEndpoint endpoint;
  Caller caller{memory, meter, [this](const Completion& rpc) { completions.push_back(rpc); }};
};

TEST_F(LstCaller, WaitsForBulkThatTheReplyOvertookAndReadsItInTheServersOrder) {
  reply(Code::ok, ByteOrder::big);
  EXPECT_TRUE(completions.empty());
  push({good, boost::endian::native_to_big(pattern_word)});
  EXPECT_EQ(test->errors, 1);

  reply(Code::ok, ByteOrder::big);
  push(std::vector(2, boost::endian::native_to_big(pattern_word)));
  EXPECT_EQ(completions.size(), 2);
  EXPECT_EQ(test->errors, 1);
}

TEST_F(LstCaller, ShortDataIsCorruptEvenAfterGoodData) {
  push({good, good});
  reply(Code::ok);
  push({good});
  reply(Code::ok);
  EXPECT_FALSE(completions.at(0).is_corrupt);
  EXPECT_TRUE(completions.at(1).is_corrupt);
}

TEST_F(LstCaller, ARefusalEndsTheWaitForBulk) {
  reply(Code::invalid);
  EXPECT_EQ(completions.at(0).status, Status::invalid);
  EXPECT_EQ(test->errors, 1);
}

TEST_F(LstCaller, AnUnansweredRpcExpiresAndTheNextHasNewIds) {
  const Brw first = endpoint.request;
  turn(rpc_timeout - Caller::sweep_interval);
  EXPECT_TRUE(completions.empty());
  turn(Caller::sweep_interval);
  EXPECT_EQ(completions.at(0).status, Status::timed_out);
  EXPECT_EQ(meter.rpcs_expired.value(), 1);
  EXPECT_EQ(test->errors, 1);
  EXPECT_FALSE(endpoint.exposures.contains(first.reply_id));
  EXPECT_FALSE(endpoint.exposures.contains(first.bulk_id));
  EXPECT_EQ(endpoint.exposures.size(), 2);
}

TEST_F(LstCaller, OnlyAForcedStopGivesUpAnRpcAndThatIsNoError) {
  test->order = lst::Test::Order::finish;
  turn(Caller::sweep_interval);
  EXPECT_TRUE(test->is_active());
  test->order = lst::Test::Order::abort;
  turn(Caller::sweep_interval);
  EXPECT_FALSE(test->is_active());
  EXPECT_EQ(test->errors, 0);
  EXPECT_TRUE(endpoint.exposures.empty());
}

}  // namespace
}  // namespace railyard::selftest::lst
