#include "control/listener.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/stat.h>

#include <thread>

#include "base/log.hpp"
#include "control/default_path.hpp"

namespace railyard::control {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;

constexpr unsigned max_default_names = 256;

tl::unexpected<Error> cannot_listen(const fs::path& path, int number = errno) {
  return failure("cannot make the control socket {}: {}", path.native(), errno_text(number));
}

// A socket looks stale between bind and listen, so nodes that start together take turns. The wait
// has a limit, since anyone who can read a folder can hold its lock.
Descriptor take_turn(const fs::path& path) {
  Descriptor folder(open(fs::absolute(path).parent_path().c_str(), O_RDONLY | O_CLOEXEC));
  const Deadline deadline = deadline_in(1s);
  while (flock(folder.get(), LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK &&
         std::chrono::steady_clock::now() < deadline) {
    std::this_thread::sleep_for(1ms);
  }
  return folder;
}

// False if a running node has the path.
Result<bool> vacate(const fs::path& path, const sockaddr_un& address) {
  const auto connection = Connection::open(address);
  if (connection || connection.error() == EAGAIN) return false;
  if (connection.error() == ENOENT) return true;
  if (connection.error() != ECONNREFUSED) return cannot_listen(path, connection.error());

  std::error_code ignored;
  if (!fs::is_socket(path, ignored)) {
    return failure("cannot make the control socket {}: a file that is not a socket is in the way",
                   path.native());
  }
  if (unlink(path.c_str()) != 0) return cannot_listen(path);
  return true;
}

}  // namespace

Result<Listener> Listener::open(const fs::path& configured) {
  if (configured.empty()) return open_default();
  auto claimed = claim(configured);
  if (!claimed) return failure(claimed);
  if (!*claimed) return failure("another node is using the control socket {}", configured.native());
  return std::move(**claimed);
}

Result<Listener> Listener::open_default() {
  const fs::path first = default_socket_path();
  if (mkdir(first.parent_path().c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    return cannot_listen(first);
  }
  if (const auto safe = check_default_folder(); !safe) return failure(safe);

  for (unsigned number = 1; number <= max_default_names; ++number) {
    auto claimed = claim(default_socket_path(number));
    if (!claimed) return failure(claimed);
    if (!*claimed) continue;
    if (number > 1) {
      log::info("another node has {}; reach this one with railctl --socket {}", first.native(),
                (*claimed)->path().native());
    }
    return std::move(**claimed);
  }
  return failure("{} nodes have their control sockets in {}: set `control` under [node]",
                 max_default_names, first.parent_path().native());
}

Result<std::optional<Listener>> Listener::claim(const fs::path& path) {
  const Result<sockaddr_un> address = socket_address(path);
  if (!address) return failure(address);

  const Descriptor turn = take_turn(path);
  const Result<bool> vacant = vacate(path, *address);
  if (!vacant) return failure(vacant);
  if (!*vacant) return std::nullopt;

  // Linux gives the file the mode that the socket had before bind.
  Descriptor socket = stream_socket();
  if (!socket || fchmod(socket.get(), S_IRUSR | S_IWUSR) != 0 ||
      bind(socket.get(), reinterpret_cast<const sockaddr*>(&*address), sizeof *address) != 0 ||
      listen(socket.get(), SOMAXCONN) != 0) {
    return cannot_listen(path);
  }
  return Listener(std::move(socket), path);
}

Listener::Listener(Descriptor socket, const fs::path& path)
    : socket_(std::move(socket)), path_(fs::absolute(path)) {}

Listener::~Listener() {
  if (socket_) unlink(path_.c_str());
}

std::optional<Connection> Listener::accept() {
  Descriptor socket(accept4(socket_.get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!socket) return std::nullopt;
  return Connection(std::move(socket));
}

}  // namespace railyard::control
