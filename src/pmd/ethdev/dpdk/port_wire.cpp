#include "pmd/ethdev/dpdk/port_wire.hpp"

#include <rte_ethdev.h>

#include <algorithm>
#include <array>
#include <span>

#include "pmd/ethdev/dpdk/tx_queue.hpp"

namespace railyard::ethdev {
namespace {

using namespace std::chrono_literals;

constexpr unsigned longest_burst = 32;
constexpr std::size_t burst_bytes = 72 << 10;  // frames that a driver copies should stay in L2
constexpr std::size_t least_borrowed = 1024;   // below this, a copy is cheaper than a second mbuf

// A queue without traffic is looked at less often, so that it does not slow down a busy one. Any
// sleep of the loop is longer than the interval.
constexpr Duration quiet_after = 1ms;
constexpr Duration quiet_interval = 3us;

constexpr Duration chore_interval = 250us;
constexpr Duration stuck_after = 200ms;
constexpr unsigned reclaims_until_stuck = 128;  // so that a loop that was paused blames nobody

Bytes bytes_of(const rte_mbuf& frame) {
  return {rte_pktmbuf_mtod(&frame, const std::byte*), frame.data_len};
}

bool is_dma_memory(Bytes bytes) {
  const rte_memseg_list* list = rte_mem_virt2memseg_list(bytes.data());
  if (list == nullptr || list->external != 0) return false;
  const std::size_t offset = reinterpret_cast<std::uintptr_t>(bytes.data()) % list->page_sz;
  return rte_eal_iova_mode() == RTE_IOVA_VA || offset + bytes.size() <= list->page_sz;
}

void offload_ip_checksum(rte_mbuf& frame) {
  auto* bytes = rte_pktmbuf_mtod(&frame, std::byte*);
  if (load<std::uint16_t, ByteOrder::big>(bytes + 12) != RTE_ETHER_TYPE_IPV4) return;
  store<std::uint16_t>(bytes + ethernet_header_size + offsetof(rte_ipv4_hdr, hdr_checksum), 0);
  frame.ol_flags |= RTE_MBUF_F_TX_IPV4 | RTE_MBUF_F_TX_IP_CKSUM;
  frame.l2_len = ethernet_header_size;
  frame.l3_len = ip_header_size;
}

class PortWire final : public Wire {
 public:
  PortWire(Device& device, Exchange& exchange, cpt::Partition& partition);

  const WireTraits& traits() const override { return traits_; }
  bool receive(FrameHandler& handler) override;
  std::byte* begin_frame(unsigned lane) override;
  void end_frame(std::size_t size, Bytes borrowed) override;
  bool can_borrow(unsigned lane, Bytes bytes) override;
  bool flush() override;
  Fence raise_fence() override;
  bool has_passed(Fence fence) override;

 private:
  struct OwnQueue {
    OwnQueue(Device& device, unsigned its_index, cpt::Counters& counters)
        : index(its_index), tx(device, its_index, counters) {}

    unsigned index;
    Time last_traffic{};
    Time next_look{};
    unsigned burst = longest_burst;
    TxQueue tx;
  };

  /// Where a lane's frames go: to `own`, or else to `handoff`.
  struct Route {
    rte_mempool* pool = nullptr;
    OwnQueue* own = nullptr;
    Handoff* handoff = nullptr;
    std::uint16_t queue = 0;
    std::uint16_t receiver = 0;  ///< The partition that the lane belongs to.
  };

  bool receive_from(OwnQueue& queue, FrameHandler& handler);
  void dispatch(rte_mbuf* frame, FrameHandler& handler);
  static void deliver(rte_mbuf* frame, FrameHandler& handler);
  bool receive_handed_off(FrameHandler& handler);
  bool send_handed_off();
  bool publish_handoffs();
  void do_chores();
  void advance_fences();
  void await_latest_fence();

  Device& device_;
  Exchange& exchange_;
  cpt::Partition& partition_;
  const unsigned me_;
  const std::uint16_t port_;
  WireTraits traits_;
  std::vector<std::unique_ptr<OwnQueue>> queues_;
  std::vector<Handoff*> received_by_others_;
  std::vector<Handoff*> sent_by_others_;
  bool has_handed_off_ = false;
  Time next_chores_{};

  rte_mbuf* frame_ = nullptr;  // between begin_frame() and end_frame()
  const Route* route_ = nullptr;
  std::array<Route, max_partitions> routes_;  // by lane

  // One fence is awaited at a time, or a stream of them could hold back the first for ever.
  Fence raised_ = 0;
  Fence awaited_ = 0;
  Fence passed_ = 0;
  Time stuck_at_{};
  unsigned reclaims_ = 0;

  cpt::Counter handed_off_{partition_.counters(), "frames_handed_off"};
  cpt::Counter handoff_full_{partition_.counters(), "dropped_handoff_full"};
  cpt::Counter oversized_{partition_.counters(), "dropped_oversized"};
  cpt::Counter missed_{partition_.counters(), "dropped_by_port"};
};

PortWire::PortWire(Device& device, Exchange& exchange, cpt::Partition& partition)
    : device_(device),
      exchange_(exchange),
      partition_(partition),
      me_(partition.index()),
      port_(device.id()) {
  const Profile& profile = device.profile();
  const std::size_t partitions = exchange.inboxes.size();
  traits_ = {device.mac(), profile.max_frame, exchange.receive_frames, profile.is_memory,
             profile.fills_ip_checksum};
  for (unsigned index = me_; index < profile.queues; index += partitions) {
    queues_.push_back(std::make_unique<OwnQueue>(device, index, partition.counters()));
  }
  for (unsigned lane = 0; lane < max_partitions; ++lane) {
    Route& route = routes_[lane];
    route.queue = lane % profile.queues;
    route.receiver = lane % partitions;
    route.pool = device.queue(route.queue).tx_pool.get();
    route.handoff = exchange.inboxes[route.queue % partitions].to_send[me_].get();
    if (route.handoff == nullptr) route.own = queues_[route.queue / partitions].get();
  }
  Exchange::Inbox& inbox = exchange.inboxes[me_];
  for (unsigned sender = 0; sender < partitions; ++sender) {
    if (inbox.received[sender]) received_by_others_.push_back(inbox.received[sender].get());
    if (inbox.to_send[sender]) sent_by_others_.push_back(inbox.to_send[sender].get());
  }
  inbox.partition = &partition;
}

bool PortWire::receive(FrameHandler& handler) {
  const Time now = partition_.now();
  bool busy = false;
  for (const auto& queue : queues_) {
    if (now < queue->next_look) continue;
    if (receive_from(*queue, handler)) {
      queue->last_traffic = now;
      busy = true;
    } else if (now - queue->last_traffic > quiet_after && queues_.size() > 1) {
      queue->next_look = now + quiet_interval;
    }
  }
  if (has_handed_off_) publish_handoffs();
  if (!received_by_others_.empty()) busy |= receive_handed_off(handler);
  return busy;
}

bool PortWire::receive_from(OwnQueue& queue, FrameHandler& handler) {
  std::array<rte_mbuf*, longest_burst> frames;
  const unsigned count = device_.gate().pass(queue.index, [&] {
    return rte_eth_rx_burst(port_, queue.index, frames.data(), queue.burst);
  });
  if (count == 0) return false;

  std::size_t largest = 0;
  for (rte_mbuf* frame : std::span(frames).first(count)) {
    largest = std::max<std::size_t>(largest, frame->pkt_len);
    dispatch(frame, handler);
  }
  // The next frames are probably like these. Vector drivers need bursts of at least 8.
  const bool is_long = largest * longest_burst <= burst_bytes || device_.profile().holds_mbufs;
  queue.burst = is_long ? longest_burst : std::max<std::size_t>(1, burst_bytes / largest);
  return true;
}

void PortWire::dispatch(rte_mbuf* frame, FrameHandler& handler) {
  if (frame->nb_segs != 1) {
    oversized_.add();
    return rte_pktmbuf_free(frame);
  }
  if (exchange_.inboxes.size() == 1) return deliver(frame, handler);
  const std::optional<unsigned> lane = lane_of(bytes_of(*frame));
  const unsigned receiver = lane ? routes_[*lane].receiver : me_;
  if (receiver == me_) return deliver(frame, handler);

  if (exchange_.inboxes[receiver].received[me_]->push(frame)) {
    handed_off_.add();
    has_handed_off_ = true;
  } else {
    handoff_full_.add();
    rte_pktmbuf_free(frame);
  }
}

void PortWire::deliver(rte_mbuf* frame, FrameHandler& handler) {
  const std::uint64_t verdict = frame->ol_flags & RTE_MBUF_F_RX_IP_CKSUM_MASK;
  handler.on_frame(bytes_of(*frame), verdict == RTE_MBUF_F_RX_IP_CKSUM_GOOD);
  rte_pktmbuf_free_seg(frame);
}

bool PortWire::receive_handed_off(FrameHandler& handler) {
  bool busy = false;
  for (Handoff* handoff : received_by_others_) {
    const auto frames = handoff->peek();
    const std::size_t count = std::min<std::size_t>(frames.size(), longest_burst);
    for (rte_mbuf* frame : frames.first(count)) deliver(frame, handler);
    handoff->release(count);
    busy |= count != 0;
  }
  return busy;
}

std::byte* PortWire::begin_frame(unsigned lane) {
  route_ = &routes_[lane];
  if (route_->own != nullptr ? !route_->own->tx.make_room() : route_->handoff->is_full()) {
    return nullptr;
  }
  frame_ = rte_pktmbuf_alloc(route_->pool);
  return frame_ != nullptr ? rte_pktmbuf_mtod(frame_, std::byte*) : nullptr;
}

void PortWire::end_frame(std::size_t size, Bytes borrowed) {
  frame_->data_len = size;
  frame_->pkt_len = size;
  if (traits_.fills_ip_checksum) offload_ip_checksum(*frame_);
  if (route_->own != nullptr) {
    if (!borrowed.empty()) route_->own->tx.lend(*frame_, borrowed);
    route_->own->tx.push(frame_);
  } else {
    frame_->hash.txadapter.txq = route_->queue;
    route_->handoff->push(frame_);
    handed_off_.add();
    has_handed_off_ = true;
  }
}

// Nothing is lent to another partition's queue, so a fence concerns this partition alone.
bool PortWire::can_borrow(unsigned lane, Bytes bytes) {
  if (bytes.size() < least_borrowed || routes_[lane].own == nullptr) return false;
  const Borrowing borrowing = device_.profile().borrowing;
  return borrowing == Borrowing::by_copy ||
         (borrowing == Borrowing::by_dma && is_dma_memory(bytes));
}

bool PortWire::flush() {
  const Time now = partition_.now();
  bool busy = has_handed_off_ && publish_handoffs();
  if (!sent_by_others_.empty()) busy |= send_handed_off();
  for (const auto& queue : queues_) {
    if (!queue->tx.flush(now)) continue;
    queue->last_traffic = queue->next_look = now;  // an answer is likely
    busy = true;
  }
  if (now >= next_chores_) do_chores();
  return busy;
}

bool PortWire::send_handed_off() {
  bool busy = false;
  for (Handoff* handoff : sent_by_others_) {
    std::size_t taken = 0;
    for (rte_mbuf* frame : handoff->peek()) {
      TxQueue& tx = routes_[frame->hash.txadapter.txq].own->tx;  // lane q is sent on queue q
      if (!tx.make_room()) break;
      tx.push(frame);
      ++taken;
    }
    handoff->release(taken);
    busy |= taken != 0;
  }
  return busy;
}

bool PortWire::publish_handoffs() {
  const auto publish = [](const auto& handoff) { return handoff && handoff->publish(); };
  has_handed_off_ = false;
  for (Exchange::Inbox& inbox : exchange_.inboxes) {
    bool has_news = publish(inbox.received[me_]);
    has_news |= publish(inbox.to_send[me_]);
    cpt::Partition* receiver = inbox.partition.load(std::memory_order_acquire);
    if (has_news && receiver != nullptr) receiver->wake();
  }
  return true;
}

void PortWire::do_chores() {
  const Time now = partition_.now();
  next_chores_ = now + chore_interval;
  const std::uint64_t missed = exchange_.missed.load(std::memory_order_relaxed);
  if (me_ == 0 && missed > missed_.value()) missed_.add(missed - missed_.value());

  advance_fences();
  if (passed_ == raised_) return;
  for (const auto& queue : queues_) {
    if (!queue->tx.has_passed_mark()) queue->tx.reclaim();
  }
  if (++reclaims_ < reclaims_until_stuck || now < stuck_at_) return;
  exchange_.is_stuck = true;
  stuck_at_ = now + 10 * stuck_after;  // a link takes a while to come back
}

Wire::Fence PortWire::raise_fence() {
  for (const auto& queue : queues_) queue->tx.drop_borrowed();
  ++raised_;
  if (awaited_ == passed_) await_latest_fence();
  return raised_;
}

bool PortWire::has_passed(Fence fence) {
  advance_fences();
  return fence <= passed_;
}

void PortWire::advance_fences() {
  const auto is_clear = [](const auto& queue) { return queue->tx.has_passed_mark(); };
  while (passed_ != raised_ && std::ranges::all_of(queues_, is_clear)) {
    passed_ = awaited_;
    if (passed_ != raised_) await_latest_fence();
  }
}

void PortWire::await_latest_fence() {
  for (const auto& queue : queues_) queue->tx.set_mark();
  awaited_ = raised_;
  reclaims_ = 0;
  stuck_at_ = partition_.now() + stuck_after;
}

}  // namespace

std::unique_ptr<Wire> make_port_wire(Device& device, Exchange& exchange,
                                     cpt::Partition& partition) {
  return std::make_unique<PortWire>(device, exchange, partition);
}

}  // namespace railyard::ethdev
