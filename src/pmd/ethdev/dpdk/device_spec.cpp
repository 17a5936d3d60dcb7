#include "pmd/ethdev/dpdk/device_spec.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/error.hpp"
#include "base/number.hpp"

namespace railyard::ethdev {
namespace {

struct Driver {
  std::string_view prefix;
  DeviceKind kind;
};

constexpr std::array<Driver, 6> drivers{{{"net_memif", DeviceKind::memif},
                                         {"net_ring", DeviceKind::ring},
                                         {"eth_ring", DeviceKind::ring},
                                         {"net_af_packet", DeviceKind::af_packet},
                                         {"eth_af_packet", DeviceKind::af_packet},
                                         {"net_af_xdp", DeviceKind::af_xdp}}};

const Driver* driver_of(std::string_view name) {
  const auto* found = std::ranges::find_if(
      drivers, [&](const Driver& driver) { return name.starts_with(driver.prefix); });
  return found != drivers.end() ? found : nullptr;
}

std::string_view key_of(std::string_view argument) {
  return argument.substr(0, argument.find('='));
}

}  // namespace

DeviceSpec::DeviceSpec(std::string_view text) : name_(text.substr(0, text.find(','))) {
  for (std::size_t comma = text.find(','); comma != text.npos;) {
    const std::size_t start = comma + 1;
    comma = text.find(',', start);
    arguments_.emplace_back(text.substr(start, comma - start));
  }
  for (const std::string_view bus : {"pci:", "vdev:"}) {
    if (!name_.starts_with(bus)) continue;
    bus_ = bus;
    name_.erase(0, bus.size());
  }
}

DeviceKind DeviceSpec::kind() const {
  const Driver* driver = driver_of(name_);
  return driver != nullptr ? driver->kind : DeviceKind::nic;
}

std::string DeviceSpec::text() const {
  return fmt::format("{}{}{}{}", bus_, name_, arguments_.empty() ? "" : ",",
                     fmt::join(arguments_, ","));
}

std::optional<std::string> DeviceSpec::find(std::string_view key) const {
  const auto found = std::ranges::find(arguments_, key, key_of);
  if (found == arguments_.end()) return std::nullopt;
  return found->substr(std::min(found->size(), key.size() + 1));
}

Result<unsigned> DeviceSpec::number(std::string_view key, unsigned fallback, unsigned least,
                                    unsigned most) {
  set_default(key, std::to_string(fallback));
  const std::string digits = *find(key);
  const auto value = parse_number<unsigned>(digits);
  if (value && *value >= least && *value <= most) return *value;
  return failure("{}={} is not a number from {} to {}", key, digits, least, most);
}

void DeviceSpec::set(std::string_view key, std::string_view value) {
  std::erase_if(arguments_, [&](const std::string& given) { return key_of(given) == key; });
  set_default(key, value);
}

void DeviceSpec::set_default(std::string_view key, std::string_view value) {
  if (!find(key)) arguments_.push_back(fmt::format("{}={}", key, value));
}

Result<> DeviceSpec::allow_only(std::initializer_list<std::string_view> keys) const {
  for (const std::string& argument : arguments_) {
    const std::string_view key = key_of(argument);
    if (std::ranges::count(keys, key) == 0) {
      return failure("unknown argument '{}'; it takes {}", key, fmt::join(keys, ", "));
    }
    if (argument.size() <= key.size() + 1) return failure("{} needs a value", key);
    if (std::ranges::count(arguments_, key, key_of) > 1) return failure("{} is given twice", key);
  }
  return {};
}

Result<> DeviceSpec::check() const {
  const auto require = [this](std::string_view key, std::string_view advice) -> Result<> {
    if (find(key)) return {};
    return failure("{}", advice);
  };
  const auto require_interface = [&] {
    return require("iface", "it names no kernel interface; add iface=NAME");
  };
  switch (kind()) {
    case DeviceKind::memif:
      return allow_only({"role", "socket", "socket-abstract", "id", "secret", "bsize", "rsize",
                         "mac", "zero-copy"})
          .and_then([&] {
            return require("socket", "it names no socket; give both ends the same socket=PATH");
          })
          .and_then([&] { return check_memif(); });
    case DeviceKind::ring:
      return allow_only({"pair"}).and_then([&] {
        return require("pair", "it has no other end; give two ports the same pair=NAME");
      });
    case DeviceKind::af_packet:
      return allow_only({"iface", "qpairs", "blocksz", "framesz", "framecnt", "qdisc_bypass"})
          .and_then(require_interface);
    case DeviceKind::af_xdp:
      return require_interface();
    case DeviceKind::nic:
      break;
  }
  return {};
}

Result<> DeviceSpec::check_memif() const {
  const std::string role = find("role").value_or("client");
  if (role != "server" && role != "client") return failure("role must be server or client");
  if (find("zero-copy").value_or("no") != "no") {
    return failure("zero-copy would show the peer all of this node's buffers; leave it out");
  }
  return {};
}

void DeviceSpec::make_name_unique() {
  static std::atomic<unsigned> made = 0;
  if (const Driver* driver = driver_of(name_)) name_ = fmt::format("{}{}", driver->prefix, made++);
}

}  // namespace railyard::ethdev
