// What a node is made of. Load it from TOML, or fill it in by hand.
#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "railyard/nid.hpp"
#include "railyard/status.hpp"

namespace railyard {

inline constexpr unsigned max_partitions = 128;
inline constexpr unsigned max_nids_per_node = 199;

enum class DriverKind : std::uint8_t { dpdk, socket };

struct InterfaceConfig {
  std::string device{};  ///< A kernel interface or, for `dpdk`, a device with its arguments.
  Nid nid{};             ///< Its address, on its net.
  unsigned prefix_length = 0;
  std::optional<std::uint32_t> gateway{};  ///< `dpdk`: the IPv4 router to other subnets.
  std::optional<unsigned> mtu{};           ///< `dpdk`: a limit below what the port can do.
};

struct NetConfig {
  Net net{};
  DriverKind driver = DriverKind::socket;
  std::vector<InterfaceConfig> interfaces{};
  std::optional<unsigned> peer_credits{};  ///< Transfers in flight per rail. Unset: as many as fit.
  std::optional<unsigned> conns_per_peer{};  ///< `socket`: bulk connections each way, per rail.
};

struct PeerConfig {
  std::vector<Nid> nids{};  ///< The first is the primary.
};

struct Config {
  std::filesystem::path control{};  ///< The control socket. Empty means the default place.
  bool selftest = false;            ///< Answer `railctl bench`.
  std::chrono::milliseconds timeout = std::chrono::seconds(30);  ///< Deadline of a put or get.
  std::uint16_t port = 988;  ///< `socket`: the TCP port that this node and its peers listen on.
  bool discovery = true;     ///< Learn the other NIDs of a peer from the peer itself.

  std::vector<unsigned> cores{};  ///< One partition on each. Empty means one, on a free core.
  bool spin = false;              ///< Never sleep, even when idle.

  std::vector<NetConfig> nets{};
  std::vector<PeerConfig> peers{};

  /// "FILE:LINE" of settings such as "cpt.cores", for errors that show only when the node starts.
  std::map<std::string, std::string> origins{};

  /// Reads and validates files that together describe one node. An error has file, line and cause.
  static Result<Config> load(std::span<const std::filesystem::path> files);
  static Result<Config> load(const std::filesystem::path& file) { return load({&file, 1}); }

  /// The same for TOML text.
  static Result<Config> parse(std::string_view toml);
};

}  // namespace railyard
