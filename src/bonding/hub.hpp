// What the bonds of one partition share.
#pragma once

#include <memory_resource>

#include "base/secret.hpp"
#include "bonding/bond.hpp"
#include "bonding/inflow.hpp"
#include "cpt/partition.hpp"
#include "cpt/table.hpp"

namespace railyard::bonding {

class Hub {
 public:
  using Assemblies = cpt::Table<Assembly::Key, Assembly, Assembly::Hash>;

  /// `patience` is how long half a transfer, or a session without rails, is remembered.
  Hub(cpt::Partition& partition, Recipient& recipient, Secret secret, Duration patience)
      : partition_(partition), recipient_(recipient), secret_(secret), patience_(patience) {}

  /// Gives rails the work of this turn. True if there was any.
  bool flush() {
    if (ready_.empty()) return false;
    for (unsigned served = 0; served < bonds_per_turn && !ready_.empty(); ++served) {
      Bond& bond = cpt::take_front(ready_);
      if (bond.dispatch()) {
        bond.wake();
        break;
      }
    }
    return true;
  }

  void schedule(Bond& bond) { ready_.push_back(bond); }

  Inflow& inflow_of(std::uint64_t session) { return inflows_.obtain(session, *this, session); }
  Inflow* find_inflow(std::uint64_t session) { return inflows_.find(session); }
  void forget_inflow(std::uint64_t session) { inflows_.erase(session); }

  Time now() const { return partition_.now(); }
  cpt::TimerWheel& timers() { return partition_.timers(); }
  Recipient& recipient() { return recipient_; }
  Secret& secret() { return secret_; }
  Duration patience() const { return patience_; }
  Assemblies& assemblies() { return assemblies_; }

  /// For this partition's short-lived buffers. It keeps what it has once allocated.
  std::pmr::memory_resource* memory() { return &memory_; }

 private:
  static constexpr unsigned bonds_per_turn = 64;

  cpt::Partition& partition_;
  Recipient& recipient_;
  Secret secret_;
  Duration patience_;
  std::pmr::unsynchronized_pool_resource memory_{{.largest_required_pool_block = 1 << 20}};
  cpt::List<Bond, Hub> ready_;
  Assemblies assemblies_;
  cpt::Table<std::uint64_t, Inflow> inflows_;

 public:
  cpt::Counter pieces_resent{partition_.counters(), "pieces_resent"};
  cpt::Counter pieces_refused{partition_.counters(), "pieces_refused"};
  cpt::Counter rails_suspected{partition_.counters(), "rails_suspected"};
  cpt::Counter peer_restarts{partition_.counters(), "peer_restarts"};
  cpt::Counter dropped_duplicate{partition_.counters(), "dropped_duplicate"};
};

}  // namespace railyard::bonding
