// One end of a connection to the control socket. It carries one line of JSON each way:
//
//   {"command": "rails", "arguments": {"nid": "10.0.0.2@tcp"}}
//   {"result": {...}}   or   {"error": "a message for a person"}
#pragma once

#include <sys/un.h>

#include <chrono>
#include <filesystem>
#include <string>

#include "base/descriptor.hpp"
#include "control/json.hpp"
#include "railyard/status.hpp"

namespace railyard::control {

using Deadline = std::chrono::steady_clock::time_point;

inline Deadline deadline_in(std::chrono::steady_clock::duration time) {
  return std::chrono::steady_clock::now() + time;
}

/// Refuses a path that is too long for a Unix socket.
Result<sockaddr_un> socket_address(const std::filesystem::path& path);

/// A Unix stream socket that never blocks.
Descriptor stream_socket();

class Connection {
 public:
  explicit Connection(Descriptor socket) : socket_(std::move(socket)) {}

  /// Connects without waiting. The error is an errno.
  static tl::expected<Connection, int> open(const sockaddr_un& address);

  Result<> send(const Json& message, Deadline deadline);

  /// Reads up to a newline, or the end of the stream.
  Result<std::string> receive(std::size_t max_size, Deadline deadline);

  /// Any thread. Ends a send or a receive that is under way, and tells the other side.
  void shut_down();

  int descriptor() const { return socket_.get(); }

 private:
  Result<> wait_for(short events, Deadline deadline) const;

  Descriptor socket_;
};

}  // namespace railyard::control
