// One partition's peer table.
//
// A lane joins one partition of this node to one of the peer's: lane L belongs to partition L
// modulo the number of partitions, on each side. A partition sends on the lane of its own number,
// and answers on the lane that asked. So two nodes with many cores share nothing between lanes.
#pragma once

#include <memory>
#include <vector>

#include "bonding/bond.hpp"
#include "cpt/table.hpp"
#include "lnet/directory.hpp"
#include "lnet/interface.hpp"

namespace railyard::lnet {

class Engine;
class Parcel;
struct Operation;
struct Peer;

class Lane final : public bonding::Bond {
 public:
  Lane(Engine& engine, Peer& its_peer, unsigned its_number);

  static Lane& of(const bonding::Rail& rail) { return static_cast<Lane&>(*rail.bond()); }

  const Identity& identity() const;

  Peer& peer;
  const unsigned number;
  Parcel* open_requests = nullptr;  ///< The parcels that small messages may still join.
  Parcel* open_answers = nullptr;
  cpt::List<Operation, Lane> awaiting_answer;
  std::size_t answers_queued = 0;
  std::size_t held_bytes = 0;  ///< What this peer's undelivered messages take up.

 private:
  void on_peer_restart() override;

  Engine& engine_;
};

struct Peer {
  std::shared_ptr<const Identity> identity;
  std::vector<std::unique_ptr<Lane>> lanes;
};

inline const Identity& Lane::identity() const {
  return *peer.identity;
}

class Peers {
 public:
  /// Per partition. Past it, new peers are turned away.
  static constexpr std::size_t max_peers = 1 << 20;

  explicit Peers(Engine& engine);
  ~Peers();

  /// Add every interface before the first message.
  void add_interface(std::unique_ptr<Interface> interface);
  const std::vector<std::unique_ptr<Interface>>& interfaces() const { return interfaces_; }
  bool is_local(const Nid& nid) const;

  /// The lane on which this partition sends to the owner of `nid`. Null if no rail leads there.
  Lane* lane_to(const Nid& nid) {
    if (last_lane_ == nullptr || !(nid == last_nid_)) remember_lane_to(nid);
    return last_lane_;
  }

  /// A driver calls this before it accepts a connection. Unless null, every rail of the lane is
  /// now part of its bond.
  Lane* meet(const Nid& nid, unsigned lane_number);

  /// Null before the first contact.
  const Peer* find(const Nid& nid);

 private:
  void remember_lane_to(const Nid& nid);
  Peer* peer_of(const Nid& nid);
  void add_rails(Lane& lane);

  Engine& engine_;
  std::vector<std::unique_ptr<Interface>> interfaces_;
  std::unique_ptr<bonding::Rail> loopback_;
  cpt::Pool<Peer> peers_;
  cpt::Table<Nid, Peer*> by_nid_;
  Peer* self_ = nullptr;
  Nid last_nid_;
  Lane* last_lane_ = nullptr;
};

}  // namespace railyard::lnet
