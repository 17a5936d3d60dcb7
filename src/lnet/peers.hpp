// One partition's peer table, which follows the node's directory.
#pragma once

#include <memory>
#include <vector>

#include "cpt/table.hpp"
#include "lnet/interface.hpp"
#include "lnet/lane.hpp"

namespace railyard::lnet {

class Peers {
 public:
  /// Per partition. Past it, new peers are turned away.
  static constexpr std::size_t max_peers = 1 << 20;

  explicit Peers(Engine& engine);
  ~Peers();

  /// If messages flow already, tell discovery once every partition has made either change.
  void add_interface(std::unique_ptr<Interface> interface);
  void set_in_service(const Nid& local, bool is_in_service);

  const std::vector<std::unique_ptr<Interface>>& interfaces() const { return interfaces_; }

  /// True for the loopback, and for an interface that is in service.
  bool is_local(const Nid& nid) const;

  /// The lane on which this partition sends to the peer named `nid`. Null if no rail leads there.
  Lane* lane_to(const Nid& nid) {
    if (last_lane_ == nullptr || !(nid == last_nid_)) remember_lane_to(nid);
    return last_lane_;
  }

  /// The lane to whoever answers at `address`. A driver calls this before it accepts a connection.
  /// Unless null, every rail of the lane now has a bond.
  Lane* meet(const Nid& address, unsigned lane_number);

  /// Null before the first contact.
  const Peer* find(const Nid& nid);

  /// The directory has changed or forgotten the identity `id`.
  void refresh(std::uint64_t id);

  // For lanes.

  /// As meet(), for a NID of another node. It never refuses.
  Lane& lane_of(const Nid& address, unsigned lane_number);
  std::vector<bonding::Rail*> possible_rails(const Lane& lane);

 private:
  struct Name {
    Peer* peer;
    bool is_former;
    Time next_probe{};
  };

  void remember_lane_to(const Nid& nid);
  Name* look_up(const Nid& nid);
  void probe(const Nid& former, Name& name);
  bool has_room_for(const Nid& nid);
  Peer& peer_for(const Directory::Found& identity);
  Lane& lane_of(Peer& peer, unsigned lane_number);
  void set_identity(Peer& peer, Directory::Found identity);
  void retire(Peer& peer);
  void on_interfaces_changed();
  void review_some();

  Engine& engine_;
  std::vector<std::unique_ptr<Interface>> interfaces_;
  std::unique_ptr<bonding::Rail> loopback_;
  Directory::Found own_;
  cpt::List<Peer, Peer> reviewed_;
  cpt::List<Peer, Peer> to_review_;  // since our interfaces changed
  cpt::List<Peer, Peer> retired_;    // oldest first
  cpt::Pool<Peer> peers_;
  cpt::Table<std::uint64_t, Peer*> by_id_;
  cpt::Table<Nid, Name> by_name_;  // those that users have sent to
  Nid last_nid_;
  Lane* last_lane_ = nullptr;
  cpt::Timer probe_timer_{[this] { last_lane_ = nullptr; }};
  cpt::Timer review_timer_{[this] { review_some(); }};
};

}  // namespace railyard::lnet
