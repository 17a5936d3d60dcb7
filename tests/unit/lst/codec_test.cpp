#include "selftest/lst/codec.hpp"

#include <gtest/gtest.h>

#include <fstream>
#include <string>
#include <vector>

namespace railyard::selftest::lst {
namespace {

std::vector<Encoded> recorded_messages() {
  std::vector<Encoded> messages;
  std::ifstream file(RAILYARD_LST_RECORDING);
  for (std::string line; std::getline(file, line);) {
    if (line.starts_with('#')) continue;
    Encoded& message = messages.emplace_back();
    for (std::size_t i = 0; i < message.size(); ++i) {
      message[i] = static_cast<std::byte>(std::stoi(line.substr(2 * i, 2), nullptr, 16));
    }
  }
  return messages;
}

template <class Body>
std::vector<Body> recorded() {
  std::vector<Body> bodies;
  for (const Encoded& bytes : recorded_messages()) {
    if (const auto message = decode<Body>(bytes)) bodies.push_back(message->body);
  }
  return bodies;
}

/// The bytes after a trip through the other byte order, if they are a `Body`.
template <class Body>
void add_round_trip(const Encoded& bytes, std::vector<Encoded>& results) {
  auto message = decode<Body>(bytes);
  if (!message) return;
  Encoded swapped;
  message->order = ByteOrder::big;
  encode(*message, swapped);
  message = decode<Body>(swapped).value();
  EXPECT_EQ(message->order, ByteOrder::big);
  message->order = ByteOrder::little;
  encode(*message, results.emplace_back());
}

template <class... Requests>
std::vector<Encoded> round_trips(const Encoded& bytes) {
  std::vector<Encoded> results;
  (add_round_trip<Requests>(bytes, results), ...);
  (add_round_trip<typename Requests::Reply>(bytes, results), ...);
  return results;
}

TEST(LstCodec, EncodesEveryRecordedMessageBackToItsBytes) {
  const std::vector<Encoded> messages = recorded_messages();
  ASSERT_EQ(messages.size(), 26);
  for (const Encoded& bytes : messages) {
    const auto results = round_trips<Debug, MakeSession, RemoveSession, ControlBatch, AddTest,
                                     Statistics, Brw, Ping>(bytes);
    EXPECT_EQ(results, std::vector{bytes});
  }
}

TEST(LstCodec, ReadsTheRecordedTests) {
  const std::vector<AddTest> tests = recorded<AddTest>();
  ASSERT_EQ(tests.size(), 4);
  EXPECT_EQ(tests[0].test, Service::ping);
  EXPECT_EQ(tests[0].session, recorded<MakeSession>().at(0).session);
  EXPECT_EQ(tests[2].direction, Direction::read);
  EXPECT_EQ(tests[2].check, Check::full);
  EXPECT_EQ(tests[2].length, 65536);

  const Brw last = recorded<Brw>().at(2);
  EXPECT_EQ(last.direction, Direction::write);
  EXPECT_EQ(last.check, Check::simple);
  EXPECT_EQ(last.length, 32768);
  EXPECT_EQ(recorded<PingReply>().at(1).sequence, 1);
}

TEST(LstCodec, ReadsTheRecordedStatistics) {
  const StatisticsReply statistics = recorded<StatisticsReply>().at(0);
  EXPECT_EQ(statistics.counts.running_ms, 3032);
  EXPECT_EQ(statistics.rpcs.received, 11);
  EXPECT_EQ(statistics.rpcs.bytes_fetched, 4096 + 32768);
  EXPECT_EQ(statistics.rpcs.bytes_pushed, 65536);
  EXPECT_EQ(statistics.traffic.sent, 17);
  EXPECT_EQ(statistics.traffic.bytes_sent, 67328);
}

TEST(LstCodec, LaysOutATestInPagesWithoutTheFeature) {
  Encoded bytes;
  const AddTest test{.direction = Direction::write, .check = Check::full, .length = 16};
  encode(Message<AddTest>{.body = test, .features = 0, .order = ByteOrder::big}, bytes);
  const auto word = [&](std::size_t at) { return load<std::uint32_t, ByteOrder::big>(&bytes[at]); };
  EXPECT_EQ(word(0), message_magic);
  EXPECT_EQ(word(82), 2);
  EXPECT_EQ(word(86), 16);
  EXPECT_EQ(word(90), 3);
}

TEST(LstCodec, RefusesAWrongSizeMagicOrType) {
  Encoded bytes;
  encode(Message<Ping>{}, bytes);
  EXPECT_TRUE(decode<Ping>(bytes));
  EXPECT_FALSE(decode<Ping>(Bytes(bytes).first(message_size - 1)));
  EXPECT_FALSE(decode<Ping>({}));
  EXPECT_FALSE(decode<Brw>(bytes));
  bytes[1] ^= std::byte{1};
  EXPECT_FALSE(decode<Ping>(bytes));
}

}  // namespace
}  // namespace railyard::selftest::lst
