// Wakes a thread that may be asleep, at the cost of one fence when it is not.
#pragma once

#include <poll.h>

#include <atomic>
#include <span>
#include <vector>

#include "base/descriptor.hpp"
#include "cpt/ring.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::cpt {

/// The sleeper calls arm(), looks for work once more, then calls sleep() or disarm().
class Doorbell {
 public:
  Doorbell();

  /// Any thread, after it has published work.
  void ring() {
    std::atomic_thread_fence(std::memory_order_seq_cst);
    if (armed_.load(std::memory_order_relaxed) && armed_.exchange(false)) signal();
  }

  void arm() {
    armed_.store(true, std::memory_order_relaxed);
    std::atomic_thread_fence(std::memory_order_seq_cst);
  }

  void disarm() { armed_.store(false, std::memory_order_relaxed); }

  /// Returns at a ring, when one of `descriptors` is readable, or after `timeout`.
  void sleep(Duration timeout, std::span<const int> descriptors = {});

 private:
  void signal();

  alignas(cache_line) std::atomic<bool> armed_ = false;
  Descriptor event_;
  std::vector<pollfd> watched_;
};

}  // namespace railyard::cpt
