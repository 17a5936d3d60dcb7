// Fences on a port that, like a NIC, keeps the mbufs that it is given.
#include <rte_eth_ring.h>
#include <rte_malloc.h>

#include "pmd/ethdev/dpdk/eal.hpp"
#include "pmd/ethdev/dpdk/port_wire.hpp"
#include "unit/dpdk/ends.hpp"

namespace railyard::ethdev {
namespace {

using namespace std::chrono_literals;

class LazyDevice final : public Device {
 public:
  ~LazyDevice() override {
    while (free_oldest()) continue;
    rte_ring_free(ring_);
  }

  unsigned held() const { return rte_ring_count(ring_); }

  bool free_oldest() {
    void* frame = nullptr;
    if (rte_ring_dequeue(ring_, &frame) != 0) return false;
    rte_pktmbuf_free(static_cast<rte_mbuf*>(frame));
    return true;
  }

 private:
  Result<> attach(DeviceSpec /*spec*/) override {
    ring_ = rte_ring_create("lazy", 128, SOCKET_ID_ANY, 0);
    adopt(rte_eth_from_ring(ring_));
    profile_ = {
        .depth = 128, .max_frame = 9000, .borrowing = Borrowing::by_dma, .holds_mbufs = true};
    return {};
  }

  std::string_view advice() const override { return ""; }

  rte_ring* ring_ = nullptr;
};

class DmaFence : public testing::Test {
 protected:
  void SetUp() override {
    ASSERT_TRUE(open_port("net_null0"));  // starts EAL
    ASSERT_TRUE(device.open({}, 1));
    exchange.inboxes = std::vector<Exchange::Inbox>(1);
    exchange.inboxes[0].received.resize(1);
    exchange.inboxes[0].to_send.resize(1);
    wire = make_port_wire(device, exchange, *group[0]);
    memory.emplace(std::span(static_cast<std::byte*>(rte_zmalloc(nullptr, 2048, 2048)), 2048),
                   rte_free);
  }

  void lend() { ASSERT_TRUE(send(*wire, 0, *memory, 64)); }

  void turn(Duration step = 0us) {
    group[0]->turn(group[0]->now() + step);
    wire->flush();
  }

  std::vector<std::unique_ptr<cpt::Partition>> group = cpt::Partition::make_group(1);
  LazyDevice device;
  Exchange exchange;
  std::unique_ptr<Wire> wire;
  std::optional<Buffer> memory;
};

TEST_F(DmaFence, OnlyDpdkMemoryIsBorrowed) {
  EXPECT_TRUE(wire->can_borrow(0, *memory));
  EXPECT_FALSE(wire->can_borrow(0, Frame(2048)));
}

TEST_F(DmaFence, EachFenceWaitsForTheFramesBeforeIt) {
  EXPECT_TRUE(wire->has_passed(wire->raise_fence()));
  lend();
  turn();
  const Wire::Fence first = wire->raise_fence();
  lend();
  turn();
  const Wire::Fence second = wire->raise_fence();
  EXPECT_FALSE(wire->has_passed(first));
  device.free_oldest();
  EXPECT_TRUE(wire->has_passed(first));
  EXPECT_FALSE(wire->has_passed(second));
  device.free_oldest();
  EXPECT_TRUE(wire->has_passed(second));
}

TEST_F(DmaFence, ADroppedFrameDoesNotStandInForOneThatThePortHolds) {
  lend();
  turn();
  lend();
  const Wire::Fence fence = wire->raise_fence();
  EXPECT_EQ(count_of(*group[0], "dropped_at_fence"), 1U);
  EXPECT_FALSE(wire->has_passed(fence));
  device.free_oldest();
  EXPECT_TRUE(wire->has_passed(fence));
}

TEST_F(DmaFence, FillersPushTheFrameOutAndThenStop) {
  lend();
  turn();
  const Wire::Fence fence = wire->raise_fence();
  for (int step = 0; step < 20; ++step) {
    turn(1ms);
    while (device.held() > 50) device.free_oldest();
  }
  EXPECT_TRUE(wire->has_passed(fence));
  turn(1s);
  EXPECT_EQ(device.held(), 50U);
  EXPECT_FALSE(exchange.is_stuck);
}

TEST_F(DmaFence, APortThatFreesNothingIsReportedAsStuck) {
  lend();
  turn();
  const Wire::Fence fence = wire->raise_fence();
  turn(10ms);
  EXPECT_FALSE(exchange.is_stuck);
  turn(500ms);
  EXPECT_FALSE(exchange.is_stuck) << "a loop that was paused has not given the port its chance";
  for (int step = 0; step < 200; ++step) turn(1ms);
  EXPECT_TRUE(exchange.is_stuck);
  EXPECT_FALSE(wire->has_passed(fence));

  ASSERT_TRUE(device.restart());
  while (device.free_oldest()) continue;  // as a NIC's driver does when it stops
  EXPECT_TRUE(wire->has_passed(fence));
  turn();  // sends the fillers that the stuck port had refused
  const std::size_t fillers = device.held();
  lend();
  turn();
  EXPECT_EQ(device.held(), fillers + 1);
}

}  // namespace
}  // namespace railyard::ethdev
