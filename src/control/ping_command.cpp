#include "control/ping_command.hpp"

#include <nlohmann/json.hpp>

#include <cerrno>

#include "base/error.hpp"
#include "control/client.hpp"

namespace railyard::control {
namespace {

Json describe(const PeerReport& peer) {
  Json interfaces = Json::array();
  for (const Nid& nid : peer.nids) interfaces.push_back({{"nid", to_string(nid)}});
  return {{"primary nid", to_string(peer.primary)},
          {"Multi-Rail", peer.is_multi_rail},
          {"peer_ni", std::move(interfaces)}};
}

// One NID that does not answer spoils nothing for the others: it is listed under "manage".
Result<Json> ask_each(const Request& request, const char* verb, decltype(&Node::ping) ask) {
  const Result<Duration> timeout = request.timeout(default_ping_timeout);
  if (!timeout) return failure(timeout);
  std::vector<Nid> nids;
  for (const auto& text : request.arguments.at("nids").get<std::vector<std::string>>()) {
    const Result<Nid> nid = Nid::parse(text);
    if (!nid) return failure(nid);
    nids.push_back(*nid);
  }

  Json result = Json::object();
  for (const Nid& nid : nids) {
    const Result<PeerReport> peer = (request.node.*ask)(nid, *timeout, request.stop);
    if (request.stop.stop_requested()) return failure("{} was interrupted", verb);
    if (peer) {
      result[verb].push_back(describe(*peer));
    } else {
      result["manage"].push_back({{verb, {{"errno", -EIO}, {"descr", peer.error().message}}}});
    }
  }
  return result;
}

}  // namespace

Result<Json> run_ping_command(const Request& request) {
  return ask_each(request, "ping", &Node::ping);
}

Result<Json> run_discover_command(const Request& request) {
  return ask_each(request, "discover", &Node::discover);
}

Result<Json> set_discovery(const Request& request) {
  const Json& value = request.arguments.at("value");
  if (value != 0 && value != 1) return failure("discovery is 0 or 1");
  request.node.set_discovery(value == 1);
  return Json{{"global", {{"discovery", value}}}};
}

}  // namespace railyard::control
