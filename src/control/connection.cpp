#include "control/connection.hpp"

#include <nlohmann/json.hpp>
#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <limits>

#include "base/error.hpp"

namespace railyard::control {

Result<sockaddr_un> socket_address(const std::filesystem::path& path) {
  sockaddr_un address{.sun_family = AF_UNIX};
  constexpr std::size_t limit = sizeof address.sun_path - 1;
  if (path.native().size() > limit) {
    return failure("control socket {}: the path is longer than {} bytes", path.native(), limit);
  }
  path.native().copy(address.sun_path, limit);
  return address;
}

Descriptor stream_socket() {
  return Descriptor(socket(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
}

tl::expected<Connection, int> Connection::open(const sockaddr_un& address) {
  Descriptor socket = stream_socket();
  if (!socket ||
      connect(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    return tl::unexpected(errno);
  }
  return Connection(std::move(socket));
}

Result<> Connection::send(const Json& message, Deadline deadline) {
  // Text that a user gave may not be UTF-8.
  const std::string line = message.dump(-1, ' ', false, Json::error_handler_t::replace) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    if (auto ready = wait_for(POLLOUT, deadline); !ready) return ready;
    const ssize_t sent = ::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EAGAIN) return failure("{}", errno_text());
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
  return {};
}

void Connection::shut_down() {
  shutdown(socket_.get(), SHUT_RDWR);
}

Result<std::string> Connection::receive(std::size_t max_size, Deadline deadline) {
  std::string line;
  std::array<char, 16384> buffer{};
  for (bool ended = false; !ended;) {
    if (const auto ready = wait_for(POLLIN, deadline); !ready) return failure(ready);
    const ssize_t size = recv(socket_.get(), buffer.data(), buffer.size(), 0);
    if (size < 0 && errno == EAGAIN) continue;
    if (size < 0) return failure("{}", errno_text());
    if (size == 0 && line.empty()) return failure("the connection was closed");

    const std::string_view piece(buffer.data(), size);
    const std::size_t newline = piece.find('\n');
    line += piece.substr(0, newline);
    if (line.size() > max_size) return failure("longer than {} bytes", max_size);
    ended = size == 0 || newline != std::string_view::npos;
  }
  return line;
}

Result<> Connection::wait_for(short events, Deadline deadline) const {
  pollfd watched{socket_.get(), events, 0};
  for (;;) {
    const auto left =
        std::chrono::ceil<std::chrono::milliseconds>(deadline - std::chrono::steady_clock::now());
    if (left.count() <= 0) return failure("timed out");
    const auto limit = std::min<std::int64_t>(left.count(), std::numeric_limits<int>::max());
    if (poll(&watched, 1, static_cast<int>(limit)) > 0) return {};
  }
}

}  // namespace railyard::control
