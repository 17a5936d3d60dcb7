// Decides, from what peers say about themselves, which NIDs belong together. It is the only writer
// of learnt identities, and tells every partition of each change.
#pragma once

#include <set>
#include <vector>

#include "lnet/discovery/ping_buffer.hpp"
#include "lnet/engine.hpp"

namespace railyard::lnet {

/// Belongs to partition 0.
class Roster {
 public:
  /// A peer that has been reached.
  struct Member : cpt::Link<Roster> {
    Member(Roster& roster, std::uint64_t its_id);

    std::uint64_t id;
    PingBuffer claim{.sequence = 0, .is_multi_rail = false, .discovers = false};
    Time heard_at{};
    std::uint32_t acknowledged = 0;  ///< The sequence number of ours that it has.
    std::vector<Nid> doubts;         ///< Addresses with a new connection, and no answer since.
    std::set<Nid> introduced;        ///< Every NID of the claims that were believed.
    cpt::Timer split_timer;

    bool listens() const { return claim.is_multi_rail && claim.discovers; }
  };

  /// NIDs whose owner only a ping to them can settle.
  using Disputed = std::vector<Nid>;

  explicit Roster(Engine& engine) : engine_(engine), directory_(engine.shared.directory) {}

  Member& member(const Identity& identity);

  /// A new connection to `address` may end at another host than the last.
  void doubt(const Nid& address);

  /// `address` has answered a ping. Unless `may_join`, its owner is kept to one address.
  Disputed on_answer(const Nid& address, const PingBuffer& claim, bool may_join);

  /// The peer named `primary` has pushed.
  Disputed on_push(const Nid& primary, const PingBuffer& claim);

  /// `address` has acknowledged our push with this sequence number.
  void on_ack(const Nid& address, std::uint32_t sequence);

  /// Stops using several rails to the peer at once, and soon makes each address a peer by itself.
  void separate(const Identity& identity);

  /// Starts a round in which next_in_round() returns each member once.
  void start_round() { to_visit_.splice(to_visit_.end(), visited_); }
  Member* next_in_round();

 private:
  bool is_same_node(const Identity& identity, const PingBuffer& claim);
  bool would_inherit_names(const Identity& identity, const PingBuffer& claim);
  Disputed believe(const Identity& identity, const PingBuffer& claim, bool may_join);
  Disputed join(const Identity& identity, const PingBuffer& claim, const PingBuffer& earlier);
  bool is_disputed(const Nid& nid, const Identity& claimant, const PingBuffer& claim);
  void take_away(const Nid& nid, Identity identity);
  void split(std::uint64_t id);
  void publish(Identity identity);
  void announce(std::uint64_t id);

  Engine& engine_;
  Directory& directory_;
  cpt::List<Member, Roster> visited_;
  cpt::List<Member, Roster> to_visit_;
  cpt::Table<std::uint64_t, Member> members_;
  cpt::Counter merged_{engine_.partition.counters(), "peers_merged"};
  cpt::Counter moved_{engine_.partition.counters(), "nids_moved"};
  cpt::Counter ignored_{engine_.partition.counters(), "dropped_excess_nids"};
};

}  // namespace railyard::lnet
