// Sending and receiving. An Endpoint exposes buffers to peers, puts into and gets from theirs, and
// reports what happened as events:
//
//   endpoint.expose({.portal = 9, .match_bits = 1, .memory = inbox});
//   endpoint.put({.to = peer, .portal = 9, .match_bits = 1, .data = greeting, .tag = 7});
//   for (const Event& event : endpoint.poll()) ...
//
// Every put or get that is accepted ends in exactly one event, by its deadline. Its memory belongs
// to Railyard until then. Messages may overtake each other.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <span>

#include "railyard/memory.hpp"
#include "railyard/nid.hpp"
#include "railyard/status.hpp"

namespace railyard {

using Duration = std::chrono::nanoseconds;
using Time = std::chrono::time_point<std::chrono::steady_clock, Duration>;

inline constexpr std::size_t max_message_size = 1 << 20;
inline constexpr std::size_t max_exposure_size = 0xffffffff;
inline constexpr std::size_t max_segments = 256;
inline constexpr unsigned portal_count = 64;  ///< Portal 0 is the node's own, for ping and push.
inline constexpr Duration max_timeout = std::chrono::hours(1);

/// A local interface: its place in Node::nids().
using InterfaceIndex = std::uint8_t;
inline constexpr InterfaceIndex any_interface = 0xff;

/// Writes `data` into the buffer that the peer exposes under `portal` and `match_bits`.
struct Put {
  Nid to{};  ///< Any NID of the peer.
  std::uint32_t portal = 0;
  std::uint64_t match_bits = 0;
  ConstMemory data{};
  std::uint32_t offset = 0;       ///< Where to write, if the buffer lets senders choose.
  bool ack = false;               ///< Complete once the data is in the buffer, not just the node.
  std::uint64_t header_data = 0;  ///< Handed to the receiver in its event.
  std::uint64_t tag = 0;          ///< Handed back in the completion.
  Duration timeout{};             ///< Zero means the node's.

  /// To answer a request, pass on its event's `interface`. A peer that is not multi-rail takes each
  /// of our NIDs for another node, so for such a peer this one is used.
  InterfaceIndex asked_on = any_interface;
};

/// Fills `into` from the buffer that the peer exposes under `portal` and `match_bits`.
struct Get {
  Nid from{};  ///< Any NID of the peer.
  std::uint32_t portal = 0;
  std::uint64_t match_bits = 0;
  Memory into{};
  std::uint32_t offset = 0;                 ///< Where to read, if the buffer lets senders choose.
  std::uint64_t tag = 0;                    ///< Handed back in the completion.
  Duration timeout{};                       ///< Zero means the node's.
  InterfaceIndex asked_on = any_interface;  ///< As in a Put.
};

enum class Access : std::uint8_t { put = 1, get = 2, put_and_get = 3 };

/// Who says where in a buffer a message goes.
enum class Offsets : std::uint8_t {
  sender,  ///< The message's own `offset`.
  append,  ///< Each message follows the one before.
};

/// A buffer that peers may reach: LNet's match entry and memory descriptor in one. Of the exposures
/// on a partition that match a message, the oldest takes it.
struct Exposure {
  static constexpr std::uint32_t unlimited = 0xffffffff;

  std::uint32_t portal = 0;
  std::uint64_t match_bits = 0;
  std::uint64_t ignore_bits = 0;  ///< Bits that need not agree. With none, matching is O(1).
  Nid peer{};                     ///< Any NID of the one peer that may match. By default, all may.
  Memory memory{};
  Access access = Access::put;
  Offsets offsets = Offsets::sender;
  std::uint32_t uses = unlimited;  ///< LNet's threshold: unlinked after this many messages.
  std::uint32_t max_size = 0;      ///< If set, a message's limit; unlinked when less room is left.
  bool truncate = false;           ///< Take the start of a message that is too long, not drop it.
  bool acks = true;                ///< Answer puts that ask for an ack.
  std::uint64_t tag = 0;           ///< Handed back in each event.
};

/// Names an exposure. It is harmless to use after the exposure has gone.
enum class ExposureId : std::uint64_t {};

enum class EventKind : std::uint8_t {
  put_done,  ///< Completes one of our puts.
  get_done,  ///< Completes one of our gets.
  written,   ///< A peer has put into one of our exposures.
  read,      ///< A peer has got from one of our exposures.
  unlinked,  ///< An idle exposure was withdrawn.
};

struct Event {
  EventKind kind{};
  Status status = Status::ok;
  bool unlinked = false;  ///< This is an exposure's last event, and its memory is free again.
  std::uint8_t portal = 0;
  Nid peer{};  ///< The peer's primary NID.
  std::uint64_t tag = 0;
  std::uint64_t match_bits = 0;              ///< For `written` and `read`, like `portal`.
  std::uint64_t header_data = 0;             ///< For `written`.
  std::uint32_t offset = 0;                  ///< For `written` and `read`: where in the exposure.
  std::uint32_t length = 0;                  ///< Bytes moved.
  std::uint32_t requested = 0;               ///< Bytes asked for; more than `length` if truncated.
  InterfaceIndex interface = any_interface;  ///< For `written` and `read`: where it came in.
};

/// One user's door to a node. Use it from one thread at a time.
class Endpoint {
 public:
  Endpoint() = default;
  Endpoint(const Endpoint&) = delete;
  Endpoint& operator=(const Endpoint&) = delete;
  virtual ~Endpoint() = default;

  /// Peers can match the buffer from the moment this returns until an event says `unlinked`.
  virtual Result<ExposureId> expose(const Exposure& exposure) = 0;

  /// Stops further matches. Once those under way have ended, an event says `unlinked`.
  virtual void withdraw(ExposureId id) = 0;

  /// Accepts requests from the front, and returns how many: fewer than all if the queue is full.
  /// Then poll, and offer the rest again.
  [[nodiscard]] virtual std::size_t put(std::span<const Put> batch) = 0;
  [[nodiscard]] virtual std::size_t get(std::span<const Get> batch) = 0;

  /// False if the queue is full.
  [[nodiscard]] bool put(const Put& request) { return put(std::span(&request, 1)) == 1; }
  [[nodiscard]] bool get(const Get& request) { return get(std::span(&request, 1)) == 1; }

  /// The events since the last call, valid until the next. It never blocks. Peers that send to an
  /// endpoint that is not polled are held back, and lose nothing.
  virtual std::span<const Event> poll() = 0;
};

/// An endpoint for an ordinary application thread. Destroy it before its node: that cancels its
/// operations and withdraws its exposures, and returns when none of their memory is in use.
class ThreadEndpoint : public Endpoint {
 public:
  /// As poll(), but sleeps until there is an event. Empty if `timeout` passes first.
  virtual std::span<const Event> wait(Duration timeout) = 0;
};

/// An endpoint inside a poll loop, lent to a Task. Nothing crosses a core to reach the wire.
class LoopEndpoint : public Endpoint {
 public:
  /// The time at the start of this turn of the loop.
  virtual Time now() const = 0;

  /// Makes sure that the task runs at `time`, even if the loop is idle. Replaces an earlier call.
  virtual void wake_at(Time time) = 0;
};

/// Code that runs on every turn of a poll loop, so it must not block or throw. After it is done, it
/// is destroyed as soon as none of its memory is in use.
class Task {
 public:
  enum class State : std::uint8_t {
    busy,  ///< It did something, so the loop keeps spinning.
    idle,  ///< The loop may sleep until there is an event.
    done,
  };

  virtual ~Task() = default;
  virtual State run(LoopEndpoint& endpoint) = 0;
};

}  // namespace railyard
