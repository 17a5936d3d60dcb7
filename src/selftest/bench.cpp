// Starts a client on each partition, and adds up what they saw.
#include "selftest/bench.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "selftest/client.hpp"
#include "selftest/stock_bench.hpp"

namespace railyard::selftest {
namespace {

constexpr double max_seconds = 7 * 24 * 3600;

/// Enough to keep a rail full: thousands of small messages, or a few large ones.
std::uint32_t default_inflight(const BenchOptions& options) {
  constexpr std::size_t most_messages = 4096;
  constexpr std::size_t most_bytes = 16 << 20;
  if (options.test == BenchTest::latency) return 1;
  return std::clamp<std::size_t>(most_bytes / std::max<std::size_t>(options.size, 1), 1,
                                 most_messages);
}

Result<Plan> make_plan(const BenchOptions& options) {
  if (options.to.is_any()) return failure("a bench needs the NID of a peer");
  if (std::isnan(options.seconds) || options.seconds <= 0 || options.seconds > max_seconds) {
    return failure("seconds is {}, but must be above 0 and at most {}", options.seconds,
                   max_seconds);
  }
  if (options.timeout <= Duration::zero() || options.timeout > max_timeout) {
    return failure("the time-out must be above 0 and at most an hour");
  }
  if (options.plant != Plant::none && !options.verify) {
    return failure("a planted message needs verify");
  }
  if (options.plant == Plant::corrupt && options.size == 0) {
    return failure("a message of size 0 has no byte to corrupt");
  }
  const Plan plan{.test = options.test,
                  .verify = options.verify,
                  .size = options.size,
                  .inflight = options.inflight.value_or(default_inflight(options))};
  return plan.check().map([&] { return plan; });
}

Result<std::vector<Outcome>> run_clients(Node& node, const BenchOptions& options, const Plan& plan,
                                         const std::stop_token& stop) {
  std::stop_source stop_all;
  const std::stop_callback pass_on(stop, [&] { stop_all.request_stop(); });

  // Making a client takes milliseconds, so none starts until all are made.
  std::vector<std::unique_ptr<Client>> clients(plan.test == BenchTest::latency ? 1
                                                                               : node.partitions());
  std::vector<std::future<Result<Outcome>>> futures;
  for (unsigned i = 0; i < clients.size(); ++i) {
    clients[i] = std::make_unique<Client>(node, i, options, plan, stop_all);
    futures.push_back(clients[i]->outcome());
  }
  for (unsigned i = 0; i < clients.size(); ++i) node.spawn(std::move(clients[i]), i);

  std::vector<Outcome> outcomes;
  Error error{"the test was stopped before it began"};
  for (auto& future : futures) {
    Result<Outcome> outcome = future.get();
    if (outcome) {
      outcomes.push_back(*std::move(outcome));
    } else if (!outcome.error().message.empty()) {
      error = outcome.error();
    }
  }
  if (outcomes.size() < futures.size()) return tl::unexpected(error);
  return outcomes;
}

void add_counts(BenchResult& result, const Outcome& outcome) {
  const Tally& tally = outcome.tally;
  const Deliveries& deliveries = outcome.deliveries;
  result.sent += tally.sent;
  result.delivered += deliveries.delivered;
  result.duplicates += deliveries.duplicates;
  result.corrupt += deliveries.corrupt;
  result.peer_lost |= outcome.peer_lost;
  if (tally.succeeded.delivered > deliveries.delivered) {
    result.lost += tally.succeeded.delivered - deliveries.delivered;
  }
  const std::chrono::duration<double, std::milli> gap = deliveries.longest_gap;
  result.longest_gap_ms = std::max(result.longest_gap_ms, gap.count());
  for (std::size_t status = 0; status < tally.failures.size(); ++status) {
    const std::uint64_t count = tally.failures[status];
    if (count != 0) result.failures[std::string(to_string(static_cast<Status>(status)))] += count;
    result.failed += count;
  }
}

Latency percentiles(const Histogram& histogram, BenchTest test) {
  const auto microseconds = [&](double fraction) {
    const std::chrono::duration<double, std::micro> time = histogram.percentile(fraction);
    return test == BenchTest::latency ? time.count() / 2 : time.count();
  };
  return {microseconds(0.5), microseconds(0.99), microseconds(0.999)};
}

BenchResult summarise(const std::vector<Outcome>& outcomes, const Plan& plan) {
  BenchResult result;
  Histogram latencies;
  Time start = Time::max();
  Time end = Time::min();
  for (const Outcome& outcome : outcomes) {
    add_counts(result, outcome);
    latencies.merge(outcome.tally.latencies);
    start = std::min(start, outcome.start);
    end = std::max(end, outcome.end);
  }
  if (result.peer_lost) result.lost = 0;
  const std::chrono::duration<double> elapsed = std::max(end - start, Duration(1));
  result.messages_per_second = static_cast<double>(result.delivered) / elapsed.count();
  result.bytes_per_second = result.messages_per_second * static_cast<double>(plan.size);
  result.latency_us = percentiles(latencies, plan.test);
  return result;
}

std::vector<BenchRail> traffic_between(const std::vector<RailReport>& before,
                                       const std::vector<RailReport>& after) {
  std::vector<BenchRail> rails;
  for (const RailReport& rail : after) {
    std::uint64_t bytes = rail.bytes_sent + rail.bytes_received;
    for (const RailReport& earlier : before) {
      if (earlier.local != rail.local || earlier.remote != rail.remote) continue;
      bytes -= std::min(bytes, earlier.bytes_sent + earlier.bytes_received);
    }
    rails.push_back({rail.local, rail.remote, bytes});
  }
  return rails;
}

}  // namespace

Result<BenchResult> run_bench(Node& node, const BenchOptions& options,
                              const std::stop_token& stop) {
  const Result<Plan> plan = make_plan(options);
  if (!plan) return failure(plan);
  const Result<bool> stock = is_stock(node, options.to, stop);
  if (!stock) return failure(stock);
  const std::vector<RailReport> before = node.rails(options.to);
  const auto outcomes = (*stock ? run_stock_clients : run_clients)(node, options, *plan, stop);
  if (!outcomes) return failure(outcomes);
  BenchResult result = summarise(*outcomes, *plan);
  result.rails = traffic_between(before, node.rails(options.to));
  return result;
}

}  // namespace railyard::selftest
