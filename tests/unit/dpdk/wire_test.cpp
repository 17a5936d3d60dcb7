#include <tuple>

#include "unit/dpdk/ends.hpp"

namespace railyard::ethdev {
namespace {

using namespace std::chrono_literals;

constexpr const char* ring = "net_ring0,pair=test";

// On memif or not, and the partitions of each end.
class JoinedEnds : public testing::TestWithParam<std::tuple<bool, unsigned, unsigned>> {
 protected:
  void SetUp() override { connect(a, b); }

  MemifRail rail;
  bool on_memif = std::get<0>(GetParam());
  End a{on_memif ? rail.client() : ring, std::get<1>(GetParam())};
  End b{on_memif ? rail.server() : ring, std::get<2>(GetParam())};
};

TEST_P(JoinedEnds, EachLaneReachesItsPartitionInOrder) {
  for (const auto& [from, to] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    for (const unsigned lane : {0U, 1U, 2U, 3U, 4U, 5U, max_partitions - 1}) {
      Wire& wire = *from->wires[lane % from->wires.size()];
      std::vector<Frame> sent;
      for (unsigned serial = 0; serial < 20; ++serial) {
        sent.push_back(
            make_frame(lane, serial, serial % 2 ? 60 : wire.traits().max_frame - serial));
        ASSERT_TRUE(send(wire, lane, sent.back()));
      }
      settle(a, b);
      std::vector<Frame>& received = to->received[lane % to->wires.size()];
      EXPECT_TRUE(received == sent) << "lane " << lane << " gave " << received.size();
      received.clear();
    }
  }
}

TEST_P(JoinedEnds, AFullPortPushesBackAndLosesNothing) {
  constexpr unsigned lane = 4;
  std::vector<Frame> sent;
  while (send(*a.wires[lane % a.wires.size()], lane, make_frame(lane, sent.size()))) {
    sent.push_back(make_frame(lane, sent.size()));
    ASSERT_LT(sent.size(), 10'000U);
    a.turn();
  }
  EXPECT_GE(sent.size(), b.wires[0]->traits().receive_frames);
  settle(a, b);
  EXPECT_TRUE(b.received[lane % b.wires.size()] == sent);
}

INSTANTIATE_TEST_SUITE_P(Wires, JoinedEnds,
                         testing::Values(std::tuple(false, 1, 1), std::tuple(false, 3, 2),
                                         std::tuple(true, 1, 1), std::tuple(true, 2, 3),
                                         std::tuple(true, 5, 1)));

TEST(Wire, AFrameWithoutALaneStaysWithTheOwnerOfItsQueue) {
  End a(ring);
  End b(ring, 2);
  const Frame foreign(60, std::byte{1});
  ASSERT_TRUE(send(*a.wires[0], 1, foreign));
  settle(a, b);
  EXPECT_THAT(b.received[1], testing::ElementsAre(foreign));
}

TEST(Wire, AFullHandoffIsACountedDrop) {
  End a(ring);
  End b(ring, 3);
  constexpr unsigned lane = 4;  // on the queue of partition 0, for partition 1
  constexpr unsigned frames = 500;
  for (unsigned serial = 0; serial < frames; ++serial) {
    ASSERT_TRUE(send(*a.wires[0], lane, make_frame(lane, serial)));
    a.turn();
    b.turn_one(0);
  }
  settle(a, b);
  EXPECT_EQ(b.received[1].size(), b.wires[1]->traits().receive_frames);
  EXPECT_EQ(b.received[1].size() + b.count("dropped_handoff_full"), frames);
}

TEST(Wire, AQuietQueueIsSeenOnTheFirstTurnAfterASleep) {
  End a(ring);
  End b(ring);
  b.turn(1s);
  ASSERT_TRUE(send(*a.wires[0], 3, make_frame(3, 0)));
  a.turn();
  b.turn(50us);
  EXPECT_EQ(b.received[0].size(), 1U);
}

TEST(Wire, ABacklogThatThePortKeepsRefusingIsDropped) {
  const MemifRail rail;
  End alone(rail.client());
  unsigned accepted = 0;
  while (send(*alone.wires[0], 0, make_frame(0, accepted))) ASSERT_LT(++accepted, 10'000U);
  alone.turn();
  alone.turn(10ms);
  EXPECT_EQ(alone.count("dropped_port_refused"), 0U);
  alone.turn(1s);
  EXPECT_EQ(alone.count("dropped_port_refused"), accepted);
  EXPECT_TRUE(send(*alone.wires[0], 0, make_frame(0, 0)));
}

TEST(Wire, MemifSendsBorrowedMemoryRoundAndRoundItsRing) {
  const MemifRail rail;
  End a(rail.server());
  End b(rail.client());
  connect(a, b);
  for (const auto& [from, to] : {std::pair(&a, &b), std::pair(&b, &a)}) {
    Wire& wire = *from->wires[0];
    for (unsigned serial = 0; serial < 3 * wire.traits().receive_frames; ++serial) {
      const Frame frame = make_frame(0, serial, wire.traits().max_frame - serial % 3);
      ASSERT_TRUE(wire.can_borrow(0, Bytes(frame).subspan(100)));
      ASSERT_TRUE(send(wire, 0, frame, 100));
      from->turn();
      to->turn();
      ASSERT_EQ(to->received[0].size(), 1U);
      ASSERT_TRUE(to->received[0][0] == frame);
      to->received[0].clear();
    }
  }
}

TEST(Wire, NothingIsLentToTheQueueOfAnotherPartition) {
  const MemifRail rail;
  const End end(rail.server(), 3);
  const Frame payload(4096);
  EXPECT_TRUE(end.wires[1]->can_borrow(1, payload));
  EXPECT_FALSE(end.wires[1]->can_borrow(4, payload));
  EXPECT_FALSE(end.wires[1]->can_borrow(1, Bytes(payload).first(8)));
}

TEST(Wire, AFenceDropsBorrowedFramesThatHaveNotLeft) {
  const MemifRail rail;
  End a(rail.server());
  Wire& wire = *a.wires[0];
  const Frame frame = make_frame(0, 1, 4096);
  ASSERT_TRUE(send(wire, 0, frame, 64));
  a.turn();
  EXPECT_TRUE(wire.has_passed(wire.raise_fence()));
  EXPECT_EQ(a.count("dropped_at_fence"), 1U);

  End b(rail.client());
  connect(a, b);  // fails on a second frame
}

}  // namespace
}  // namespace railyard::ethdev
