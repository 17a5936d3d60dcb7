// The messages that one partition of a client sends, and what became of them.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <type_traits>

#include "selftest/histogram.hpp"
#include "selftest/protocol.hpp"
#include "selftest/verifier.hpp"

namespace railyard::selftest {

/// The tag of events that are not the traffic's. No time or sequence reaches it.
inline constexpr std::uint64_t control_tag = ~std::uint64_t{0};

/// Requests in one call: enough to hide the call, and few enough to stay in the first-level cache.
inline constexpr std::size_t batch_size = 128;

struct Tally {
  std::uint64_t sent = 0;
  std::uint64_t unfinished = 0;               ///< Requests that have yet to complete.
  DeliveryMeter succeeded;                    ///< Requests that completed without an error.
  DeliveryMeter landed;                       ///< Gets and pongs.
  std::array<std::uint64_t, 256> failures{};  ///< By Status.
  Histogram latencies;

  void fail(Status status, std::uint64_t count = 1) {
    failures[static_cast<std::size_t>(status)] += count;
  }
};

struct TrafficSetup {
  BenchOptions options;
  Plan plan;
  Pattern pattern;
  MutableBytes landing;  ///< Of `plan.landing_size()` bytes.
};

class Traffic {
 public:
  virtual ~Traffic() = default;

  /// Sends to the session with this key from now on. The one before, if any, is gone.
  virtual void aim(std::uint64_t key, Time now) = 0;

  /// Fills the window, as far as the endpoint has room.
  virtual void send(LoopEndpoint& endpoint) = 0;

  /// Handles the events up to the first with `control_tag`, and returns how many.
  virtual std::size_t take(std::span<const Event> events, Time now) = 0;

  /// Called about every `hello_interval`, to give up on answers that will not come.
  virtual void expire(Time /*now*/) {}

  /// Nothing is in flight.
  virtual bool is_drained() const = 0;
};

/// Puts or gets that nobody checks or answers: one buffer, and as little work as can be.
std::unique_ptr<Traffic> make_stream_traffic(const TrafficSetup& setup, Tally& tally);

/// Verified messages and ping-pong, where each message holds a slot until it has been checked.
std::unique_ptr<Traffic> make_slot_traffic(const TrafficSetup& setup, Tally& tally);

// The two kinds of request, made and submitted alike.

inline void prepare(Put& put, const TrafficSetup& setup, std::uint64_t key) {
  put = {.to = setup.options.to,
         .portal = data_portal,
         .match_bits = key,
         .data = setup.pattern.bytes().first(setup.plan.size),
         .timeout = setup.options.timeout};
}

inline void prepare(Get& get, const TrafficSetup& setup, std::uint64_t key) {
  get = {.from = setup.options.to,
         .portal = data_portal,
         .match_bits = key,
         .into = setup.landing.first(setup.plan.size),
         .timeout = setup.options.timeout};
}

inline std::size_t submit(Endpoint& endpoint, std::span<const Put> batch) {
  return endpoint.put(batch);
}

inline std::size_t submit(Endpoint& endpoint, std::span<const Get> batch) {
  return endpoint.get(batch);
}

}  // namespace railyard::selftest
