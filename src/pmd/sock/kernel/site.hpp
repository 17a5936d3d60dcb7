// One local NID of the driver, as all partitions see it.
#pragma once

#include <vector>

#include "pmd/sock/kernel/socket.hpp"
#include "pmd/sock/kernel/subnets.hpp"

namespace railyard::sock {

class Station;

struct Site {
  const Nid& nid() const { return binding.address; }

  /// The partition that holds the connections to `remote`. Neighbours get different ones.
  unsigned owner_of(const Nid& remote) const {
    return (number + std::to_integer<unsigned>(remote.address().back())) % stations.size();
  }

  unsigned number = 0;
  Binding binding;
  std::uint16_t port = 0;
  unsigned conns_per_peer = 1;
  std::uint32_t credits = 0;
  Subnet subnet;
  std::vector<Subnet> other_subnets;  ///< Of the net's interfaces on other devices.

  /// By partition. An entry is null until it has been made, and only its own partition reads it.
  std::vector<Station*> stations;
};

}  // namespace railyard::sock
