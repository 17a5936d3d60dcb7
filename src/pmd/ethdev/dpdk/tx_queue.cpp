#include "pmd/ethdev/dpdk/tx_queue.hpp"

#include <linux/sockios.h>
#include <rte_ethdev.h>
#include <sys/ioctl.h>

#include <algorithm>
#include <span>

namespace railyard::ethdev {
namespace {

// Longer than a busy peer stays off its core.
constexpr Duration longest_refusal = std::chrono::milliseconds(200);

constexpr std::uint16_t experimental_ether_type = 0x88b5;

void on_segment_freed(void* /*address*/, void* counter) {
  if (counter == nullptr) return;
  static_cast<std::atomic<std::uint64_t>*>(counter)->fetch_add(1, std::memory_order_release);
}

}  // namespace

TxQueue::TxQueue(Device& device, unsigned index, cpt::Counters& counters)
    : device_(device),
      queue_(device.queue(index)),
      port_(device.id()),
      index_(index),
      refused_(counters, "dropped_port_refused"),
      fenced_(counters, "dropped_at_fence") {}

void TxQueue::lend(rte_mbuf& frame, Bytes bytes) {
  rte_mbuf* segment = rte_pktmbuf_alloc(device_.borrowing_pool());
  if (segment == nullptr) {
    std::memcpy(rte_pktmbuf_mtod(&frame, std::byte*) + frame.data_len, bytes.data(), bytes.size());
    frame.pkt_len = frame.data_len += bytes.size();
    return;
  }
  // With a count of its own, freeing the segment needs no atomic operation.
  auto* shared = reinterpret_cast<rte_mbuf_ext_shared_info*>(segment + 1);
  *shared = {.free_cb = on_segment_freed, .fcb_opaque = nullptr, .refcnt = 1};
  void* address = const_cast<std::byte*>(bytes.data());
  rte_iova_t io_address = reinterpret_cast<std::uintptr_t>(address);
  if (device_.profile().borrowing == Borrowing::by_dma) {
    shared->fcb_opaque = &queue_.segments_returned;
    ++segments_lent_;
    if (rte_eal_iova_mode() == RTE_IOVA_PA) {
      const rte_memseg* page = rte_mem_virt2memseg(address, nullptr);
      io_address = page->iova + (io_address - page->addr_64);
    }
  }
  rte_pktmbuf_attach_extbuf(segment, address, io_address, bytes.size(), shared);
  segment->data_len = bytes.size();
  frame.next = segment;
  frame.nb_segs = 2;
  frame.pkt_len += bytes.size();
}

bool TxQueue::transmit() {
  fresh_bytes_ = 0;
  const unsigned sent = device_.gate().pass(index_, [&]() -> unsigned {
    if (queue_.socket >= 0) return transmit_to_socket();
    return rte_eth_tx_burst(port_, index_, backlog_.data(), count_);
  });
  if (sent == 0) return false;
  count_ -= sent;
  std::copy_n(backlog_.begin() + sent, count_, backlog_.begin());
  refused_since_ = Time::max();
  has_sent_ = true;
  return true;
}

// af_packet's driver waits in poll(2) when its ring is full, unless the socket is writable. And
// frames that overfill the socket would stay in the ring until the next burst.
unsigned TxQueue::transmit_to_socket() {
  int waiting = 0;
  ioctl(queue_.socket, SIOCOUTQ, &waiting);
  if (waiting >= queue_.socket_limit) return 0;
  const unsigned fitting = queue_.socket_limit / device_.profile().buffer_size;
  return rte_eth_tx_burst(port_, index_, backlog_.data(), std::clamp(fitting, 1U, count_));
}

void TxQueue::note_refusal(Time now) {
  refused_since_ = std::min(refused_since_, now);
  if (now - refused_since_ >= longest_refusal) refused_.add(discard_backlog());
}

void TxQueue::drop_borrowed() {
  const auto borrows = [](const rte_mbuf* frame) { return frame->next != nullptr; };
  if (std::ranges::any_of(std::span(backlog_).first(count_), borrows)) {
    fenced_.add(discard_backlog());
  }
}

unsigned TxQueue::discard_backlog() {
  for (rte_mbuf* frame : std::span(backlog_).first(count_)) {
    // Counted as returned, this segment would stand in for an earlier one that the port still has.
    if (frame->next != nullptr && std::exchange(frame->next->shinfo->fcb_opaque, nullptr)) {
      --segments_lent_;
    }
    rte_pktmbuf_free(frame);
  }
  mark_ = std::min(mark_, segments_lent_);
  refused_since_ = Time::max();
  return std::exchange(count_, 0);
}

void TxQueue::reclaim() {
  device_.gate().pass(index_, [&] { return rte_eth_tx_done_cleanup(port_, index_, 0) > 0; });
  if (has_passed_mark() || !is_empty()) return;
  for (unsigned made = 0; made < backlog_frames; ++made) push_filler();
  if (!is_empty()) transmit();
}

// A frame to ourselves, which no switch passes on.
void TxQueue::push_filler() {
  constexpr std::size_t size = RTE_ETHER_MIN_LEN - RTE_ETHER_CRC_LEN;
  rte_mbuf* frame = rte_pktmbuf_alloc(queue_.tx_pool.get());
  if (frame == nullptr) return;
  frame->pkt_len = frame->data_len = size;
  Writer<ByteOrder::big> writer(rte_pktmbuf_mtod(frame, std::byte*));
  writer.put(device_.mac());
  writer.put(device_.mac());
  writer.put<std::uint16_t>(experimental_ether_type);
  writer.zero(size - ethernet_header_size);
  push(frame);
}

}  // namespace railyard::ethdev
