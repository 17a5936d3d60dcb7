#include "config/toml.hpp"

#include <toml++/toml.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "base/ranges.hpp"
#include "config/spelling.hpp"

namespace railyard::config {
namespace {

using namespace std::string_view_literals;

struct Schema {
  std::string_view title;
  std::span<const std::string_view> keys;
};

constexpr std::array file_keys = {"node"sv, "cpt"sv, "net"sv, "peer"sv, "route"sv, "router"sv};
constexpr std::array node_keys = {"control"sv, "selftest"sv, "timeout"sv, "port"sv, "discovery"sv};
constexpr std::array cpt_keys = {"cores"sv, "spin"sv};
constexpr std::array net_keys = {"name"sv, "driver"sv, "interfaces"sv, "peer_credits"sv,
                                 "conns_per_peer"sv};
constexpr std::array interface_keys = {"device"sv, "address"sv, "gateway"sv, "mtu"sv};
constexpr std::array peer_keys = {"nids"sv};

constexpr Schema file_schema{"the file", file_keys};
constexpr Schema node_schema{"[node]", node_keys};
constexpr Schema cpt_schema{"[cpt]", cpt_keys};
constexpr Schema net_schema{"[[net]]", net_keys};
constexpr Schema interface_schema{"an interface", interface_keys};
constexpr Schema peer_schema{"[[peer]]", peer_keys};

std::string unknown_key(std::string_view key, const Schema& schema) {
  const std::string unknown = fmt::format("unknown key {:?} in {}", key, schema.title);
  for (const Schema& other : {node_schema, cpt_schema, net_schema, interface_schema, peer_schema}) {
    if (std::ranges::count(other.keys, key) != 0) {
      return fmt::format("{}; it belongs in {}", unknown, other.title);
    }
  }
  return fmt::format("{}; did you mean \"{}\"?", unknown, nearest(key, schema.keys));
}

/// One value of the file. What does not fit is thrown as an Error, for read_toml to catch.
class Value {
 public:
  Value(const toml::node& node, const Source& source, Draft& draft)
      : node_(&node), source_(&source), draft_(&draft) {}

  template <class... Args>
  [[noreturn]] void refuse(fmt::format_string<Args...> cause, Args&&... args) const {
    throw place().error(fmt::format(cause, std::forward<Args>(args)...));
  }

  template <class T>
  T accept(Result<T> result) const {
    if (!result) refuse("{}", result.error().message);
    return *std::move(result);
  }

  const toml::node* operator->() const { return node_; }

  bool flag() const {
    expect(node_->is_boolean(), "true or false");
    return **node_->as_boolean();
  }

  template <class T = unsigned>
  T number() const {
    expect(node_->is_integer(), "a whole number");
    const std::int64_t number = **node_->as_integer();
    if (!std::in_range<T>(number)) refuse("{} is out of range for {}", number, key_);
    return static_cast<T>(number);
  }

  std::chrono::milliseconds seconds() const {
    expect(node_->is_number(), "a number of seconds");
    // fmax and fmin turn NaN and huge values into ones that fit, and that the rules refuse.
    const double seconds = std::fmin(std::fmax(node_->value_or(0.0), 0), 1e9);
    return std::chrono::milliseconds(std::llround(seconds * 1000));
  }

  const std::string& text() const {
    expect(node_->is_string(), "text in quotes");
    const std::string& text = **node_->as_string();
    if (std::ranges::any_of(text, [](unsigned char letter) { return std::iscntrl(letter); })) {
      refuse("{} has a control character: {:?}", key_, text);
    }
    if (text.starts_with(' ') || text.ends_with(' ')) {
      refuse("{} starts or ends with a space: {:?}", key_, text);
    }
    return text;
  }

  /// In the draft, the elements come after `earlier` ones from other files.
  std::vector<Value> elements(std::string_view form = "a list in [ ]",
                              std::size_t earlier = 0) const {
    expect(node_->is_array(), form);
    std::vector<Value> elements;
    for (const toml::node& element : *node_->as_array()) {
      elements.push_back(child(element, fmt::format("each entry of {}", key_),
                               fmt::format("{}[{}]", path_, earlier + elements.size())));
    }
    return elements;
  }

  /// Call it before find() or get().
  void expect_table(const Schema& schema) const {
    expect(node_->is_table(), fmt::format("a table, as {} is", schema.title));
    for (const auto& [key, value] : *node_->as_table()) {
      if (std::ranges::count(schema.keys, key.str()) == 0) {
        Value(value, *source_, *draft_).refuse("{}", unknown_key(key.str(), schema));
      }
    }
  }

  std::optional<Value> find(const std::string& key) const {
    const toml::node* found = node_->as_table()->get(key);
    if (found == nullptr) return std::nullopt;
    return child(*found, key, path_.empty() ? key : path_ + "." + key);
  }

  Value get(const std::string& key) const {
    std::optional<Value> found = find(key);
    if (!found) refuse("the key \"{}\" is missing", key);
    return *std::move(found);
  }

 private:
  Place place() const { return {source_, node_->source().begin.line}; }

  Value child(const toml::node& node, std::string key, std::string path) const {
    Value value(node, *source_, *draft_);
    value.key_ = std::move(key);
    value.path_ = std::move(path);
    // Files may share a section, but not a setting.
    const auto [first, is_new] = draft_->places.try_emplace(value.path_, value.place());
    if (!is_new && !path_.empty()) {
      value.refuse("{} is already set at {}", value.key_, first->second.name());
    }
    return value;
  }

  void expect(bool fits, std::string_view form) const {
    if (fits) return;
    constexpr std::array found = {"nothing",        "a table",   "a list",        "text",
                                  "a whole number", "a decimal", "true or false", "a date",
                                  "a time",         "a date"};
    refuse("{} must be {}, not {}", key_, form, found.at(static_cast<std::size_t>(node_->type())));
  }

  const toml::node* node_;
  const Source* source_;
  Draft* draft_;
  std::string key_;
  std::string path_;
};

void read_node(const Value& node, Config& config) {
  node.expect_table(node_schema);
  if (const auto value = node.find("control")) config.control = value->text();
  if (const auto value = node.find("selftest")) config.selftest = value->flag();
  if (const auto value = node.find("timeout")) config.timeout = value->seconds();
  if (const auto value = node.find("port")) config.port = value->number<std::uint16_t>();
  if (const auto value = node.find("discovery")) config.discovery = value->flag();
}

std::vector<unsigned> read_cores(const Value& value) {
  if (value->is_string()) return value.accept(expand_ranges(value.text(), max_partitions));
  if (value->is_integer()) return {value.number()};
  std::vector<unsigned> cores;
  for (const Value& core : value.elements(R"(a number, a list or ranges like "2-5,8")")) {
    cores.push_back(core.number());
  }
  if (cores.empty()) value.refuse("cores is empty; leave it out for the default");
  return cores;
}

void read_cpt(const Value& cpt, Config& config) {
  cpt.expect_table(cpt_schema);
  if (const auto value = cpt.find("cores")) config.cores = read_cores(*value);
  if (const auto value = cpt.find("spin")) config.spin = value->flag();
}

DriverKind read_driver(const Value& value) {
  const std::string& name = value.text();
  if (name == "dpdk") return DriverKind::dpdk;
  if (name == "socket") return DriverKind::socket;
  if (name == "verbs") value.refuse("the verbs driver is not supported yet");
  value.refuse(R"(unknown driver "{}"; did you mean "{}"?)", name,
               nearest(name, std::array{"dpdk"sv, "socket"sv}));
}

std::uint32_t read_gateway(const Value& value) {
  const Result<Nid> gateway = Nid::parse(value.text() + "@tcp");
  if (!gateway || gateway->is_large()) {
    value.refuse(R"(the gateway "{}" is not an IPv4 address, like "10.2.0.1")", value.text());
  }
  return gateway->address32();
}

InterfaceConfig read_interface(const Value& entry, const NetConfig& net, const Host& host) {
  InterfaceConfig interface;
  std::optional<Address> address;
  if (entry->is_string()) {
    interface.device = entry.text();
  } else {
    entry.expect_table(interface_schema);
    interface.device = entry.get("device").text();
    if (const auto value = entry.find("address")) {
      address = value->accept(Address::parse(value->text()));
    }
    if (const auto value = entry.find("gateway")) interface.gateway = read_gateway(*value);
    if (const auto value = entry.find("mtu")) interface.mtu = value->number();
  }

  if (net.driver == DriverKind::socket) {
    address = entry.accept(resolve(host, interface.device, address));
  } else if (!address) {
    entry.refuse(
        R"(a dpdk interface needs an address: {{ device = {:?}, address = "10.2.0.5/16" }})",
        interface.device);
  }
  interface.nid = address->on(net.net);
  interface.prefix_length = address->prefix_length;
  return interface;
}

NetConfig read_net(const Value& table, const Host& host) {
  table.expect_table(net_schema);
  const Value name = table.get("name");
  NetConfig net{.net = name.accept(Net::parse(name.text()))};
  if (net.net.type != NetType::tcp) return net;  // the rules refuse it, whatever the host has

  if (const auto value = table.find("driver")) net.driver = read_driver(*value);
  if (const auto value = table.find("peer_credits")) net.peer_credits = value->number();
  if (const auto value = table.find("conns_per_peer")) net.conns_per_peer = value->number();
  for (const Value& entry : table.get("interfaces").elements()) {
    net.interfaces.push_back(read_interface(entry, net, host));
  }
  return net;
}

PeerConfig read_peer(const Value& table) {
  table.expect_table(peer_schema);
  PeerConfig peer;
  for (const Value& nid : table.get("nids").elements()) {
    peer.nids.push_back(nid.accept(Nid::parse(nid.text())));
  }
  return peer;
}

void read_file(const Value& file, const Host& host, Config& config) {
  file.expect_table(file_schema);
  if (const auto routes = file.find("route")) routes->refuse("[[route]] is not supported yet");
  if (const auto router = file.find("router")) router->refuse("[router] is not supported yet");
  if (const auto node = file.find("node")) read_node(*node, config);
  if (const auto cpt = file.find("cpt")) read_cpt(*cpt, config);
  if (const auto nets = file.find("net")) {
    for (const Value& net : nets->elements("a list of [[net]] sections", config.nets.size())) {
      config.nets.push_back(read_net(net, host));
    }
  }
  if (const auto peers = file.find("peer")) {
    for (const Value& peer : peers->elements("a list of [[peer]] sections", config.peers.size())) {
      config.peers.push_back(read_peer(peer));
    }
  }
}

}  // namespace

Result<> read_toml(const Source& source, const Host& host, Draft& draft) {
  try {
    const toml::table file = toml::parse(source.text());
    read_file(Value(file, source, draft), host, draft.config);
    return {};
  } catch (const toml::parse_error& error) {
    return tl::unexpected(Place{&source, error.source().begin.line}.error(error.description()));
  } catch (const Error& error) {
    return tl::unexpected(error);
  }
}

}  // namespace railyard::config
