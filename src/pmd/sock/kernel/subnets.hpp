// Devices that share a subnet. Linux sends from all their addresses through the first, unless
// sockets are tied to their devices, and that works only if each answers ARP for itself alone.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "railyard/nid.hpp"

namespace railyard::sock {

/// One address of one kernel interface.
struct Subnet {
  /// An alias such as "eth0:1" is on the device "eth0".
  std::string device() const { return interface.substr(0, interface.find(':')); }
  bool contains(const Nid& nid) const;

  std::string interface;
  Nid address;
  unsigned prefix_length = 0;
};

/// The devices of `host` with an address in the subnet of `own`, its own among them.
std::vector<std::string> devices_in(const Subnet& own, std::span<const Subnet> host);

/// What to give `sysctl -w` before `devices` can each keep their own IPv4 traffic.
std::vector<std::string> missing_arp_settings(std::span<const std::string> devices);

}  // namespace railyard::sock
