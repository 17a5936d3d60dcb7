// The requests and replies of lnet_selftest. Each lists its `fields` in their order on the wire,
// where they follow the header with no padding; codec.hpp reads and writes them.
#pragma once

#include <array>
#include <chrono>
#include <cstdint>

#include "railyard/endpoint.hpp"

namespace railyard::selftest::lst {

/// A request is a put whose match bits are its service.
enum class Service : std::uint32_t {
  debug = 0,
  make_session = 1,
  remove_session = 2,
  batch = 3,
  add_test = 4,
  statistics = 5,
  brw = 11,
  ping = 12,
};

inline constexpr std::uint32_t test_portal = 50;       ///< Requests for brw and ping.
inline constexpr std::uint32_t framework_portal = 51;  ///< All other requests.
inline constexpr std::uint32_t transfer_portal = 52;  ///< Replies and bulk, under the caller's ids.

constexpr std::uint32_t portal_of(Service service) {
  return service >= Service::brw ? test_portal : framework_portal;
}

/// Header data that stock nodes ignore. Railyard echoes it in the reply, and so makes itself known.
inline constexpr std::uint64_t railyard_mark = 0x647261796c696172;

/// The only feature: brw lengths are in bytes, not in pages.
inline constexpr std::uint32_t byte_lengths = 0x1;
inline constexpr std::uint32_t known_features = byte_lengths;
inline constexpr std::uint32_t page_size = 4096;

inline constexpr std::uint32_t ping_magic = 0xbabeface;
inline constexpr std::uint32_t max_concurrency = 1024;
inline constexpr Duration rpc_timeout = std::chrono::seconds(64);

/// The status of a reply: an error number of Linux on x86.
enum class Code : std::uint32_t {
  ok = 0,
  not_found = 2,
  no_session = 3,
  no_memory = 12,
  busy = 16,
  invalid = 22,
  protocol = 71,
  bad_data = 74,
};

enum class Direction : std::uint32_t { read = 1, write = 2 };
enum class Check : std::uint32_t { none = 1, simple = 2, full = 3 };
enum class BatchAction : std::uint32_t { run = 1, stop = 2, query = 3 };

/// Ends at its first zero, if it has one.
using Name = std::array<char, 32>;

/// By default, "none".
struct SessionId {
  std::uint64_t console = ~std::uint64_t{0};  ///< A NID.
  std::uint64_t stamp = ~std::uint64_t{0};

  bool is_valid() const { return console != SessionId{}.console; }
  friend bool operator==(const SessionId&, const SessionId&) = default;
  static void fields(auto& self, auto& io) { io(self.console, self.stamp); }
};

/// What every reply of the framework starts with.
struct Verdict {
  Code status{};
  SessionId session{};  ///< The node's own. The console reads the node's state from it.

  static void fields(auto& self, auto& io) { io(self.status, self.session); }
};

struct DebugReply : Verdict {
  static constexpr std::uint32_t type = 11;
  std::uint32_t timeout_seconds = 0;
  std::uint32_t batches = 0;
  Name name{};

  static void fields(auto& self, auto& io) {
    io(self.status, self.session, self.timeout_seconds, self.batches, self.name);
  }
};

struct Debug {
  using Reply = DebugReply;
  static constexpr Service service = Service::debug;
  static constexpr std::uint32_t type = 10;
  std::uint64_t reply_id = 0;
  SessionId session{};
  std::uint32_t flags = 0;

  static void fields(auto& self, auto& io) { io(self.reply_id, self.session, self.flags); }
};

struct MakeSessionReply : Verdict {
  static constexpr std::uint32_t type = 1;
  std::uint32_t timeout_seconds = 0;
  Name name{};  ///< Of the session in the way.

  static void fields(auto& self, auto& io) {
    io(self.status, self.session, self.timeout_seconds, self.name);
  }
};

struct MakeSession {
  using Reply = MakeSessionReply;
  static constexpr Service service = Service::make_session;
  static constexpr std::uint32_t type = 0;
  std::uint64_t reply_id = 0;
  SessionId session{};
  std::uint32_t force = 0;
  Name name{};

  static void fields(auto& self, auto& io) {
    io(self.reply_id, self.session, self.force, self.name);
  }
};

struct RemoveSessionReply : Verdict {
  static constexpr std::uint32_t type = 3;
};

struct RemoveSession {
  using Reply = RemoveSessionReply;
  static constexpr Service service = Service::remove_session;
  static constexpr std::uint32_t type = 2;
  std::uint64_t reply_id = 0;
  SessionId session{};

  static void fields(auto& self, auto& io) { io(self.reply_id, self.session); }
};

struct ControlBatchReply : Verdict {
  static constexpr std::uint32_t type = 5;
  std::uint32_t active = 0;  ///< Tests of the batch, or units of one test.

  static void fields(auto& self, auto& io) { io(self.status, self.session, self.active); }
};

struct ControlBatch {
  using Reply = ControlBatchReply;
  static constexpr Service service = Service::batch;
  static constexpr std::uint32_t type = 4;
  std::uint64_t reply_id = 0;
  SessionId session{};
  std::uint64_t batch = 0;
  BatchAction action{};
  std::uint32_t test_number = 0;  ///< For a query: from 1, or 0 for the whole batch.
  std::uint32_t force = 0;

  static void fields(auto& self, auto& io) {
    io(self.reply_id, self.session, self.batch, self.action, self.test_number, self.force);
  }
};

struct AddTestReply : Verdict {
  static constexpr std::uint32_t type = 9;
};

struct AddTest {
  using Reply = AddTestReply;
  static constexpr Service service = Service::add_test;
  static constexpr std::uint32_t type = 8;
  std::uint64_t reply_id = 0;
  std::uint64_t bulk_id = 0;  ///< Of a client's list of destinations.
  SessionId session{};
  std::uint64_t batch = 0;
  Service test{};
  std::int32_t loops = 0;  ///< Negative: until stopped. For a server: the buffers that it needs.
  std::uint32_t concurrency = 0;
  std::uint8_t is_client = 0;
  std::uint8_t stop_on_error = 0;
  std::uint32_t destinations = 0;
  Direction direction{};  ///< From here on, for brw.
  Check check{};
  std::uint32_t length = 0;  ///< In pages, without `byte_lengths`.
  std::uint32_t offset = 0;  ///< Within the first page of a stock client's buffer.

  static void fields(auto& self, auto& io) {
    io(self.reply_id, self.bulk_id, self.session, self.batch, self.test, self.loops,
       self.concurrency, self.is_client, self.stop_on_error, self.destinations);
    if ((io.features & byte_lengths) == 0) return io(self.direction, self.length, self.check);
    io.template as<std::uint16_t>(self.direction);
    io.template as<std::uint16_t>(self.check);
    io(self.length, self.offset);
  }
};

/// Of one session.
struct SessionCounts {
  std::uint32_t running_ms = 0;
  std::uint32_t active_batches = 0;
  std::uint32_t zombies = 0;  ///< Sessions that have ended, but still have RPCs in flight.
  std::uint32_t brw_errors = 0;
  std::uint32_t ping_errors = 0;

  static void fields(auto& self, auto& io) {
    io(self.running_ms, self.active_batches, self.zombies, self.brw_errors, self.ping_errors);
  }
};

/// Since the node started.
struct RpcCounts {
  std::uint32_t errors = 0;
  std::uint32_t sent = 0;
  std::uint32_t received = 0;
  std::uint32_t dropped = 0;
  std::uint32_t expired = 0;
  std::uint64_t bytes_fetched = 0;
  std::uint64_t bytes_pushed = 0;

  static void fields(auto& self, auto& io) {
    io(self.errors, self.sent, self.received, self.dropped, self.expired, self.bytes_fetched,
       self.bytes_pushed);
  }
};

/// LNet's messages and their payload, since the node started.
struct TrafficCounts {
  std::uint32_t in_use = 0;
  std::uint32_t most_in_use = 0;
  std::uint32_t errors = 0;
  std::uint32_t sent = 0;
  std::uint32_t received = 0;
  std::uint32_t routed = 0;
  std::uint32_t dropped = 0;
  std::uint64_t bytes_sent = 0;
  std::uint64_t bytes_received = 0;
  std::uint64_t bytes_routed = 0;
  std::uint64_t bytes_dropped = 0;

  static void fields(auto& self, auto& io) {
    io(self.in_use, self.most_in_use, self.errors, self.sent, self.received, self.routed,
       self.dropped, self.bytes_sent, self.bytes_received, self.bytes_routed, self.bytes_dropped);
  }
};

struct StatisticsReply : Verdict {
  static constexpr std::uint32_t type = 7;
  SessionCounts counts{};
  RpcCounts rpcs{};
  TrafficCounts traffic{};

  static void fields(auto& self, auto& io) {
    io(self.status, self.session, self.counts, self.rpcs, self.traffic);
  }
};

struct Statistics {
  using Reply = StatisticsReply;
  static constexpr Service service = Service::statistics;
  static constexpr std::uint32_t type = 6;
  std::uint64_t reply_id = 0;
  SessionId session{};

  static void fields(auto& self, auto& io) { io(self.reply_id, self.session); }
};

struct BrwReply {
  static constexpr std::uint32_t type = 13;
  Code status{};

  static void fields(auto& self, auto& io) { io(self.status); }
};

/// The server moves the bulk: it puts for a read, and gets for a write.
struct Brw {
  using Reply = BrwReply;
  static constexpr Service service = Service::brw;
  static constexpr std::uint32_t type = 12;
  std::uint64_t reply_id = 0;
  std::uint64_t bulk_id = 0;
  Direction direction{};
  std::uint32_t length = 0;
  Check check{};

  static void fields(auto& self, auto& io) {
    io(self.reply_id, self.bulk_id, self.direction, self.length, self.check);
  }
};

struct PingReply {
  static constexpr std::uint32_t type = 15;
  Code status{};
  std::uint32_t magic = ping_magic;
  std::uint32_t sequence = 0;

  static void fields(auto& self, auto& io) { io(self.status, self.magic, self.sequence); }
};

struct Ping {
  using Reply = PingReply;
  static constexpr Service service = Service::ping;
  static constexpr std::uint32_t type = 14;
  std::uint64_t reply_id = 0;
  std::uint32_t magic = ping_magic;
  std::uint32_t sequence = 0;
  std::uint64_t seconds = 0;  ///< The caller's clock, which no server reads.
  std::uint64_t nanoseconds = 0;

  static void fields(auto& self, auto& io) {
    io(self.reply_id, self.magic, self.sequence, self.seconds, self.nanoseconds);
  }
};

}  // namespace railyard::selftest::lst
