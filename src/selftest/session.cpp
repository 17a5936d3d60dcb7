#include "selftest/session.hpp"

namespace railyard::selftest {
namespace {

bool needs_slots(const Plan& plan) {
  return plan.verify && plan.is_answered() && plan.size != 0;
}

/// malloc neither throws nor touches the pages, so it does not hold up the poll loop.
std::byte* allocate_slots(const Plan& plan) {
  return needs_slots(plan) ? static_cast<std::byte*>(std::malloc(plan.landing_size())) : nullptr;
}

}  // namespace

Session::Session(const Names& names, const Plan& plan, Pattern pattern, MutableBytes sink)
    : names_(names),
      plan_(plan),
      pattern_(pattern),
      slots_(allocate_slots(plan), &std::free),
      landing_(slots_ ? MutableBytes(slots_.get(), plan.landing_size()) : sink.first(plan.size)),
      verifier_(plan, pattern, landing_),
      answers_(plan.is_answered() ? plan.inflight : 0) {}

std::size_t Session::memory_for(const Plan& plan) {
  const std::size_t per_slot = sizeof(std::uint64_t) + (plan.is_answered() ? sizeof(Put) : 0);
  return plan.inflight * per_slot + (needs_slots(plan) ? plan.landing_size() : 0);
}

bool Session::open(LoopEndpoint& endpoint) {
  if (needs_slots(plan_) && !slots_) return false;
  const bool is_get = plan_.test == BenchTest::get;
  const auto exposure = endpoint.expose({.portal = data_portal,
                                         .match_bits = names_.key,
                                         .peer = names_.client,
                                         .memory = is_get ? pattern_.bytes() : landing_,
                                         .access = is_get ? Access::get : Access::put,
                                         .tag = names_.tag});
  exposure_ = exposure.value_or(ExposureId{});
  exposed_ = exposure.has_value();
  return exposed_;
}

void Session::close(LoopEndpoint& endpoint) {
  if (closing_) return;
  closing_ = true;
  answers_.clear();
  endpoint.withdraw(exposure_);
}

void Session::report(LoopEndpoint& endpoint, Reply reply) {
  heard_ = endpoint.now();
  if (reporting_) return;
  report_ = Report{names_.key, meter_}.encode();
  reporting_ = endpoint.put({.to = names_.client,
                             .portal = report_portal,
                             .match_bits = names_.id,
                             .data = report_,
                             .header_data = static_cast<std::uint64_t>(reply),
                             .tag = names_.tag,
                             .timeout = control_timeout});
}

std::size_t Session::take(std::span<const Event> events, Time now) {
  const Event& first = events.front();
  if (first.kind == EventKind::put_done) {
    reporting_ = false;
    return 1;
  }
  heard_ = now;  // On a slow link, a Hello may wait long behind the data.
  if (is_arrival(first))
    return plan_.is_answered() ? answer_run(events, now) : count_run(events, now);
  if (first.unlinked) exposed_ = false;
  return 1;
}

std::size_t Session::count_run(std::span<const Event> events, Time now) {
  std::size_t count = 0;
  std::size_t wrong_size = 0;
  for (; count < events.size() && is_arrival(events[count]); ++count) {
    wrong_size += events[count].length != plan_.size;
  }
  meter_.deliver(count, now);
  meter_.corrupt += wrong_size;
  return count;
}

std::size_t Session::answer_run(std::span<const Event> events, Time now) {
  std::size_t count = 0;
  for (; count < events.size() && is_arrival(events[count]); ++count) {
    const Event& event = events[count];
    const Sequence sequence(event.header_data);
    if (!verifier_.check(sequence, event.offset, event.length, now, meter_)) continue;
    // If the buffer is full, this replaces the oldest answer, which the client has given up on.
    const bool is_pong = plan_.test == BenchTest::latency;
    answers_.push_back({.to = names_.client,
                        .portal = answer_portal,
                        .match_bits = names_.id,
                        .data = is_pong ? pattern_.payload(plan_, sequence) : Bytes(),
                        .offset = is_pong ? plan_.offset_of(sequence.slot()) : 0,
                        .header_data = sequence.bits(),
                        .tag = unwatched_tag});
  }
  return count;
}

bool Session::flush(LoopEndpoint& endpoint) {
  while (!answers_.empty()) {
    const auto [first, count] = answers_.array_one();
    const std::size_t accepted = endpoint.put(std::span(first, count));
    answers_.erase_begin(accepted);
    if (accepted < count) return false;
  }
  return true;
}

}  // namespace railyard::selftest
