#include "pmd/sock/kernel/socket.hpp"

#include <linux/sockios.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/ioctl.h>
#include <sys/socket.h>

#include <cerrno>

namespace railyard::sock {
namespace {

// A search for a source port gives up after this many, and the next dial goes on from there.
constexpr unsigned ports_per_dial = 32;

// What the kernel holds but has not sent can no longer take another rail, and grows cold in the
// cache.
constexpr int most_unsent = 128 << 10;

union SocketAddress {
  SocketAddress() : v6{} {}

  SocketAddress(const Nid& nid, std::uint16_t port) : v6{} {
    any.sa_family = nid.is_large() ? AF_INET6 : AF_INET;
    v4.sin_port = htons(port);  // in the same place for both
    void* ip = nid.is_large() ? static_cast<void*>(&v6.sin6_addr) : &v4.sin_addr;
    std::memcpy(ip, nid.address().data(), nid.address().size());
  }

  sockaddr any;
  sockaddr_in v4;
  sockaddr_in6 v6;
};

Socket::Moved moved_by(ssize_t result) {
  if (result > 0) return result;
  if (result < 0 && (errno == EAGAIN || errno == EINTR)) return 0;
  return std::nullopt;
}

msghdr message_of(std::span<const iovec> parts) {
  return {.msg_iov = const_cast<iovec*>(parts.data()), .msg_iovlen = parts.size()};
}

}  // namespace

template <class T>
bool Socket::set(int level, int option, const T& value) const {
  return setsockopt(descriptor(), level, option, &value, sizeof value) == 0;
}

// An accepted socket inherits all of this from its listener.
Socket::Made Socket::bind(const Binding& binding, std::uint16_t port) {
  const SocketAddress address(binding.address, port);
  Socket made(::socket(address.any.sa_family, SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0));
  const std::string& device = binding.device;
  const bool is_bound =
      made.descriptor_ && made.set(SOL_SOCKET, SO_REUSEADDR, 1) &&
      made.set(IPPROTO_IP, IP_FREEBIND, 1) &&  // a new IPv6 address is tentative for a while
      made.set(IPPROTO_TCP, TCP_NODELAY, 1) &&
      made.set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, most_unsent) &&
      (device.empty() || setsockopt(made.descriptor(), SOL_SOCKET, SO_BINDTODEVICE, device.data(),
                                    device.size()) == 0) &&
      ::bind(made.descriptor(), &address.any, sizeof address) == 0;
  if (!is_bound) return tl::unexpected(errno);
  return made;
}

Socket::Made Socket::listen(const Binding& binding, std::uint16_t port) {
  Made made = bind(binding, port);
  if (made && ::listen(made->descriptor(), SOMAXCONN) != 0) return tl::unexpected(errno);
  return made;
}

// One source port serves any number of peers, since only the whole pair of ends must be unique.
Socket::Made Socket::dial(const Binding& binding, const Nid& remote, std::uint16_t port,
                          unsigned& rotor) {
  constexpr unsigned port_count = last_privileged_port + 1 - first_source_port;
  const SocketAddress address(remote, port);
  for (unsigned tried = 0; tried < ports_per_dial; ++tried) {
    const auto source = static_cast<std::uint16_t>(last_privileged_port - rotor++ % port_count);
    if (source == port) continue;
    Made made = bind(binding, source);
    if (made &&
        (connect(made->descriptor(), &address.any, sizeof address) == 0 || errno == EINPROGRESS)) {
      return made;
    }
    const int error = made ? errno : made.error();
    if (error != EADDRINUSE && error != EADDRNOTAVAIL) return tl::unexpected(error);
  }
  return tl::unexpected(EADDRINUSE);
}

Socket::Made Socket::accept() const {
  Socket made(accept4(descriptor(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!made.descriptor_) return tl::unexpected(errno);
  return made;
}

bool Socket::is_from_privileged_port() const {
  SocketAddress address;
  socklen_t size = sizeof address;
  return getpeername(descriptor(), &address.any, &size) == 0 &&
         ntohs(address.v4.sin_port) <= last_privileged_port;
}

Socket::Moved Socket::read(std::span<const iovec> parts) const {
  msghdr message = message_of(parts);
  return moved_by(recvmsg(descriptor(), &message, 0));
}

Socket::Moved Socket::read(MutableBytes bytes) const {
  return moved_by(recv(descriptor(), bytes.data(), bytes.size(), 0));
}

Socket::Moved Socket::write(std::span<const iovec> parts) const {
  if (parts.empty()) return 0;
  if (parts.size() == 1)
    return write(Bytes(static_cast<std::byte*>(parts[0].iov_base), parts[0].iov_len));
  const msghdr message = message_of(parts);
  return moved_by(sendmsg(descriptor(), &message, MSG_NOSIGNAL));
}

Socket::Moved Socket::write(Bytes bytes) const {
  return moved_by(send(descriptor(), bytes.data(), bytes.size(), MSG_NOSIGNAL));
}

std::optional<std::size_t> Socket::unacknowledged() const {
  int size = 0;
  if (ioctl(descriptor(), SIOCOUTQ, &size) != 0) return std::nullopt;
  return size;
}

Duration Socket::round_trip() const {
  tcp_info info{};
  socklen_t size = sizeof info;
  getsockopt(descriptor(), IPPROTO_TCP, TCP_INFO, &info, &size);
  return std::chrono::microseconds(info.tcpi_rtt);
}

void Socket::acknowledge_now() const {
  set(IPPROTO_TCP, TCP_QUICKACK, 1);
}

void Socket::shut_down() const {
  shutdown(descriptor(), SHUT_RDWR);
  set(SOL_SOCKET, SO_LINGER, linger{.l_onoff = 1, .l_linger = 0});
}

}  // namespace railyard::sock
