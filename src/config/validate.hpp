// The rules that every configuration obeys, whether it was read from files or made by hand.
#pragma once

#include <optional>
#include <string>

#include "railyard/config.hpp"

namespace railyard::config {

inline constexpr unsigned max_core_number = 8191;
inline constexpr unsigned min_mtu = 1400;
inline constexpr unsigned max_mtu = 65535;
inline constexpr unsigned max_peer_credits = 65535;
inline constexpr unsigned max_conns_per_peer = 127;

/// A broken rule. Settings are named by their path in TOML, such as "net[0].interfaces[1].mtu".
struct Violation {
  std::string setting;
  std::string cause;
  std::string first_use{};  ///< For a duplicate: the setting that it repeats.
};

std::optional<Violation> first_violation(const Config& config);

/// The error names the setting and the cause.
Result<> validate(const Config& config);

/// Puts in front of an error where the setting that caused it was written, or else its name.
tl::unexpected<Error> blame(const Config& config, const std::string& setting, const Error& error);

}  // namespace railyard::config
