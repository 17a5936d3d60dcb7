// What the wires of one port share with each other, and with the port's watcher.
#pragma once

#include <rte_mbuf.h>

#include <atomic>
#include <memory>
#include <vector>

#include "cpt/partition.hpp"
#include "cpt/ring.hpp"

namespace railyard::ethdev {

/// Frames on their way from one partition to another.
class Handoff : public cpt::Ring<rte_mbuf*> {
 public:
  using Ring::Ring;

  ~Handoff() {
    publish();
    for (auto frames = peek(); !frames.empty(); frames = peek()) {
      for (rte_mbuf* frame : frames) rte_pktmbuf_free(frame);
      release(frames.size());
    }
  }
};

struct Exchange {
  /// Each vector is by sender, with null where no frame can come from.
  struct Inbox {
    std::vector<std::unique_ptr<Handoff>> received;
    std::vector<std::unique_ptr<Handoff>> to_send;
    std::atomic<cpt::Partition*> partition = nullptr;  ///< Null until it has a wire.
  };

  std::vector<Inbox> inboxes;      ///< By partition.
  std::size_t receive_frames = 0;  ///< What a partition can hold, whichever way frames reach it.
  std::atomic<bool> is_stuck = false;     ///< A wire asks for the port to be restarted.
  std::atomic<std::uint64_t> missed = 0;  ///< Frames that the port has dropped.
};

}  // namespace railyard::ethdev
