// One local NID on one partition: its rails, real or standing in for another partition's.
#pragma once

#include <memory>

#include "cpt/table.hpp"
#include "lnet/engine.hpp"
#include "pmd/sock/kernel/acceptor.hpp"
#include "pmd/sock/kernel/link.hpp"
#include "pmd/sock/kernel/proxy.hpp"
#include "pmd/sock/kernel/site.hpp"

namespace railyard::sock {

class Station final : public lnet::Interface {
 public:
  Station(lnet::Engine& its_engine, Site& its_site, std::shared_ptr<Reactor> its_reactor);

  bonding::Rail* rail_to(const Nid& remote, unsigned lane) override;

  /// On the partition that owns the pair. Null if LNet has no use for such a rail.
  Link* link_to(const Nid& remote);

  /// A connection from the acceptor, whose `offer` has no answer yet.
  void take_call(Socket socket, const Hello& offer);

  /// False where the traffic would leave through another interface of the net.
  bool may_dial(const Nid& remote) const;
  Socket::Made dial(const Nid& remote);

  void host(std::unique_ptr<Acceptor> acceptor) { acceptor_ = std::move(acceptor); }

  lnet::Engine& engine;
  const Site& site;
  Reactor& reactor;

 private:
  bool can_reach(const Nid& remote) const;

  std::shared_ptr<Reactor> shared_reactor_;  // outlives every watcher below
  std::unique_ptr<Acceptor> acceptor_;
  cpt::Table<Nid, Link> links_;
  cpt::Table<Nid, Proxy> proxies_;
  unsigned port_rotor_ = 0;
};

}  // namespace railyard::sock
