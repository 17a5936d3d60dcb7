// The Unix sockets that carry memif's control messages. None of them blocks.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>

#include "base/descriptor.hpp"
#include "railyard/status.hpp"

namespace railyard::ethdev {

struct UnixAddress {
  static constexpr std::size_t longest_name = 107;

  std::string name;
  bool is_abstract = false;
};

/// Replaces a socket file that nothing listens on. Only its owner may connect to the new one.
Result<Descriptor> listen_on(const UnixAddress& address);

/// Both give an empty descriptor, and errno, if they cannot do it at once.
Descriptor connect_to(const UnixAddress& address);
Descriptor accept_from(const Descriptor& listener);

struct ControlMessage {
  /// Nothing at the end of the connection, or if the message has another size.
  static std::optional<ControlMessage> receive(const Descriptor& socket);
  bool send(const Descriptor& socket) const;

  std::array<std::byte, 128> bytes{};
  Descriptor attached;
};

}  // namespace railyard::ethdev
