// Finds the buffer for an arrival, on whichever partition it is. A request tries its home, then
// each other partition in turn. Only an entry's owner can claim it, so of two messages that race
// for its last use, exactly one wins. On a lazy portal, a PUT that finds nothing waits for a new
// entry.
#pragma once

#include <array>
#include <bitset>

#include "lnet/arrival.hpp"
#include "railyard/config.hpp"

namespace railyard::lnet {

/// Belongs to one partition.
class Matcher {
 public:
  explicit Matcher(Engine& engine) : engine_(engine) {}

  void set_lazy(unsigned portal, bool is_lazy);

  /// At the arrival's home. Ends, sooner or later, in its place() or its drop().
  void seek(Arrival& arrival);

  /// At its home: drops an arrival that waits on a lazy portal.
  void give_up(Arrival& arrival);

  /// Tells the partitions that found nothing here to try again.
  void on_new_entry(unsigned portal);

  /// Tries again for some of the arrivals that have new reason to. True if there were any.
  bool retry() { return to_retry_ != 0 && retry_some(); }

 private:
  struct Portal {
    bool is_lazy = false;
    unsigned last_owner = 0;       // where to look first, after home
    std::uint64_t generation = 0;  // counts the news of new entries
    std::bitset<max_partitions> missed_by;
    cpt::List<Arrival, Matcher> waiting;
  };

  void seek_operation(Arrival& arrival);
  void visit(Arrival& arrival);
  void on_search_end(Arrival& arrival);
  void on_news(unsigned portal);
  bool retry_some();

  Engine& engine_;
  std::array<Portal, portal_count> portals_;
  std::uint64_t to_retry_ = 0;  // a bit for each portal
  int next_retry_ = 0;
};

}  // namespace railyard::lnet
