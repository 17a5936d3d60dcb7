// What a bench client and server say to each other.
//
// Each partition of the client has a session of its own. It sends a Hello ten times a second, and
// the server, which opens the session if it has none, replies with a Report. So one exchange starts
// a test, keeps it alive, collects its counts, and resumes it after the server has restarted.
//
// The client names its session by a random id, and the server by a random key. A server that has
// restarted chooses a new key, so messages meant for its predecessor match nothing.
#pragma once

#include <array>
#include <chrono>
#include <cstddef>
#include <cstdint>

#include "selftest/bench.hpp"
#include "selftest/deliveries.hpp"

namespace railyard::selftest {

inline constexpr std::uint32_t hello_portal = 60;   ///< At the server. The match bits are the id.
inline constexpr std::uint32_t data_portal = 61;    ///< At the server, under the key.
inline constexpr std::uint32_t report_portal = 62;  ///< At the client, under the id.
inline constexpr std::uint32_t answer_portal = 63;  ///< At the client, under the id.

inline constexpr Duration hello_interval = std::chrono::milliseconds(100);
inline constexpr Duration control_timeout = std::chrono::seconds(1);  ///< Of a Hello or Report.
inline constexpr Duration session_lease = std::chrono::seconds(5);    ///< For a silent client.

inline constexpr std::uint32_t max_inflight = 65536;
inline constexpr std::size_t max_window = 1024 << 20;          ///< Of inflight x size.
inline constexpr std::size_t max_verified_window = 256 << 20;  ///< It takes that much memory.
inline constexpr std::size_t max_sessions = 256;               ///< On one partition of a server.
inline constexpr std::size_t max_session_memory = 512 << 20;   ///< For all of those together.

/// The part of a test that both sides must know.
struct Plan {
  BenchTest test = BenchTest::put;
  bool verify = false;
  std::size_t size = 0;
  std::uint32_t inflight = 1;

  /// Whether it is within the limits above.
  Result<> check() const;

  /// Whether the server answers each put: with a pong, or to say that it has checked it.
  bool is_answered() const {
    return test == BenchTest::latency || (test == BenchTest::put && verify);
  }

  /// With `verify`, each message in flight lands in a slot of its own. Without, they share one.
  std::uint32_t offset_of(std::uint32_t slot) const {
    return verify ? static_cast<std::uint32_t>(slot * size) : 0;
  }

  /// After the others, for a planted duplicate.
  std::uint32_t spare_slot() const { return inflight; }

  /// The memory that all slots take.
  std::size_t landing_size() const { return offset_of(spare_slot()) + size; }
};

/// Client to server, in the header data of an empty put.
struct Hello {
  enum class Stage : std::uint8_t {
    running,
    finished,  ///< Nothing is in flight any more.
    leaving,   ///< Close the session, and do not reply.
  };

  Stage stage = Stage::running;
  Plan plan{};

  std::uint64_t encode() const;
  static Result<Hello> decode(std::uint64_t bits);
};

/// The header data of the server's reply. A refusal has no payload, and the others carry a Report.
enum class Reply : std::uint8_t {
  progress = 1,
  final_counts,  ///< To a Hello that said `finished`.
  refused_plan,
  refused_full,
};

struct Report {
  using Encoded = std::array<std::byte, 40>;

  std::uint64_t key = 0;
  Deliveries deliveries{};  ///< Since the session opened.

  Encoded encode() const;
  static Report decode(const Encoded& bytes);
};

}  // namespace railyard::selftest
