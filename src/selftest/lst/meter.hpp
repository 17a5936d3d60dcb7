// What one task has counted. Only that task writes; the framework reads, from another core.
#pragma once

#include <atomic>
#include <cstdint>

#include "selftest/lst/messages.hpp"

namespace railyard::selftest::lst {

class Count {
 public:
  void add(std::uint64_t amount = 1) { value_.store(value() + amount, std::memory_order_relaxed); }
  std::uint64_t value() const { return value_.load(std::memory_order_relaxed); }

 private:
  std::atomic<std::uint64_t> value_ = 0;
};

struct alignas(64) Meter {
  Count errors;  ///< Puts and gets that failed.
  Count rpcs_sent;
  Count rpcs_received;
  Count rpcs_dropped;
  Count rpcs_expired;
  Count bytes_fetched;
  Count bytes_pushed;
  Count sent;
  Count received;
  Count bytes_sent;
  Count bytes_received;

  /// Counts the LNet messages behind an event. A get is two: the request and its reply.
  void note(const Event& event) {
    if (event.kind == EventKind::unlinked) return;
    if (event.status != Status::ok) return errors.add();
    if (event.kind != EventKind::written) sent.add();
    if (event.kind != EventKind::put_done) received.add();
    const bool is_outward = event.kind == EventKind::put_done || event.kind == EventKind::read;
    (is_outward ? bytes_sent : bytes_received).add(event.length);
  }

  /// Most of lst's counters have 32 bits, and wrap.
  void add_to(RpcCounts& rpcs, TrafficCounts& traffic) const {
    rpcs.errors += errors.value();
    rpcs.sent += rpcs_sent.value();
    rpcs.received += rpcs_received.value();
    rpcs.dropped += rpcs_dropped.value();
    rpcs.expired += rpcs_expired.value();
    rpcs.bytes_fetched += bytes_fetched.value();
    rpcs.bytes_pushed += bytes_pushed.value();
    traffic.errors += errors.value();
    traffic.sent += sent.value();
    traffic.received += received.value();
    traffic.bytes_sent += bytes_sent.value();
    traffic.bytes_received += bytes_received.value();
  }
};

}  // namespace railyard::selftest::lst
