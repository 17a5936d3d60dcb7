// Frames that no working peer sends. Each is counted under its own name, and changes nothing.
#include <gtest/gtest.h>

#include "pmd/ethdev/frame.hpp"
#include "sim/ethernet.hpp"
#include "sim/traffic.hpp"

namespace railyard::sim {
namespace {

using ethdev::FrameType;

class BadFrames : public testing::Test, public Pair {
 protected:
  Frame frame_of(FrameType type, const ethdev::Greeting& greeting) const {
    Frame frame(ethdev::frame_overhead + ethdev::Greeting::size);
    ethdev::Envelope({{}, stranger.address32()}, {{}, b.nid().address32()}, 0)
        .write(frame.data(), frame.size(), true);
    ethdev::FrameHeader{.type = type}.write(&frame[ethdev::envelope_size]);
    greeting.write(&frame[ethdev::frame_overhead]);
    const Bytes covered =
        Bytes(frame).subspan(ethdev::envelope_size + ethdev::FrameHeader::checksum_size);
    store<std::uint32_t>(&frame[ethdev::envelope_size], ethdev::crc32c(covered));
    return frame;
  }

  void expect_dropped(const Frame& frame, std::string_view counter) {
    const std::uint64_t before = b.count(counter);
    inject(b.jack(), frame);
    world.run_for(1ms);
    EXPECT_EQ(b.count(counter), before + 1) << counter;
    EXPECT_EQ(b.engine().peers.find(stranger), nullptr);
  }

  Nid stranger{Net{}, b.nid().address32() + 7};
  ethdev::Greeting honest{.from = stranger, .to = b.nid(), .max_frame = 1514, .nonce = 5};
  Frame hello = frame_of(FrameType::hello, honest);
};

TEST(Crc32c, MatchesTheStandardCheckValue) {
  const Bytes digits = std::as_bytes(std::span(std::string_view("123456789")));
  EXPECT_EQ(ethdev::crc32c(digits.first(4), digits.subspan(4)), 0xe3069283);
}

TEST_F(BadFrames, AHelloIsAnsweredButLeavesNoState) {
  inject(b.jack(), hello);
  world.run_for(1ms);
  EXPECT_EQ(b.count("frames_sent"), 1);
  EXPECT_EQ(b.engine().peers.find(stranger), nullptr);
}

TEST_F(BadFrames, FromAnUnprivilegedPort) {
  store<std::uint16_t, ByteOrder::big>(&hello[ethdev::envelope_size - ethdev::udp_header_size],
                                       1024);
  expect_dropped(hello, "dropped_unprivileged_port");
}

TEST_F(BadFrames, FromAnAddressThatIsNotTheNids) {
  honest.from = a.nid();
  expect_dropped(frame_of(FrameType::hello, honest), "dropped_wrong_address");
}

TEST_F(BadFrames, WithoutProofOfTheAddress) {
  expect_dropped(frame_of(FrameType::join, honest), "dropped_stale_frame");
  expect_dropped(frame_of(FrameType::data, honest), "dropped_stale_frame");
}

TEST_F(BadFrames, ForeignOrOfAnotherVersion) {
  expect_dropped(Frame(60), "dropped_foreign_frame");
  expect_dropped(frame_of(FrameType{0x20}, honest), "dropped_malformed_frame");
  honest.to = a.nid();
  expect_dropped(frame_of(FrameType::hello, honest), "dropped_foreign_frame");
}

TEST_F(BadFrames, CutShortAnywhere) {
  for (std::size_t size = 0; size < hello.size(); ++size) {
    expect_dropped(Frame(hello.data(), hello.data() + size), size < ethdev::envelope_size
                                                                 ? "dropped_foreign_frame"
                                                                 : "dropped_malformed_frame");
  }
}

TEST_F(BadFrames, DamagedAnywhereInThePayload) {
  for (std::size_t at = ethdev::envelope_size; at < hello.size(); ++at) {
    Frame damaged = hello;
    damaged[at] ^= std::byte{4};
    expect_dropped(damaged, "dropped_bad_checksum");
  }
}

// A connected peer's records get past the transport's checks, so the engine has its own.
TEST_F(BadFrames, RandomRecordsAreCountedAndLeakNothing) {
  Flood flood(a, b, 8, 1);
  flood.stop();
  world.run_for(1ms);
  bonding::Rail& rail = *b.engine().peers.find(a.nid())->lanes[0]->rails()[0];
  for (int round = 0; round < 5000; ++round) {
    const Bytes source = noise().subspan(world.draw(max_message_size), 1 + world.draw(100));
    Frame head(source.begin(), source.end());
    head[0] &= std::byte{0x1f};
    if (head.size() > 3) store<std::uint16_t>(&head[2], static_cast<std::uint16_t>(world.draw(3)));
    b.engine().receiver.deliver(rail, head, noise().first(world.draw(2) * 2000));
  }
  world.run_for(1s);
  EXPECT_GT(b.count("dropped_malformed_message"), 1000);
  EXPECT_GT(b.count("dropped_no_match"), 0);
  EXPECT_EQ(flood.delivered, 1);
  EXPECT_TRUE(b.is_quiet());
}

}  // namespace
}  // namespace railyard::sim
