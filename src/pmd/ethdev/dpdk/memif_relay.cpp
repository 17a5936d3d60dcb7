#include "pmd/ethdev/dpdk/memif_relay.hpp"

#include <poll.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>

#include "base/error.hpp"
#include "pmd/ethdev/dpdk/device.hpp"
#include "pmd/ethdev/dpdk/unix_socket.hpp"

namespace railyard::ethdev {
namespace {

enum class Type : std::uint16_t {
  add_region = 4,
  add_ring = 5,
  connect = 6,
  connected = 7,
  disconnect = 8,
};

template <class T>
T field(const ControlMessage& message, std::size_t offset) {
  return load<T, ByteOrder::native>(&message.bytes[offset]);
}

Type type_of(const ControlMessage& message) {
  return Type{field<std::uint16_t>(message, 0)};
}

std::string reason_of(const ControlMessage& disconnect) {
  const char* text = reinterpret_cast<const char*>(&disconnect.bytes[6]);
  return {text, std::find_if_not(text, text + 96, [](unsigned char c) { return std::isprint(c); })};
}

// The shared memory that a client offers. A server's driver would take any, then use rings that are
// not there, and corrupt those whose buffers are smaller than a frame.
class Offer {
 public:
  Result<> note(const ControlMessage& message, std::size_t max_frame) {
    constexpr std::size_t descriptor_size = 16;
    if (type_of(message) == Type::add_region) bytes_ += field<std::uint64_t>(message, 4);
    if (type_of(message) == Type::add_ring) {
      ++rings_;
      slots_ += std::uint64_t{1} << (field<std::uint8_t>(message, 12) % 32);
    }
    if (type_of(message) != Type::connect) return {};
    if (rings_ != 2 * memory_queues) {
      return failure("the client must have {} queues each way", memory_queues);
    }
    if (bytes_ / slots_ < max_frame + descriptor_size) {
      return failure("the client's buffers are too small; give both ends the same bsize");
    }
    return {};
  }

 private:
  std::uint64_t bytes_ = 0;
  std::uint64_t slots_ = 0;
  unsigned rings_ = 0;
};

// The socket that has something to say, or null if the port is closing.
const Descriptor* wait_for_either(const MemifRelay& relay) {
  std::array<pollfd, 3> watched{
      {{relay.stop.get(), POLLIN}, {relay.driver.get(), POLLIN}, {relay.peer.get(), POLLIN}}};
  while (poll(watched.data(), watched.size(), -1) <= 0) continue;
  if (watched[0].revents != 0) return nullptr;
  return watched[1].revents != 0 ? &relay.driver : &relay.peer;
}

// True if the ends are connected, false if one went away.
Result<bool> shake_hands(const MemifRelay& relay) {
  Offer offer;
  while (const Descriptor* from = wait_for_either(relay)) {
    const auto message = ControlMessage::receive(*from);
    if (!message) break;
    if (auto fits = offer.note(*message, relay.max_frame); !fits) return failure(fits);
    const bool sent = message->send(from == &relay.peer ? relay.driver : relay.peer);
    if (type_of(*message) == Type::disconnect) {
      return failure("{}; give both ends the same id and secret", reason_of(*message));
    }
    if (!sent) break;
    if (type_of(*message) == Type::connected) return true;
  }
  return false;
}

// The driver closes its end as the last step of disconnecting.
void hang_up(const Descriptor& driver) {
  constexpr int patience_ms = 1000;
  shutdown(driver.get(), SHUT_WR);
  pollfd closed{driver.get(), POLLRDHUP, 0};
  while (poll(&closed, 1, patience_ms) < 0) continue;
}

}  // namespace

Result<> MemifRelay::run() {
  const Result<bool> connected = shake_hands(*this);
  if (connected.value_or(false)) {
    gate.open();
    wait_for_either(*this);  // all that is left to say is goodbye
    gate.close();
  }
  hang_up(driver);
  return connected.map([](bool /*was_connected*/) {});
}

}  // namespace railyard::ethdev
