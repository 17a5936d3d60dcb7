#include "pmd/sock/kernel/station.hpp"

#include <algorithm>

namespace railyard::sock {

Station::Station(lnet::Engine& its_engine, Site& its_site, std::shared_ptr<Reactor> its_reactor)
    : Interface(its_site.nid()),
      engine(its_engine),
      site(its_site),
      reactor(*its_reactor),
      shared_reactor_(std::move(its_reactor)) {
  its_site.stations.at(engine.partition.index()) = this;
}

bool Station::can_reach(const Nid& remote) const {
  return remote.net() == nid().net() && remote.address().size() == nid().address().size() &&
         !engine.peers.is_local(remote);
}

// socklnd has no lanes, so each partition uses only its own.
bonding::Rail* Station::rail_to(const Nid& remote, unsigned lane) {
  if (lane != engine.partition.index() || !can_reach(remote)) return nullptr;
  if (site.owner_of(remote) == lane) return &links_.obtain(remote, *this, remote);
  return &proxies_.obtain(remote, *this, remote);
}

Link* Station::link_to(const Nid& remote) {
  if (engine.peers.meet(remote, engine.partition.index()) == nullptr) return nullptr;
  Link* link = links_.find(remote);
  return link != nullptr && link->bond() != nullptr ? link : nullptr;
}

void Station::take_call(Socket socket, const Hello& offer) {
  if (is_silent()) return;
  if (offer.role == Role::refused) return reactor.counters.count(Fault::role);
  if (!can_reach(offer.sender)) return reactor.counters.count(Fault::address);
  Link* link = link_to(offer.sender);
  if (link == nullptr) return reactor.counters.refused.add();
  link->take_call(std::move(socket), offer);
}

bool Station::may_dial(const Nid& remote) const {
  const auto has_remote = [&](const Subnet& subnet) { return subnet.contains(remote); };
  return !is_silent() &&
         (has_remote(site.subnet) || std::ranges::none_of(site.other_subnets, has_remote));
}

Socket::Made Station::dial(const Nid& remote) {
  return Socket::dial(site.binding, remote, site.port, port_rotor_);
}

}  // namespace railyard::sock
