#include "pmd/ethdev/dpdk/unix_socket.hpp"

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <cstring>
#include <filesystem>

#include "base/error.hpp"

namespace railyard::ethdev {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

// Calls bind(2) or connect(2).
bool call_with(auto call, const Descriptor& socket, const UnixAddress& address) {
  sockaddr_un raw{.sun_family = AF_UNIX};
  const std::size_t size =
      address.name.copy(raw.sun_path + (address.is_abstract ? 1 : 0), UnixAddress::longest_name);
  return call(socket.get(), reinterpret_cast<const sockaddr*>(&raw),
              offsetof(sockaddr_un, sun_path) + size + 1) == 0;
}

// A live listener answers a socket of the wrong type with EPROTOTYPE, and is not disturbed.
bool is_stale(const UnixAddress& address) {
  std::error_code none;
  const Descriptor probe(socket(AF_UNIX, SOCK_DGRAM | socket_flags, 0));
  return !address.is_abstract && std::filesystem::is_socket(address.name, none) &&
         !call_with(connect, probe, address) && errno == ECONNREFUSED;
}

// The argument of sendmsg(2) and recvmsg(2), with room for one descriptor.
struct Envelope : msghdr {
  explicit Envelope(const ControlMessage& message)
      : msghdr{}, body{const_cast<std::byte*>(message.bytes.data()), message.bytes.size()} {
    msg_iov = &body;
    msg_iovlen = 1;
    msg_control = control.data();
    msg_controllen = control.size();
  }

  iovec body;
  alignas(cmsghdr) std::array<char, CMSG_LEN(sizeof(int))> control{};
};

}  // namespace

Result<Descriptor> listen_on(const UnixAddress& address) {
  if (is_stale(address)) unlink(address.name.c_str());
  Descriptor listener(socket(AF_UNIX, SOCK_SEQPACKET | socket_flags, 0));
  fchmod(listener.get(), S_IRUSR | S_IWUSR);  // the file takes its mode from the socket
  if (call_with(bind, listener, address) && listen(listener.get(), 4) == 0) return listener;
  const int error = errno;
  return failure("cannot listen on {} ({}); {}", address.name, errno_text(error),
                 error == EADDRINUSE
                     ? "give each rail a socket of its own, and only one end role=server"
                     : "choose a socket in a directory that this user can write to");
}

Descriptor connect_to(const UnixAddress& address) {
  Descriptor connection(socket(AF_UNIX, SOCK_SEQPACKET | socket_flags, 0));
  return call_with(connect, connection, address) ? std::move(connection) : Descriptor();
}

Descriptor accept_from(const Descriptor& listener) {
  return Descriptor(accept4(listener.get(), nullptr, nullptr, socket_flags));
}

std::optional<ControlMessage> ControlMessage::receive(const Descriptor& socket) {
  ControlMessage message;
  Envelope envelope(message);
  const ssize_t size = recvmsg(socket.get(), &envelope, MSG_CMSG_CLOEXEC);
  if (size < 0) return std::nullopt;
  const cmsghdr* header = CMSG_FIRSTHDR(&envelope);
  if (header != nullptr && header->cmsg_type == SCM_RIGHTS) {
    int fd = -1;
    std::memcpy(&fd, CMSG_DATA(header), sizeof fd);
    message.attached = Descriptor(fd);
  }
  if (size != std::ssize(message.bytes)) return std::nullopt;
  return message;
}

bool ControlMessage::send(const Descriptor& socket) const {
  Envelope envelope(*this);
  cmsghdr* header = CMSG_FIRSTHDR(&envelope);
  header->cmsg_len = CMSG_LEN(sizeof(int));
  header->cmsg_level = SOL_SOCKET;
  header->cmsg_type = SCM_RIGHTS;
  const int fd = attached.get();
  std::memcpy(CMSG_DATA(header), &fd, sizeof fd);
  if (!attached) envelope.msg_controllen = 0;
  return sendmsg(socket.get(), &envelope, MSG_NOSIGNAL) == std::ssize(bytes);
}

}  // namespace railyard::ethdev
