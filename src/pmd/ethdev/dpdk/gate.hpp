// Lets the control plane keep the poll loops out of a port while it changes under them.
#pragma once

#include <atomic>
#include <cstdint>
#include <vector>

#include "cpt/ring.hpp"
#include "railyard/status.hpp"

namespace railyard::ethdev {

/// A loop pays two plain stores and a load, and never waits. The barrier that this would need is
/// run for it by the closing side, with membarrier(2). A new gate is closed.
class Gate {
 public:
  /// Once before any gate is used.
  static Result<> prepare_process();

  explicit Gate(unsigned queues) : doors_(queues) {}

  /// For the queue's owner: the result of `burst`, or 0 if the gate is closed.
  unsigned pass(unsigned queue, auto&& burst) {
    std::atomic<bool>& inside = doors_[queue].inside;
    inside.store(true, std::memory_order_relaxed);
    std::atomic_signal_fence(std::memory_order_seq_cst);
    const unsigned count = is_open_.load(std::memory_order_acquire) ? burst() : 0;
    inside.store(false, std::memory_order_release);
    return count;
  }

  void open() { is_open_.store(true, std::memory_order_release); }

  /// Returns once no burst is running.
  void close();

 private:
  struct alignas(cpt::cache_line) Door {
    std::atomic<bool> inside = false;
  };

  std::vector<Door> doors_;
  std::atomic<bool> is_open_ = false;
};

}  // namespace railyard::ethdev
