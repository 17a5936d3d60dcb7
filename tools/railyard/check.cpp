#include "check.hpp"

#include <nlohmann/json.hpp>

#include <cstdlib>

#include "base/error.hpp"
#include "common/output.hpp"
#include "config/load.hpp"

namespace railyard::tools {
namespace {

Result<config::Host> described_host(const std::vector<std::string>& interfaces) {
  config::Host host;
  for (const std::string& text : interfaces) {
    const auto interface = config::HostInterface::parse(text);
    if (!interface) return failure("--interface: {}", interface.error().message);
    host.push_back(*interface);
  }
  return host;
}

/// Null stands for a value that the node works out as it runs.
Json or_null(std::optional<unsigned> value) {
  return value ? Json(*value) : Json();
}

Json describe(const NetConfig& net, const InterfaceConfig& interface) {
  Json ni;
  ni["nid"] = to_string(interface.nid);
  ni["interface"] = interface.device;
  ni["prefix_length"] = interface.prefix_length;
  ni["driver"] = net.driver == DriverKind::dpdk ? "dpdk" : "socket";
  ni["credits"] = nullptr;
  ni["peer_credits"] = or_null(net.peer_credits);
  if (net.conns_per_peer) ni["conns_per_peer"] = *net.conns_per_peer;
  if (interface.gateway) ni["gateway"] = config::ip_text(Nid(net.net, *interface.gateway));
  if (interface.mtu) ni["mtu"] = *interface.mtu;
  return ni;
}

Json describe(const Config& config) {
  Json meaning;
  meaning["nis"] = Json::array();
  for (const NetConfig& net : config.nets) {
    for (const InterfaceConfig& each : net.interfaces) meaning["nis"] += describe(net, each);
  }
  meaning["peers"] = Json::array();
  for (const PeerConfig& peer : config.peers) {
    Json& nids = meaning["peers"].emplace_back()["nids"];
    for (const Nid& nid : peer.nids) nids += to_string(nid);
  }
  meaning["routes"] = Json::array();
  meaning["routing"] = false;
  meaning["discovery"] = config.discovery;
  meaning["port"] = config.port;
  meaning["timeout"] = std::chrono::duration<double>(config.timeout).count();
  meaning["selftest"] = config.selftest;
  meaning["control"] = config.control.empty() ? Json() : Json(config.control.string());
  meaning["cores"] = config.cores.empty() ? Json() : Json(config.cores);
  meaning["spin"] = config.spin;
  return meaning;
}

}  // namespace

int check_files(const std::vector<std::filesystem::path>& files,
                const std::vector<std::string>& interfaces, bool as_json) {
  const auto host = interfaces.empty() ? config::this_host() : described_host(interfaces);
  if (!host) return refuse(host.error());
  const Result<Config> config = config::load(files, *host);
  if (!config) return refuse(config.error());
  print(describe(*config), as_json);
  return EXIT_SUCCESS;
}

}  // namespace railyard::tools
