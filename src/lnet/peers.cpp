#include "lnet/peers.hpp"

#include <algorithm>

#include "lnet/engine.hpp"
#include "lnet/loopback.hpp"

namespace railyard::lnet {

Lane::Lane(Engine& engine, Peer& its_peer, unsigned its_number)
    : Bond(engine.hub), peer(its_peer), number(its_number), engine_(engine) {}

void Lane::on_peer_restart() {
  while (!awaiting_answer.empty()) {
    engine_.operations.fail(cpt::take_front(awaiting_answer), Status::outcome_unknown);
  }
}

Peers::Peers(Engine& engine) : engine_(engine) {}

Peers::~Peers() = default;

void Peers::add_interface(std::unique_ptr<Interface> interface) {
  interfaces_.push_back(std::move(interface));
}

bool Peers::is_local(const Nid& nid) const {
  return nid == Nid::loopback() ||
         std::ranges::any_of(interfaces_, [&](const auto& each) { return each->nid() == nid; });
}

void Peers::remember_lane_to(const Nid& nid) {
  last_nid_ = nid;
  last_lane_ = meet(nid, engine_.partition.index());
}

Lane* Peers::meet(const Nid& nid, unsigned lane_number) {
  Peer* peer = peer_of(nid);
  if (peer == nullptr) return nullptr;
  auto lane =
      std::ranges::find(peer->lanes, lane_number, [](const auto& each) { return each->number; });
  if (lane == peer->lanes.end()) {
    lane = peer->lanes.insert(lane, std::make_unique<Lane>(engine_, *peer, lane_number));
    add_rails(**lane);
  }
  return (*lane)->rails().empty() ? nullptr : lane->get();
}

const Peer* Peers::find(const Nid& nid) {
  Peer** peer = by_nid_.find(nid);
  return peer != nullptr ? *peer : nullptr;
}

Peer* Peers::peer_of(const Nid& nid) {
  if (Peer** known = by_nid_.find(nid)) return *known;
  if (peers_.in_use() >= max_peers) return nullptr;

  Peer& peer = peers_.create();
  if (is_local(nid)) {
    Identity own;
    for (const auto& interface : interfaces_) own.nids.push_back(interface->nid());
    own.nids.push_back(Nid::loopback());
    peer.identity = std::make_shared<const Identity>(std::move(own));
    self_ = &peer;
  } else {
    peer.identity = engine_.shared.directory.identity_of(nid);
  }
  for (const Nid& each : peer.identity->nids) {
    if (&peer == self_ || !is_local(each)) by_nid_.obtain(each, &peer);
  }
  return &peer;
}

void Peers::add_rails(Lane& lane) {
  if (&lane.peer == self_) {
    if (lane.number != engine_.partition.index()) return;
    loopback_ = std::make_unique<Loopback>(engine_);
    lane.add(*loopback_);
    return;
  }
  for (const auto& interface : interfaces_) {
    for (const Nid& remote : lane.identity().nids) {
      if (remote.net() != interface->nid().net() || is_local(remote)) continue;
      if (bonding::Rail* rail = interface->rail_to(remote, lane.number)) lane.add(*rail);
    }
  }
}

}  // namespace railyard::lnet
