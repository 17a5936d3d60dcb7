// A peer as one partition sees it, and which of its rails may carry new messages.
//
// A lane joins one partition of this node to one of the peer's: lane L belongs to partition L
// modulo the number of partitions, on each side. A partition sends on the lane of its own number,
// and answers on the lane that asked. So two nodes with many cores share nothing between lanes.
#pragma once

#include <memory>
#include <vector>

#include "bonding/bond.hpp"
#include "lnet/directory.hpp"
#include "lnet/scout.hpp"

namespace railyard::lnet {

class Engine;
class Parcel;
struct Operation;
struct Peer;

class Lane final : public bonding::Bond {
 public:
  Lane(Engine& engine, Peer& its_peer, unsigned its_number);

  /// Do not keep the answer: a rail changes lanes when peers merge or split.
  static Lane& of(const bonding::Rail& rail) { return static_cast<Lane&>(*rail.bond()); }

  const Identity& identity() const;

  /// Follows a change of the peer's NIDs, or of ours.
  void review();

  /// Our NIDs have changed, so the peer has to learn them again.
  void forget_introduction() { introduced_to_ = 0; }

  /// The peer has become part of another. The rails follow once nothing depends on them here.
  void retire(Lane& heir);

  /// False if we have no net in common with the peer.
  bool is_reachable() const { return is_reachable_; }

  /// The best way to one address of the peer, from `local` unless that is "any". Null if none.
  bonding::Rail* rail_to(const Nid& address, const Nid& local = {});

  void ask_about(bonding::Rail& rail, std::uint32_t connection);
  void on_verdict(const Question& question, Verdict verdict);

  Peer& peer;
  const unsigned number;
  Parcel* open_requests = nullptr;  ///< The parcels that small messages may still join.
  Parcel* open_answers = nullptr;
  cpt::List<Operation, Lane> awaiting_answer;
  std::size_t answers_queued = 0;
  std::size_t held_bytes = 0;  ///< What this peer's undelivered messages take up.

 private:
  void on_peer_restart() override;
  void on_abandoned() override;
  void on_connect(bonding::Rail& rail) override { judge(rail, /*is_new=*/true); }
  bool wants(const bonding::Rail& rail) override;

  void judge(bonding::Rail& rail, bool is_new);
  bool is_fixed_path(const bonding::Rail& rail);
  const Nid& fixed_source();
  void ask_again();
  void pass_on(bonding::Rail& rail);
  void drain();

  Engine& engine_;
  bool is_reachable_ = false;
  unsigned unanswered_ = 0;
  std::uint64_t introduced_to_ = 0;  // the inflow of the Railyard peer that has our NIDs
  Nid source_;
  cpt::Timer timer_{[this] { is_retired() ? drain() : ask_again(); }};
};

struct Peer : cpt::Link<Peer> {
  std::shared_ptr<const Identity> identity;
  std::vector<std::unique_ptr<Lane>> lanes;
  Time retired_at{};
};

inline const Identity& Lane::identity() const {
  return *peer.identity;
}

}  // namespace railyard::lnet
