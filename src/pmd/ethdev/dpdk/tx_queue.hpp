// The sending side of one queue: the frames that wait for it, and the memory that it has borrowed.
#pragma once

#include <rte_mbuf.h>

#include <array>
#include <cstdint>

#include "cpt/counter.hpp"
#include "pmd/ethdev/dpdk/device.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::ethdev {

/// Belongs to the partition that owns the queue.
class TxQueue {
 public:
  TxQueue(Device& device, unsigned index, cpt::Counters& counters);
  TxQueue(const TxQueue&) = delete;
  ~TxQueue() { discard_backlog(); }

  bool is_empty() const { return count_ == 0; }

  /// False if the backlog is full and the port takes none of it.
  bool make_room() { return count_ < backlog_.size() || transmit(); }

  /// After make_room().
  void push(rte_mbuf* frame) {
    backlog_[count_++] = frame;
    fresh_bytes_ += frame->pkt_len;
    if (fresh_bytes_ >= burst_bytes) transmit();
  }

  /// Chains `bytes` to a frame that is about to be pushed, or else copies them into it.
  void lend(rte_mbuf& frame, Bytes bytes);

  /// True if the port has taken any frame since the last call.
  bool flush(Time now) {
    if (count_ != 0 && !transmit()) note_refusal(now);
    return std::exchange(has_sent_, false);
  }

  /// Drops the backlog if any of it is borrowed.
  void drop_borrowed();

  /// Marks the frames so far. has_passed_mark() says when the port has let go of their memory.
  void set_mark() { mark_ = segments_lent_; }
  bool has_passed_mark() const {
    return queue_.segments_returned.load(std::memory_order_acquire) >= mark_;
  }

  /// Prods a driver that frees sent mbufs only when it needs their descriptors.
  void reclaim();

 private:
  /// Sent at once, so that the peer can work on these bytes while we produce the next.
  static constexpr std::size_t burst_bytes = 48 << 10;

  bool transmit();
  unsigned transmit_to_socket();
  void note_refusal(Time now);
  void push_filler();
  unsigned discard_backlog();

  Device& device_;
  Queue& queue_;
  std::uint16_t port_;
  std::uint16_t index_;
  bool has_sent_ = false;
  unsigned count_ = 0;
  std::size_t fresh_bytes_ = 0;
  Time refused_since_ = Time::max();
  std::array<rte_mbuf*, backlog_frames> backlog_{};

  std::uint64_t segments_lent_ = 0;  // for DMA
  std::uint64_t mark_ = 0;
  cpt::Counter refused_;
  cpt::Counter fenced_;
};

}  // namespace railyard::ethdev
