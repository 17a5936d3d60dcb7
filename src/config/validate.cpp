#include "config/validate.hpp"

#include <netinet/in.h>
#include <sys/un.h>

#include <algorithm>
#include <cctype>
#include <unordered_map>
#include <utility>

#include "base/error.hpp"
#include "pmd/ethdev/dpdk/device_spec.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::config {
namespace {

/// The settings that first used each of a kind of thing.
using FirstUses = std::unordered_map<std::string, std::string>;

/// False for the unspecified address, and for multicast and broadcast.
bool names_one_host(const Nid& nid) {
  const auto address = nid.address();
  if (std::ranges::all_of(address, [](std::byte part) { return part == std::byte{0}; })) {
    return false;
  }
  if (nid.is_large()) return address.front() != std::byte{0xff};
  return !IN_MULTICAST(nid.address32()) && nid.address32() != INADDR_BROADCAST;
}

/// One spelling for each DPDK device: no arguments, and a PCI address in lower case with its
/// domain.
std::string dpdk_device_name(const std::string& device) {
  std::string name = device.substr(0, device.find(','));
  if (name.find_first_not_of("0123456789abcdefABCDEF:.") != std::string::npos) return name;
  for (char& letter : name) letter = static_cast<char>(std::tolower(letter));
  return std::ranges::count(name, ':') == 1 ? "0000:" + name : name;
}

class Rules {
 public:
  std::optional<Violation> check(const Config& config) && {
    check_node(config);
    check_cores(config.cores);
    for (std::size_t i = 0; i < config.nets.size() && !violation_; ++i) {
      check_net(config.nets[i], fmt::format("net[{}]", i));
    }
    for (std::size_t i = 0; i < config.peers.size() && !violation_; ++i) {
      check_peer(config.peers[i], fmt::format("peer[{}].nids", i));
    }
    return std::move(violation_);
  }

 private:
  void check_node(const Config& config) {
    constexpr std::size_t longest_path = sizeof(sockaddr_un::sun_path) - 1;
    const std::size_t length = config.control.native().size();
    require(length <= longest_path, "node.control",
            "the control socket's path has {} bytes, and the limit is {}", length, longest_path);
    require(config.timeout.count() > 0 &&
                config.timeout <= std::chrono::floor<std::chrono::milliseconds>(max_timeout),
            "node.timeout", "timeout must be from 0.001 to {} seconds",
            max_timeout / std::chrono::seconds(1));
    require_within(config.port, 1, 65535, "node", "port");
  }

  void check_cores(const std::vector<unsigned>& cores) {
    require(cores.size() <= max_partitions, "cpt.cores", "there are {} cores, and the limit is {}",
            cores.size(), max_partitions);
    FirstUses used;
    for (const unsigned core : cores) {
      require(core <= max_core_number, "cpt.cores", "core {} is past the limit of {}", core,
              max_core_number);
      require_new(used, fmt::format("core {}", core), "cpt.cores");
    }
  }

  void check_net(const NetConfig& net, const std::string& path) {
    const std::string name = path + ".name";
    require(net.net.type != NetType::o2ib, name, "o2ib nets are not supported yet");
    require(net.net.type != NetType::lo, name, "the net lo is always there, and has no settings");
    require(net.net.type == NetType::tcp, name, "{} is not supported: use a tcp net", net.net);
    require_new(local_, fmt::format("net {}", net.net), name);

    require_within(net.peer_credits, 1, max_peer_credits, path, "peer_credits");
    require_within(net.conns_per_peer, 1, max_conns_per_peer, path, "conns_per_peer");
    require(!net.conns_per_peer || net.driver == DriverKind::socket, path + ".conns_per_peer",
            "conns_per_peer is only for the socket driver");

    require(!net.interfaces.empty(), path + ".interfaces", "net {} has no interfaces", net.net);
    for (std::size_t i = 0; i < net.interfaces.size(); ++i) {
      check_interface(net, net.interfaces[i], fmt::format("{}.interfaces[{}]", path, i));
    }
  }

  void check_interface(const NetConfig& net, const InterfaceConfig& interface,
                       const std::string& path) {
    require(++interface_count_ <= max_nids_per_node, path, "a node has at most {} interfaces",
            max_nids_per_node);
    require(!interface.device.empty() && !interface.device.starts_with(','), path + ".device",
            "the device has no name");

    const Nid& nid = interface.nid;
    const std::string address = path + ".address";
    require(nid.net() == net.net, address, "NID {} is not on net {}", nid, net.net);
    require(names_one_host(nid), address, "{} is not the address of one host", nid);
    require(interface.prefix_length <= 8 * nid.address().size(), address,
            "a prefix of {} bits is longer than the address", interface.prefix_length);

    if (net.driver == DriverKind::dpdk) {
      check_dpdk_interface(interface, path);
    } else {
      require(!interface.gateway, path + ".gateway", "gateway is only for the dpdk driver");
      require(!interface.mtu, path + ".mtu", "mtu is only for the dpdk driver");
      require_new(local_, fmt::format("interface \"{}\" of {}", interface.device, net.net), path);
    }
    require_new(local_, fmt::format("NID {}", nid), address);
  }

  void check_dpdk_interface(const InterfaceConfig& interface, const std::string& path) {
    require_new(local_, fmt::format("device \"{}\"", dpdk_device_name(interface.device)), path);
    const ethdev::DeviceSpec spec(interface.device);
    if (const Result<> checked = spec.check(); !checked) {
      require(false, path + ".device", "device {}: {}", spec.name(), checked.error().message);
    }
    require_within(interface.mtu, min_mtu, max_mtu, path, "mtu");
    require(!interface.nid.is_large(), path + ".address", "the dpdk driver takes only IPv4");
    if (violation_) return;

    const std::uint32_t own = interface.nid.address32();
    const auto host_bits = static_cast<std::uint32_t>(0xffffffffULL >> interface.prefix_length);
    const auto is_host = [&](std::uint32_t address) {
      return host_bits <= 1 || ((address & host_bits) != 0 && (address & host_bits) != host_bits);
    };
    require(is_host(own), path + ".address", "{} is the first or last address of its /{} subnet",
            interface.nid, interface.prefix_length);
    if (!interface.gateway) return;

    const std::uint32_t gateway = *interface.gateway;
    require((gateway | host_bits) == (own | host_bits), path + ".gateway",
            "the gateway is outside the /{} subnet of {}", interface.prefix_length, interface.nid);
    require(gateway != own && is_host(gateway), path + ".gateway",
            "the gateway must be another host of the subnet");
  }

  void check_peer(const PeerConfig& peer, const std::string& path) {
    require(!peer.nids.empty(), path, "a peer needs at least one NID");
    require(peer.nids.size() <= max_nids_per_node, path, "a peer has at most {} NIDs",
            max_nids_per_node);
    for (std::size_t i = 0; i < peer.nids.size(); ++i) {
      const Nid& nid = peer.nids[i];
      const std::string setting = fmt::format("{}[{}]", path, i);
      const NetType type = nid.net().type;
      const bool is_ip = type == NetType::tcp || type == NetType::o2ib;
      require(!nid.is_any() && type != NetType::lo && (!is_ip || names_one_host(nid)), setting,
              "{} is not the NID of one peer", nid);
      require_new(peer_nids_, fmt::format("peer NID {}", nid), setting);
    }
  }

  template <class... Args>
  void require(bool holds, const std::string& setting, fmt::format_string<Args...> cause,
               Args&&... args) {
    if (!holds && !violation_) {
      violation_ = {setting, fmt::format(cause, std::forward<Args>(args)...)};
    }
  }

  void require_within(std::optional<unsigned> value, unsigned least, unsigned most,
                      const std::string& table, const std::string& key) {
    if (!value) return;
    require(least <= *value && *value <= most, table + "." + key,
            "{} must be from {} to {}, not {}", key, least, most, *value);
  }

  void require_new(FirstUses& used, const std::string& thing, const std::string& setting) {
    const auto [first, is_new] = used.try_emplace(thing, setting);
    if (!is_new && !violation_) violation_ = {setting, thing + " is listed twice", first->second};
  }

  std::optional<Violation> violation_;
  FirstUses local_;
  FirstUses peer_nids_;  // apart from the node's own, so that one file of peers serves a site
  unsigned interface_count_ = 0;
};

}  // namespace

std::optional<Violation> first_violation(const Config& config) {
  return Rules().check(config);
}

Result<> validate(const Config& config) {
  const std::optional<Violation> violation = first_violation(config);
  if (!violation) return {};
  return failure("{}: {}", violation->setting, violation->cause);
}

tl::unexpected<Error> blame(const Config& config, const std::string& setting, const Error& error) {
  const auto origin = config.origins.find(setting);
  return failure("{}: {}", origin != config.origins.end() ? origin->second : setting,
                 error.message);
}

}  // namespace railyard::config
