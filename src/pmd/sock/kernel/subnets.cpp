#include "pmd/sock/kernel/subnets.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <fstream>

#include "base/bytes.hpp"

namespace railyard::sock {
namespace {

// The kernel goes by the higher of the device's own value and the one for all devices.
int ipv4_setting(const std::string& device, std::string_view name) {
  int highest = 0;
  for (const std::string& scope : {device, std::string("all")}) {
    int value = 0;
    std::ifstream(fmt::format("/proc/sys/net/ipv4/conf/{}/{}", scope, name)) >> value;
    highest = std::max(highest, value);
  }
  return highest;
}

}  // namespace

bool Subnet::contains(const Nid& nid) const {
  const Bytes own = address.address();
  const Bytes other = nid.address();
  if (own.size() != other.size()) return false;
  const std::size_t whole = prefix_length / 8;
  const unsigned rest = prefix_length % 8;
  return std::ranges::equal(own.first(whole), other.first(whole)) &&
         (rest == 0 || ((own[whole] ^ other[whole]) >> (8 - rest)) == std::byte{});
}

std::vector<std::string> devices_in(const Subnet& own, std::span<const Subnet> host) {
  std::vector<std::string> devices{own.device()};
  for (const Subnet& other : host) {
    const bool is_shared = own.contains(other.address) && other.contains(own.address);
    if (is_shared && std::ranges::count(devices, other.device()) == 0)
      devices.push_back(other.device());
  }
  std::ranges::sort(devices);
  return devices;
}

std::vector<std::string> missing_arp_settings(std::span<const std::string> devices) {
  std::vector<std::string> missing;
  for (const std::string& device : devices) {
    // Slashes, because the name of a VLAN device has a dot.
    const auto add = [&](std::string_view setting) {
      missing.push_back(fmt::format("net/ipv4/conf/{}/{}", device, setting));
    };
    const int arp_ignore = ipv4_setting(device, "arp_ignore");
    if (arp_ignore != 1 && arp_ignore != 2) add("arp_ignore=1");
    if (ipv4_setting(device, "arp_announce") != 2) add("arp_announce=2");
    if (ipv4_setting(device, "rp_filter") == 1) add("rp_filter=2");
  }
  return missing;
}

}  // namespace railyard::sock
