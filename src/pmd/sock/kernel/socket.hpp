// A non-blocking TCP socket, and the system calls that the driver makes on it.
#pragma once

#include <sys/uio.h>

#include <optional>
#include <string>

#include "base/bytes.hpp"
#include "base/descriptor.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::sock {

/// Where the sockets of one local NID are bound.
struct Binding {
  Nid address;
  std::string device;  ///< Empty to leave the choice to the routing table.
};

class Socket {
 public:
  /// The error is an errno.
  using Made = tl::expected<Socket, int>;

  /// The bytes moved, which are 0 if the call would block. Nothing if the stream has ended.
  using Moved = std::optional<std::size_t>;

  static constexpr std::uint16_t first_source_port = 512;
  static constexpr std::uint16_t last_privileged_port = 1023;

  Socket() = default;

  static Made bind(const Binding& binding, std::uint16_t port);
  static Made listen(const Binding& binding, std::uint16_t port);

  /// Starts to connect from a privileged port. `rotor` spreads the search for a free one.
  static Made dial(const Binding& binding, const Nid& remote, std::uint16_t port, unsigned& rotor);

  Made accept() const;
  bool is_from_privileged_port() const;

  int descriptor() const { return descriptor_.get(); }

  Moved read(std::span<const iovec> parts) const;
  Moved read(MutableBytes bytes) const;
  Moved write(std::span<const iovec> parts) const;
  Moved write(Bytes bytes) const;

  /// The bytes written that the peer's TCP has not acknowledged.
  std::optional<std::size_t> unacknowledged() const;
  Duration round_trip() const;

  /// Sends the acknowledgement that TCP is holding back for an answer to carry.
  void acknowledge_now() const;

  /// Ends both directions. What has arrived can still be read, and what has not left by the time
  /// that the socket is destroyed never will.
  void shut_down() const;

 private:
  explicit Socket(int descriptor) : descriptor_(descriptor) {}

  template <class T>
  bool set(int level, int option, const T& value) const;

  Descriptor descriptor_;
};

}  // namespace railyard::sock
