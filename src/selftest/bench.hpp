// `railctl bench`: traffic between two nodes, driven from their poll loops through the public API.
#pragma once

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <stop_token>
#include <string>
#include <vector>

#include "railyard/node.hpp"

namespace railyard::selftest {

enum class BenchTest : std::uint8_t { put, get, latency };

/// One bad message, made on purpose to show that `verify` sees it.
enum class Plant : std::uint8_t { none, lost, duplicate, corrupt };

struct BenchOptions {
  Nid to{};
  BenchTest test = BenchTest::put;
  std::size_t size = 8;  ///< Payload bytes in each message.
  double seconds = 5;
  std::optional<unsigned> inflight{};  ///< For each partition. Unset: what is fast for the size.
  bool verify = false;                 ///< Check every byte, and that each message arrives once.
  Duration timeout = std::chrono::seconds(10);  ///< Of each message.
  Plant plant = Plant::none;                    ///< Needs `verify`.
};

/// Half a round trip for `latency`. For `put` and `get`, the time to complete, sampled.
struct Latency {
  double p50 = 0;
  double p99 = 0;
  double p999 = 0;
};

struct BenchRail {
  Nid local;
  Nid remote;
  std::uint64_t bytes = 0;  ///< Moved during the run, both ways, with LNet headers.
};

/// Deliveries are counted where the data lands. For `latency`, a message is a round trip.
struct BenchResult {
  double messages_per_second = 0;
  double bytes_per_second = 0;  ///< Payload.
  Latency latency_us{};
  double longest_gap_ms = 0;  ///< Between deliveries.
  std::uint64_t sent = 0;
  std::uint64_t delivered = 0;  ///< Not counting duplicates.
  std::uint64_t duplicates = 0;
  std::uint64_t corrupt = 0;
  std::uint64_t lost = 0;                           ///< Not delivered, though no error said so.
  std::uint64_t failed = 0;                         ///< Completed with an error.
  std::map<std::string, std::uint64_t> failures{};  ///< `failed`, by the name of the Status.
  std::vector<BenchRail> rails{};

  /// The peer restarted, or gave no final counts. Its last deliveries may be missing, so `lost` is
  /// not known and reads 0.
  bool peer_lost = false;

  bool passed() const {
    return delivered != 0 && duplicates == 0 && corrupt == 0 && lost == 0 && failed == 0 &&
           !peer_lost;
  }
};

/// Runs one test against the node at `options.to`, and blocks until it is over: `seconds`, and then
/// at most one `timeout` and a few seconds more. `stop` ends it within about a second. Do not call
/// it from a poll loop.
///
/// The peer may be Railyard, or stock LNet with lnet_selftest loaded.
///
/// An error means that the test did not start: the options are wrong, or the peer does not serve.
Result<BenchResult> run_bench(Node& node, const BenchOptions& options,
                              const std::stop_token& stop = {});

/// Makes the node answer other nodes' benches, until it stops.
void serve_bench(Node& node);

}  // namespace railyard::selftest
