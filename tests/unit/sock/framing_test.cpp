// The two framers, and what becomes of each transfer.
#include <deque>
#include <random>

#include "lnet/record.hpp"
#include "pmd/sock/outbound.hpp"
#include "pmd/sock/window.hpp"
#include "unit/sock/frames.hpp"

namespace railyard::sock {
namespace {

using bonding::Outcome;
using lnet::MessageType;
using Cookieset = std::set<std::uint64_t>;

const Nid here = nid("10.0.0.1@tcp");
const Nid there = nid("10.0.0.2@tcp");

Message put_of(std::uint32_t size) {
  Message message{{.portal = 5, .offset = 3, .length = size, .match_bits = size, .header_data = 9}};
  for (std::uint32_t index = 0; index < size; ++index)
    message.payload.push_back(static_cast<std::byte>(index * 31 + size));
  return message;
}

class Receiving : public testing::Test {
 protected:
  Fault take(const FramePrefix& noop) {
    Stream bytes;
    append_frame(bytes, noop);
    return found.feed(inbound, bytes);
  }

  Fault take(FramePrefix prefix, const Message& message, const Nid& destination = here) {
    prefix.type = FramePrefix::message;
    Stream bytes;
    append_frame(bytes, prefix, {destination, there}, message);
    return found.feed(inbound, bytes, 50);
  }

  Inbound inbound{here, there, {}};
  Collector found;
};

TEST_F(Receiving, ANoopAcksOneOrTwoOrARange) {
  EXPECT_EQ(take({.ack = 2}), Fault::none);
  EXPECT_EQ(take({.cookie = 9, .ack = 4}), Fault::none);
  EXPECT_EQ(take({.cookie = 5, .ack = 7}), Fault::none);
  EXPECT_EQ(take({.ack = FramePrefix::keepalive}), Fault::none);
  EXPECT_EQ(take({}), Fault::none);
  EXPECT_EQ(take({.ack = 3}, put_of(0)), Fault::none);
  EXPECT_EQ(found.acks, (Cookieset{2, 3, 4, 5, 6, 7, 9}));
}

TEST_F(Receiving, ACookieThatIsNotOutstandingIsAFault) {
  EXPECT_EQ(take({.ack = 2}), Fault::none);
  EXPECT_EQ(take({.ack = 2}), Fault::cookie);
  EXPECT_EQ(take({.cookie = 3, .ack = ~std::uint64_t{0}}), Fault::cookie);
  EXPECT_EQ(take({.cookie = FramePrefix::keepalive}, put_of(0)), Fault::cookie);
}

TEST_F(Receiving, AStrayMessageIsSkippedAndStillAcked) {
  EXPECT_EQ(take({.cookie = 2}, put_of(20000), nid("10.9.0.1@o2ib")), Fault::none);
  EXPECT_EQ(take({}, put_of(8)), Fault::none);
  EXPECT_EQ(found.strays.size(), 1);
  EXPECT_EQ(found.requests, Cookieset{2});
  EXPECT_TRUE(found.messages == std::vector{put_of(8)});

  found.stray_verdict = Fault::address;
  EXPECT_EQ(take({}, put_of(8), nid("10.0.0.3@tcp")), Fault::address);
}

TEST_F(Receiving, EachBadFieldHasItsFault) {
  EXPECT_EQ(take({.type = 0xc2}), Fault::magic);
  EXPECT_EQ(take({.checksum = 1}), Fault::checksum);
  EXPECT_EQ(take({}, {{.length = (1 << 20) + 1}}), Fault::length);
  EXPECT_EQ(take({}, {{.type = static_cast<MessageType>(4)}}), Fault::length);
}

TEST_F(Receiving, AGetMayNotHaveAPayload) {
  Stream bytes;
  append_frame(bytes, {.type = FramePrefix::message}, {here, there}, {{.type = MessageType::get}});
  store<std::uint32_t>(&bytes[FramePrefix::size + 28], 1);
  EXPECT_EQ(found.feed(inbound, bytes), Fault::length);
}

class Parcel final : public bonding::Transfer {
 public:
  explicit Parcel(std::vector<Message> messages) : messages_(std::move(messages)) {
    for (const Message& message : messages_) {
      std::byte* payload = lnet::write_record(&head_space[head_size], message.header);
      head_size += lnet::record_size(message.header);
      if (lnet::payload_is_inline(message.header)) {
        std::ranges::copy(message.payload, payload);
        continue;
      }
      auto* start = const_cast<std::byte*>(message.payload.data());
      segments_ = {{{start, 100}, {start + 100, message.payload.size() - 100}}};
      body = Region(ConstMemory(std::span<const iovec>(segments_)));
    }
  }

 private:
  void finish(Status /*status*/) override {}

  std::vector<Message> messages_;
  std::array<iovec, 2> segments_{};
};

struct Wire {
  explicit Wire(Dialect dialect = {})
      : outbound(here, there, dialect, ledger), inbound(there, here, dialect) {}

  Parcel& add(std::vector<Message> messages) {
    outbound.add({&parcels.emplace_back(std::move(messages))});
    return parcels.back();
  }

  void write(std::size_t most = 1 << 30) {
    outbound.gather(*batch);
    Stream bytes;
    for (const iovec& part : batch->parts())
      append(bytes, {static_cast<std::byte*>(part.iov_base), part.iov_len});
    bytes.resize(std::min(most, bytes.size()));
    outbound.on_written(bytes.size());
    written += bytes.size();
    EXPECT_EQ(found.feed(inbound, bytes), Fault::none);
  }

  std::vector<Outcome> outcomes() {
    std::vector<Outcome> all;
    while (!ledger.settlements.empty()) all.push_back(ledger.settlements.take_front().outcome);
    return all;
  }

  Ledger ledger;
  Outbound outbound;
  Inbound inbound;
  Collector found;
  std::deque<Parcel> parcels;
  std::unique_ptr<Batch> batch = std::make_unique<Batch>();
  std::size_t written = 0;
};

TEST(Sending, MessagesSurviveAnyCutsInEachVersion) {
  const lnet::Handle handle{1, 2};
  const std::vector<Message> small{
      put_of(0),
      put_of(8),
      {{.type = MessageType::get, .portal = 63, .offset = 1, .length = 1 << 20, .handle = handle}},
      {{.type = MessageType::ack, .length = 4, .match_bits = 6, .handle = handle}},
      {{.type = MessageType::reply, .length = 1, .handle = handle}, Stream(1)}};
  for (const std::uint32_t version : {2, 3, 4}) {
    std::mt19937 random(version);
    Wire wire({version});
    std::vector<Message> sent;
    for (std::uint32_t round = 0; round < 20; ++round) {
      for (const auto& messages : {small, {put_of(1000 + round * round * 50)}}) {
        wire.add(messages);
        sent.insert(sent.end(), messages.begin(), messages.end());
      }
    }
    while (wire.outbound.has_unwritten()) wire.write(random() % 2 == 0 ? random() % 50 : 3000);
    EXPECT_TRUE(wire.found.messages == sent);
    EXPECT_EQ(wire.found.requests, (Cookieset{2, 3}));
  }
}

TEST(Sending, ATransferIsConfirmedByTcpNotByTheWrite) {
  Wire wire;
  wire.add({put_of(8)});
  wire.add({put_of(2000)});
  wire.write();
  wire.outbound.on_unacknowledged(wire.written);
  EXPECT_TRUE(wire.outcomes().empty());
  wire.outbound.on_unacknowledged(1);
  EXPECT_EQ(wire.outcomes(), std::vector{Outcome::confirmed});
  wire.outbound.on_unacknowledged(0);
  EXPECT_EQ(wire.outcomes(), std::vector{Outcome::confirmed});
  EXPECT_TRUE(wire.outbound.is_idle());
}

TEST(Sending, ALargeOneWaitsForItsCookie) {
  Wire wire;
  wire.add({put_of(Outbound::min_acked_payload)});
  wire.write();
  wire.outbound.on_unacknowledged(0);
  EXPECT_TRUE(wire.outcomes().empty());
  EXPECT_FALSE(wire.ledger.cookies.redeem(3));
  EXPECT_TRUE(wire.ledger.cookies.redeem(2));
  EXPECT_FALSE(wire.ledger.cookies.redeem(2));
  wire.outbound.collect();
  EXPECT_EQ(wire.outcomes(), std::vector{Outcome::confirmed});
}

TEST(Sending, AnEarlyAckDoesNotFreeABodyThatIsStillBeingWritten) {
  Wire wire;
  wire.add({put_of(Outbound::min_acked_payload)});
  wire.write(200);
  EXPECT_TRUE(wire.ledger.cookies.redeem(2));
  EXPECT_FALSE(wire.outbound.collect());
  wire.write();
  EXPECT_TRUE(wire.outbound.collect());
}

TEST(Sending, RecallDependsOnHowMuchHasLeft) {
  Wire wire;
  const Parcel& whole = wire.add({put_of(8)});
  const Parcel& partial = wire.add({put_of(2000)});
  const Parcel& untouched = wire.add({put_of(20000)});
  wire.write(500);
  EXPECT_TRUE(wire.outbound.recall(whole));
  EXPECT_FALSE(wire.outbound.recall(partial));
  EXPECT_TRUE(wire.outbound.recall(untouched));
  EXPECT_EQ(wire.outcomes(), (std::vector{Outcome::unknown, Outcome::not_sent}));
  EXPECT_FALSE(wire.ledger.cookies.is_owed(2));

  wire.write();
  wire.outbound.on_unacknowledged(0);
  EXPECT_TRUE(wire.found.messages == (std::vector{put_of(8), put_of(2000)}));
  EXPECT_EQ(wire.outcomes(), std::vector{Outcome::confirmed});
}

TEST(Sending, ClosingSettlesEachTransferOnce) {
  Wire wire;
  for (const std::uint32_t size : {8, 2000, 2000}) wire.add({put_of(size)});
  wire.write(105);
  wire.outbound.abandon();
  EXPECT_EQ(wire.outcomes(), (std::vector{Outcome::unknown, Outcome::not_sent, Outcome::unknown}));
  EXPECT_EQ(wire.outbound.backlog(), 0);
}

TEST(Sending, ANoMatchAnswerStaysOffTheWire) {
  Wire wire;
  wire.add({{{.type = MessageType::ack, .no_match = true, .handle = {1, 2}}}});
  wire.write();
  wire.outbound.collect();
  EXPECT_EQ(wire.written, 0);
  EXPECT_EQ(wire.outcomes(), std::vector{Outcome::confirmed});
}

TEST(Sending, AcksJoinIntoRangesWhereTheVersionHasThem) {
  for (const auto& [version, frames] : {std::pair{2U, 5}, {3U, 3}}) {
    Wire wire({version});
    wire.outbound.add_ack(2);
    wire.write(1);
    for (const std::uint64_t cookie : {3, 4, 5, 7}) wire.outbound.add_ack(cookie);
    wire.write();
    EXPECT_EQ(wire.found.acks, (Cookieset{2, 3, 4, 5, 7}));
    EXPECT_EQ(wire.written, frames * FramePrefix::size);
  }
}

TEST(Window, FollowsTheRateAndTheRoundTrip) {
  using namespace std::chrono_literals;
  Window window;
  Time now{};
  const auto deliver = [&](std::uint64_t bytes_per_ms) {
    for (int ms = 0; ms < 200; ++ms) window.on_confirm(bytes_per_ms, now += 1ms);
    return window.bytes();
  };
  EXPECT_EQ(deliver(4 << 20), 4 << 20);
  EXPECT_EQ(deliver(10000), Window::smallest);
  window.set_round_trip(5ms);
  EXPECT_EQ(deliver(1 << 20), 11 << 20);
}

TEST(CautiousReading, PassesAcksAndAnswersAndStopsInTheFirstRequest) {
  const lnet::Addresses ends{nid("10.0.0.1@tcp"), nid("10.0.0.2@tcp")};
  const Message reply{{.type = lnet::MessageType::reply, .length = 5}, Stream(5)};
  Stream stream;
  append_frame(stream, {.ack = FramePrefix::keepalive});
  append_frame(stream, {.type = FramePrefix::message}, ends, reply);
  append_frame(stream, {.type = FramePrefix::message}, ends, {{.type = lnet::MessageType::get}});

  Inbound reader(ends.destination, ends.source, {});
  Collector found;
  for (Bytes rest = stream; !reader.is_in_request_head();) {
    const std::size_t step = reader.payload_left() + reader.cautious_step();
    ASSERT_LT(step, rest.size());
    ASSERT_EQ(reader.feed(rest.first(step), found), Fault::none);
    rest = rest.subspan(step);
  }
  EXPECT_EQ(found.messages, std::vector{reply});
}

}  // namespace
}  // namespace railyard::sock
