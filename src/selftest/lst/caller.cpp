#include "selftest/lst/caller.hpp"

#include <algorithm>
#include <utility>

#include "base/secret.hpp"

namespace railyard::selftest::lst {
namespace {

constexpr std::size_t units_per_turn = 1024;  // keeps a turn of the loop short
constexpr unsigned part_bits = 2;             // of a tag; the rest is the unit's number

}  // namespace

Caller::Caller(const BulkMemory& memory, Meter& meter, Observer observer)
    : memory_(memory),
      meter_(meter),
      observer_(std::move(observer)),
      next_id_(Secret::random().next()) {}

void Caller::start(const std::shared_ptr<Test>& test, unsigned share, unsigned shares) {
  const TestPlan& plan = test->plan;
  for (std::size_t index = share; index < plan.units(); index += shares) {
    Unit& unit = units_.take();
    unit.test = test;
    unit.to = plan.destinations[index / plan.concurrency];
    unit.loops_left = plan.loops;
    ready_.push_back(&unit);
  }
}

bool Caller::run(LoopEndpoint& endpoint, std::span<const Event> events) {
  if (units_.in_use() == 0) return false;
  for (const Event& event : events) {
    if (event.tag != foreign_tag) take(endpoint, event);
  }
  const bool is_issuing = !ready_.empty();
  if (is_issuing) issue_some(endpoint);
  outbox_.flush(endpoint);
  const bool is_sweeping = endpoint.now() >= next_sweep_;
  if (is_sweeping) sweep_some(endpoint);
  return !events.empty() || is_issuing || is_sweeping;
}

void Caller::issue_some(LoopEndpoint& endpoint) {
  const std::size_t most = std::min(ready_.size(), units_per_turn);
  std::size_t count = 0;
  for (std::size_t poisoned = 0; count < most && poisoned < poison_per_turn; ++count) {
    Unit& unit = *ready_[count];
    poisoned += unit.test->plan.sink_size();
    if (unit.loops_left == 0 || unit.test->order != Test::Order::run) {
      retire(unit);
    } else {
      issue(endpoint, unit);
    }
  }
  ready_.erase(ready_.begin(), ready_.begin() + static_cast<std::ptrdiff_t>(count));
}

void Caller::issue(LoopEndpoint& endpoint, Unit& unit) {
  const TestPlan& plan = unit.test->plan;
  if (unit.loops_left > 0) --unit.loops_left;
  unit.completion = {.start = endpoint.now()};
  unit.open_parts = 1U << request_part;
  const std::uint64_t reply_id = expose(endpoint, unit, reply_part, unit.reply, Access::put);
  if (plan.service == Service::ping) {
    const Ping ping{.reply_id = reply_id, .sequence = ++unit.sequence};
    encode(Message<Ping>{ping, plan.features}, unit.request);
  } else {
    const Access access = plan.direction == Direction::read ? Access::put : Access::get;
    const std::uint64_t bulk_id = expose(endpoint, unit, bulk_part, prepare_bulk(unit), access);
    const Brw brw{reply_id, bulk_id, plan.direction, plan.length, plan.check};
    encode(Message<Brw>{brw, plan.features}, unit.request);
  }
  outbox_.add(Put{.to = unit.to,
                  .portal = test_portal,
                  .match_bits = static_cast<std::uint64_t>(plan.service),
                  .data = unit.request,
                  .tag = unit.number << part_bits | request_part,
                  .timeout = plan.timeout});
}

/// Returns the id under which the server finds the memory.
std::uint64_t Caller::expose(Endpoint& endpoint, Unit& unit, Part part, Memory memory,
                             Access access) {
  unit.open_parts |= 1U << part;
  // Only arguments past a limit are refused.
  unit.exposures[part] = *endpoint.expose({.portal = transfer_portal,
                                           .match_bits = next_id_,
                                           .peer = unit.to,
                                           .memory = memory,
                                           .access = access,
                                           .uses = 1,
                                           .tag = unit.number << part_bits | part});
  return next_id_++;
}

MutableBytes Caller::prepare_bulk(Unit& unit) const {
  const TestPlan& plan = unit.test->plan;
  if (plan.direction == Direction::write) return MutableBytes(memory_.source).first(plan.length);
  if (plan.check == Check::none) return MutableBytes(memory_.unchecked).first(plan.length);
  if (unit.sink.size() == 0) unit.sink = Sink(plan.length);
  poison(unit.sink.first(plan.length), plan.check);
  return unit.sink.first(plan.length);
}

void Caller::take(Endpoint& endpoint, const Event& event) {
  meter_.note(event);
  Unit& unit = units_[event.tag >> part_bits];
  const auto part = static_cast<Part>(event.tag & ((1U << part_bits) - 1));
  unit.open_parts &= ~(1U << part);

  Status status = event.status;
  if (status == Status::ok && event.kind != EventKind::unlinked) {
    if (part == request_part) meter_.rpcs_sent.add();
    if (part == reply_part) status = read_reply(unit, event.length);
    if (part == bulk_part && event.length != unit.test->plan.length) {
      unit.completion.is_corrupt = true;
    }
  }
  if (status != Status::ok) give_up(endpoint, unit, status);
  if (unit.open_parts == 0) complete(unit);
}

Status Caller::read_reply(Unit& unit, std::size_t length) {
  const Bytes bytes = Bytes(unit.reply).first(length);
  if (unit.test->plan.service == Service::ping) {
    const auto reply = decode<PingReply>(bytes);
    if (!reply || reply->body.status != Code::ok) return Status::invalid;
    unit.completion.is_corrupt =
        reply->body.magic != ping_magic || reply->body.sequence != unit.sequence;
    return Status::ok;
  }
  const auto reply = decode<BrwReply>(bytes);
  if (!reply) return Status::invalid;
  unit.server_order = reply->order;
  if (reply->body.status != Code::bad_data) {
    return reply->body.status == Code::ok ? Status::ok : Status::invalid;
  }
  unit.completion.is_corrupt = true;
  return Status::ok;
}

void Caller::give_up(Endpoint& endpoint, Unit& unit, Status status) {
  if (unit.completion.status != Status::ok) return;
  unit.completion.status = status;
  for (const Part part : {reply_part, bulk_part}) {
    if ((unit.open_parts & 1U << part) != 0) endpoint.withdraw(unit.exposures[part]);
  }
}

void Caller::complete(Unit& unit) {
  Test& test = *unit.test;
  Completion& completion = unit.completion;
  if (completion.status == Status::ok && test.plan.sink_size() != 0) {
    completion.is_corrupt |=
        !is_intact(unit.sink.first(test.plan.length), test.plan.check, unit.server_order);
  }
  if (completion.status != Status::cancelled &&
      (completion.status != Status::ok || completion.is_corrupt)) {
    ++test.errors;
    if (test.plan.stop_on_error) unit.loops_left = 0;
  }
  if (observer_) observer_(completion);
  ready_.push_back(&unit);
}

void Caller::retire(Unit& unit) {
  unit.sink = {};
  --std::exchange(unit.test, nullptr)->active_units;
  units_.give_back(unit);
}

void Caller::sweep_some(LoopEndpoint& endpoint) {
  const Time now = endpoint.now();
  for (const std::size_t end = std::min(swept_ + units_per_turn, units_.size()); swept_ < end;) {
    Unit& unit = units_[swept_++];
    if (unit.open_parts == 0 || unit.completion.status != Status::ok) continue;
    if (unit.test->order == Test::Order::abort) {
      give_up(endpoint, unit, Status::cancelled);
    } else if (now >= unit.completion.start + unit.test->plan.timeout) {
      meter_.rpcs_expired.add();
      give_up(endpoint, unit, Status::timed_out);
    }
  }
  if (swept_ < units_.size()) return;
  swept_ = 0;
  next_sweep_ = now + sweep_interval;
  endpoint.wake_at(next_sweep_);
}

}  // namespace railyard::selftest::lst
