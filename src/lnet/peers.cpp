#include "lnet/peers.hpp"

#include <algorithm>

#include "lnet/engine.hpp"
#include "lnet/loopback.hpp"

namespace railyard::lnet {
namespace {

constexpr Duration probe_period = std::chrono::milliseconds(250);
constexpr unsigned reviews_per_turn = 16;

// Parcels and operations point to the lane that they began in, and none lasts this long.
constexpr Duration retirement = 2 * max_timeout;

bool is_deserted(const Peer& peer) {
  return std::ranges::all_of(peer.lanes, [](const auto& lane) {
    return lane->rails().empty() && lane->backlog() == 0 && lane->held_bytes == 0;
  });
}

}  // namespace

Peers::Peers(Engine& engine) : engine_(engine) {
  on_interfaces_changed();
}

Peers::~Peers() = default;

void Peers::add_interface(std::unique_ptr<Interface> interface) {
  interfaces_.push_back(std::move(interface));
  on_interfaces_changed();
}

void Peers::set_in_service(const Nid& local, bool is_in_service) {
  for (const auto& interface : interfaces_) {
    if (interface->nid() == local) interface->is_in_service = is_in_service;
  }
  on_interfaces_changed();
}

void Peers::on_interfaces_changed() {
  Identity own{.nids = {}, .is_configured = true, .is_multi_rail = true, .knows_us = true};
  for (const auto& interface : interfaces_) {
    by_name_.erase(interface->nid());
    if (interface->is_in_service) own.nids.push_back(interface->nid());
  }
  own.nids.push_back(Nid::loopback());
  own.addresses = own.nids;
  own_ = std::make_shared<const Identity>(std::move(own));
  last_lane_ = nullptr;
  to_review_.splice(to_review_.end(), reviewed_);
  review_some();
}

void Peers::review_some() {
  for (unsigned count = 0; count < reviews_per_turn && !to_review_.empty(); ++count) {
    Peer& peer = cpt::take_front(to_review_);
    reviewed_.push_back(peer);
    for (const auto& lane : peer.lanes) lane->forget_introduction();
    const auto guard = engine_.shared.directory.lock();
    const Directory::Found before = peer.identity;
    refresh(before->id);
    if (peer.identity == before) set_identity(peer, before);
  }
  if (!to_review_.empty()) engine_.partition.timers().arm(review_timer_, engine_.partition.now());
}

bool Peers::is_local(const Nid& nid) const {
  return own_->answers_at(nid);
}

void Peers::remember_lane_to(const Nid& nid) {
  Lane* lane = nullptr;
  if (Name* name = look_up(nid)) {
    lane = &lane_of(*name->peer, engine_.partition.index());
    if (name->is_former) [[unlikely]]
      probe(nid, *name);
  }
  last_nid_ = nid;
  last_lane_ = lane != nullptr && lane->is_reachable() ? lane : nullptr;
}

Peers::Name* Peers::look_up(const Nid& nid) {
  if (Name* known = by_name_.find(nid)) return known;
  Directory& directory = engine_.shared.directory;
  const auto guard = directory.lock();
  if (!has_room_for(nid)) return nullptr;
  Peer& peer = peer_for(is_local(nid) ? own_ : directory.named(nid));
  return &by_name_.obtain(nid, Name{&peer, !peer.identity->answers_at(nid)});
}

// While users send to a NID that its peer has dropped, we watch for another host to take it.
void Peers::probe(const Nid& former, Name& name) {
  const Time now = engine_.partition.now();
  const bool is_due = now >= name.next_probe;
  if (is_due) name.next_probe = now + probe_period;
  engine_.partition.timers().arm_by(probe_timer_, name.next_probe);
  if (!is_due) return;
  Lane& lane = lane_of(former, engine_.partition.index());
  if (bonding::Rail* rail = lane.rail_to(former)) lane.ask_about(*rail, Question::probe);
}

Lane* Peers::meet(const Nid& address, unsigned lane_number) {
  if (!has_room_for(address)) return nullptr;
  const auto guard = engine_.shared.directory.lock();
  Lane& lane =
      is_local(address) ? lane_of(peer_for(own_), lane_number) : lane_of(address, lane_number);
  return lane.is_reachable() ? &lane : nullptr;
}

bool Peers::has_room_for(const Nid& nid) {
  return peers_.in_use() < max_peers || find(nid) != nullptr;
}

const Peer* Peers::find(const Nid& nid) {
  Directory& directory = engine_.shared.directory;
  Directory::Found identity = is_local(nid) ? own_ : directory.find_former_owner(nid);
  if (identity == nullptr) identity = directory.find_owner(nid);
  Peer** peer = identity != nullptr ? by_id_.find(identity->id) : nullptr;
  return peer != nullptr ? *peer : nullptr;
}

Lane& Peers::lane_of(const Nid& address, unsigned lane_number) {
  Directory& directory = engine_.shared.directory;
  const auto guard = directory.lock();
  return lane_of(peer_for(directory.owner_of(address)), lane_number);
}

Lane& Peers::lane_of(Peer& peer, unsigned lane_number) {
  const auto found =
      std::ranges::find(peer.lanes, lane_number, [](const auto& each) { return each->number; });
  if (found != peer.lanes.end()) return **found;
  Lane& lane = *peer.lanes.emplace_back(std::make_unique<Lane>(engine_, peer, lane_number));
  lane.review();
  return lane;
}

std::vector<bonding::Rail*> Peers::possible_rails(const Lane& lane) {
  if (lane.identity().id == own_->id) {
    if (lane.number != engine_.partition.index()) return {};
    if (loopback_ == nullptr) loopback_ = std::make_unique<Loopback>(engine_);
    return {loopback_.get()};
  }
  std::vector<bonding::Rail*> rails;
  for (const auto& interface : interfaces_) {
    if (!interface->is_in_service) continue;
    for (const Nid& remote : lane.identity().addresses) {
      if (remote.net() != interface->nid().net() || is_local(remote)) continue;
      bonding::Rail* rail = interface->rail_to(remote, lane.number);
      if (rail == nullptr) continue;
      rail->interface = static_cast<InterfaceIndex>(&interface - interfaces_.data());
      rails.push_back(rail);
    }
  }
  return rails;
}

// The caller holds the directory's lock, here and below.
Peer& Peers::peer_for(const Directory::Found& identity) {
  Peer*& peer = by_id_.obtain(identity->id, nullptr);
  if (peer == nullptr) reviewed_.push_back(*(peer = &peers_.create()));
  if (peer->identity != identity) set_identity(*peer, identity);
  return *peer;
}

void Peers::set_identity(Peer& peer, Directory::Found identity) {
  if (const Directory::Found old = std::exchange(peer.identity, std::move(identity))) {
    for (const Nid& nid : old->nids) by_name_.erase(nid);
    last_lane_ = nullptr;
  }
  // Passing a rail on can make another lane.
  for (std::size_t index = 0; index != peer.lanes.size();) {
    Lane& lane = *peer.lanes[index++];
    if (!lane.is_retired()) lane.review();
  }
}

void Peers::refresh(std::uint64_t id) {
  Peer** peer = by_id_.find(id);
  if (peer == nullptr) return;
  Directory& directory = engine_.shared.directory;
  const auto guard = directory.lock();
  if (const Directory::Found identity = id == own_->id ? own_ : directory.find(id)) {
    peer_for(identity);
  } else {
    retire(**peer);
  }
}

void Peers::retire(Peer& peer) {
  const Time now = engine_.partition.now();
  while (!retired_.empty() && now - retired_.front().retired_at > retirement &&
         is_deserted(retired_.front())) {
    peers_.destroy(retired_.front());
  }
  by_id_.erase(peer.identity->id);
  cpt::unlist<Peer>(peer);
  retired_.push_back(peer);
  peer.retired_at = now;

  Peer& heir = peer_for(engine_.shared.directory.owner_of(peer.identity->addresses.front()));
  for (const auto& lane : peer.lanes) lane->retire(lane_of(heir, lane->number));
  set_identity(peer, heir.identity);
}

}  // namespace railyard::lnet
