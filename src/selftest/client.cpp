#include "selftest/client.hpp"

#include <algorithm>
#include <random>
#include <utility>

#include "base/error.hpp"
#include "railyard/config.hpp"

namespace railyard::selftest {
namespace {

using namespace std::chrono_literals;

constexpr Duration calling_limit = 5s;
constexpr Duration start_up_grace = 500ms;  // A peer is reachable just before it serves.
constexpr Duration draining_margin = 2s;    // Beyond the time-out of the last message.
constexpr Duration settling_limit = 2s;
constexpr Duration settling_interval = 5ms;
constexpr Duration hurried_limit = 300ms;  // Of leaving, and of each phase after a stop.

std::uint64_t random_id(unsigned partition) {
  std::random_device device;
  return std::uniform_int_distribution<std::uint64_t>()(device) * max_partitions + partition;
}

std::size_t landing_size(const Plan& plan) {
  return plan.test == BenchTest::put ? 0 : plan.landing_size();
}

}  // namespace

Client::Client(Node& node, unsigned partition, const BenchOptions& options, const Plan& plan,
               std::stop_source stop)
    : source_(node.allocate(Pattern::size, partition)),
      landing_(node.allocate(std::max<std::size_t>(landing_size(plan), 1), partition)),
      setup_{options, plan, Pattern(source_), MutableBytes(landing_).first(landing_size(plan))},
      traffic_(plan.verify || plan.is_answered() ? make_slot_traffic(setup_, tally_)
                                                 : make_stream_traffic(setup_, tally_)),
      stop_(std::move(stop)),
      id_(random_id(partition)) {}

Client::~Client() {
  if (phase_ != Phase::done) give_up({"the node stopped during the test"});
}

Task::State Client::run(LoopEndpoint& endpoint) {
  if (phase_ == Phase::starting) [[unlikely]]
    begin(endpoint);
  const Time now = endpoint.now();
  const std::span<const Event> events = endpoint.poll();
  for (auto rest = events; !rest.empty() && phase_ != Phase::done;) {
    const Event& first = rest.front();
    std::size_t taken = 1;
    if (first.tag != control_tag) {
      taken = traffic_->take(rest, now);
    } else if (first.kind == EventKind::put_done) {
      take_hello_done(first.status, now);
    } else {
      take_reply(first, now);
    }
    rest = rest.subspan(taken);
  }

  if (phase_ != Phase::sending || now >= next_tick_) advance(now);
  if (phase_ == Phase::done) return State::done;
  if (now >= next_tick_) tick(endpoint);
  if (hello_due_ && !hello_in_flight_) say_hello(endpoint);  // First, or traffic fills the queue.
  if (phase_ == Phase::sending) traffic_->send(endpoint);
  return events.empty() ? State::idle : State::busy;
}

void Client::begin(LoopEndpoint& endpoint) {
  enter(Phase::calling, endpoint.now(), calling_limit);
  if (!setup_.plan.is_answered()) return;
  const auto exposure =
      endpoint.expose({.portal = answer_portal, .match_bits = id_, .memory = setup_.landing});
  if (!exposure) give_up(exposure.error());
}

void Client::enter(Phase phase, Time now, Duration limit) {
  phase_ = phase;
  entered_ = now;
  deadline_ = now + limit;
  next_tick_ = now;
}

/// Moves on to the next phase, if this one is over.
void Client::advance(Time now) {
  const bool stopped = stop_.stop_requested();
  const bool late = now >= deadline_ || (stopped && now >= entered_ + hurried_limit);
  switch (phase_) {
    case Phase::calling:
      if (!late) break;
      if (stopped) return give_up({});
      return give_up({fmt::format("{} does not answer: is it running, and are its rails connected?",
                                  setup_.options.to)});
    case Phase::sending:
      if (!late && !stopped) break;
      end_ = now;
      tally_.succeeded.extend_gap(now);
      return enter(Phase::draining, now, setup_.options.timeout + draining_margin);
    case Phase::draining:
      if (late || traffic_->is_drained()) enter(Phase::settling, now, settling_limit);
      break;
    case Phase::settling:
      if (late || is_settled()) enter(Phase::leaving, now, hurried_limit);
      break;
    case Phase::leaving:
      if (late || (said_goodbye_ && !hello_in_flight_)) conclude();
      break;
    case Phase::starting:
    case Phase::done:
      break;
  }
}

void Client::tick(LoopEndpoint& endpoint) {
  const Time now = endpoint.now();
  traffic_->expire(now);
  hello_due_ = !said_goodbye_;
  next_tick_ = now + (phase_ == Phase::settling ? settling_interval : hello_interval);
  next_tick_ = std::min(next_tick_, deadline_);
  endpoint.wake_at(next_tick_);
}

void Client::say_hello(LoopEndpoint& endpoint) {
  // One reply at a time, so that none overwrites another before it has been read.
  if (!awaiting_reply_) {
    const auto exposure = endpoint.expose({.portal = report_portal,
                                           .match_bits = id_,
                                           .memory = reply_,
                                           .uses = 1,
                                           .tag = control_tag});
    awaiting_reply_ = exposure.has_value();
  }
  const Hello hello{.stage = phase_ == Phase::leaving    ? Hello::Stage::leaving
                             : phase_ == Phase::settling ? Hello::Stage::finished
                                                         : Hello::Stage::running,
                    .plan = setup_.plan};
  hello_in_flight_ = endpoint.put({.to = setup_.options.to,
                                   .portal = hello_portal,
                                   .match_bits = id_,
                                   .ack = true,
                                   .header_data = hello.encode(),
                                   .tag = control_tag,
                                   .timeout = control_timeout});
  hello_due_ = !hello_in_flight_;
  said_goodbye_ = hello_in_flight_ && phase_ == Phase::leaving;
}

void Client::take_hello_done(Status status, Time now) {
  hello_in_flight_ = false;
  if (phase_ != Phase::calling) return;
  const Nid& to = setup_.options.to;
  if (status == Status::no_match && now - entered_ > start_up_grace) {
    give_up({fmt::format("{} does not serve benches: set selftest = true under its [node]", to)});
  } else if (status == Status::no_route || status == Status::invalid) {
    give_up({fmt::format("this node cannot send to {}: {}", to, status)});
  }
}

void Client::take_reply(const Event& event, Time now) {
  awaiting_reply_ = false;
  if (event.status != Status::ok) return;
  const auto says = [&](Reply reply) {
    return event.header_data == static_cast<std::uint64_t>(reply);
  };
  if (event.length != reply_.size()) {
    if (phase_ != Phase::calling) return;  // After a restart, there may be room later.
    return give_up({says(Reply::refused_full)
                        ? fmt::format("{} is busy: each of its partitions serves {} client "
                                      "partitions at once, in {} MiB",
                                      setup_.options.to, max_sessions, max_session_memory >> 20)
                        : fmt::format("{} refused the test: do both nodes run the same version?",
                                      setup_.options.to)});
  }

  const Report report = Report::decode(reply_);
  if (reports_.empty() || report.key != key_) traffic_->aim(report.key, now);
  key_ = report.key;
  reports_[key_] = report.deliveries;
  has_final_counts_ |= says(Reply::final_counts);
  if (phase_ == Phase::calling) {
    start_ = now;
    const std::chrono::duration<double> length(setup_.options.seconds);
    enter(Phase::sending, now, std::chrono::duration_cast<Duration>(length));
  }
}

/// A put completes when the server's node has it, which may be before its task has counted it.
bool Client::is_settled() const {
  if (!has_final_counts_) return false;
  return setup_.plan.test == BenchTest::get || reports_.size() > 1 ||
         server_deliveries().delivered >= tally_.succeeded.delivered;
}

Deliveries Client::server_deliveries() const {
  Deliveries total;
  for (const auto& [key, deliveries] : reports_) total.merge(deliveries);
  return total;
}

void Client::give_up(Error error) {
  if (phase_ == Phase::done) return;
  phase_ = Phase::done;
  stop_.request_stop();
  promise_.set_value(tl::unexpected(std::move(error)));
}

void Client::conclude() {
  Deliveries deliveries = server_deliveries();
  if (setup_.plan.test != BenchTest::put) {
    deliveries.delivered = 0;  // A ping is delivered when its pong is.
    deliveries.merge(tally_.landed);
  }
  const bool peer_lost = !has_final_counts_ || reports_.size() > 1;
  if (peer_lost) {
    // No server saw both ends of the gap.
    deliveries.longest_gap = std::max(deliveries.longest_gap, tally_.succeeded.longest_gap);
  }
  tally_.fail(Status::cancelled, tally_.unfinished);
  const Time end = std::max({end_, tally_.succeeded.last(), tally_.landed.last()});
  phase_ = Phase::done;
  promise_.set_value(Outcome{std::move(tally_), deliveries, start_, end, peer_lost});
}

}  // namespace railyard::selftest
