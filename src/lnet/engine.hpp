// LNet on one partition: its parts, and how they reach each other and the other partitions.
#pragma once

#include <vector>

#include "base/secret.hpp"
#include "bonding/hub.hpp"
#include "cpt/partition.hpp"
#include "lnet/directory.hpp"
#include "lnet/matcher.hpp"
#include "lnet/operations.hpp"
#include "lnet/peers.hpp"
#include "lnet/portals.hpp"
#include "lnet/receiver.hpp"
#include "lnet/sender.hpp"

namespace railyard::lnet {

/// What the engines of one node share. Only the directory changes once messages flow.
struct Shared {
  Duration timeout{};
  std::uint64_t incarnation = 0;  ///< Differs at each start.
  Directory directory;
  Scout* scout = nullptr;        ///< Without one, no peer is learnt.
  std::vector<Engine*> engines;  ///< By partition.
};

struct EngineCounters {
  explicit EngineCounters(cpt::Counters& counters) : all(counters) {}

  cpt::Counters& all;
  cpt::Counter sent{all, "messages_sent"};
  cpt::Counter received{all, "messages_received"};
  cpt::Counter failed{all, "operations_failed"};
  cpt::Counter dropped_no_match{all, "dropped_no_match"};
  cpt::Counter dropped_too_long{all, "dropped_too_long"};
  cpt::Counter dropped_stale_answer{all, "dropped_stale_answer"};
  cpt::Counter dropped_incomplete{all, "dropped_incomplete_message"};
  cpt::Counter dropped_malformed{all, "dropped_malformed_message"};
  cpt::Counter dropped_answer{all, "dropped_unsent_answers"};
};

class Engine final : private cpt::Poller {
 public:
  Engine(cpt::Partition& its_partition, Shared& its_shared, Secret secret)
      : partition(its_partition),
        shared(its_shared),
        hub(partition, receiver, secret, shared.timeout) {
    shared.engines.at(partition.index()) = this;
    partition.add(*this, cpt::Stage::engine);
  }

  /// Calls `action` with the engine of partition `index`: at once if that is this one, and
  /// otherwise in a letter.
  void run_on(unsigned index, const auto& action) {
    if (index == partition.index()) return action(*this);
    partition.post(index, [action, there = shared.engines[index]] { action(*there); });
  }

  /// Keeps the loop awake for another turn, to show a client an event that no poller brought.
  void note_activity() { was_active_ = true; }

  /// True when no message, in any state, is left on this partition.
  bool is_quiet() {
    return sender.parcel_count() == 0 && receiver.arrival_count() == 0 && operations.count() == 0 &&
           hub.assemblies().size() == 0;
  }

  cpt::Partition& partition;
  Shared& shared;
  EngineCounters counters{partition.counters()};
  bonding::Hub hub;  // before the receiver, whose arrivals use its memory
  Peers peers{*this};
  Portals portals{*this};
  Operations operations{*this};
  Sender sender{*this};
  Matcher matcher{*this};
  Receiver receiver{*this};

 private:
  bool poll() override { return false; }

  bool flush() override {
    bool busy = std::exchange(was_active_, false);
    busy |= matcher.retry();
    busy |= hub.flush();
    return busy;
  }

  bool was_active_ = false;
};

}  // namespace railyard::lnet
