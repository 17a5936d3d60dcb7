// Why a connection was closed on a peer.
#pragma once

#include <array>
#include <cstdint>
#include <string_view>

namespace railyard::sock {

enum class Fault : std::uint8_t {
  magic,     ///< Of a greeting, or the type of a frame.
  version,   ///< Not one that we speak, or not the one that we offered.
  length,    ///< A count or a payload past its limit, or an unknown type of message.
  role,      ///< An unknown type of connection, or not the inverse of ours.
  cookie,    ///< It acknowledges what is not outstanding.
  checksum,  ///< In a version that has none.
  address,   ///< It names the wrong NID.
  port,      ///< It comes from an unprivileged port.
  stall,     ///< Nothing moved until the deadline.
  none,
};

/// The counter of each fault.
inline constexpr std::array<std::string_view, static_cast<std::size_t>(Fault::none)> fault_names{
    "closed_bad_magic",     "closed_bad_version",       "closed_bad_length",
    "closed_bad_type",      "closed_bad_cookie",        "closed_bad_checksum",
    "closed_wrong_address", "closed_unprivileged_port", "closed_stalled"};

}  // namespace railyard::sock
