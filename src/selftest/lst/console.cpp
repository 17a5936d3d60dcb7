#include "selftest/lst/console.hpp"

#include <algorithm>

namespace railyard::selftest::lst {
namespace {

using Clock = std::chrono::steady_clock;

constexpr Duration stop_check_interval = std::chrono::milliseconds(50);

}  // namespace

Console::Answer<bool> Console::is_railyard(const Patience& patience) {
  const Time deadline = Clock::now() + patience.limit;
  Status status = Status::outcome_unknown;
  // It is harmless to ask twice, as we must if the peer restarts.
  while (status == Status::outcome_unknown && Clock::now() < deadline) {
    Exchange exchange{.service = Service::debug, .reply_id = ids_.next(), .is_marked = true};
    encode(Message<Debug>{{.reply_id = exchange.reply_id}}, exchange.request);
    const Duration left = std::max<Duration>(deadline - Clock::now(), Duration(1));
    status = perform(exchange, {left, patience.stop});
    if (status == Status::ok) return exchange.is_marked;
  }
  if (status == Status::no_match) return true;  // Stock LNet never says so.
  return tl::unexpected(status);
}

bool Console::send(Endpoint& endpoint, Exchange& exchange, Duration timeout) const {
  const auto expose = [&](std::uint64_t id, Memory memory) {
    return endpoint.expose({.portal = transfer_portal,
                            .match_bits = id,
                            .peer = peer_,
                            .memory = memory,
                            .access = Access::put_and_get,
                            .uses = 1});
  };
  return expose(exchange.reply_id, exchange.reply) &&
         (exchange.bulk.empty() || expose(exchange.bulk_id(), exchange.bulk)) &&
         endpoint.put({.to = peer_,
                       .portal = portal_of(exchange.service),
                       .match_bits = static_cast<std::uint64_t>(exchange.service),
                       .data = exchange.request,
                       .ack = exchange.is_marked,
                       .header_data = exchange.is_marked ? railyard_mark : 0,
                       .timeout = timeout});
}

Status Console::perform(Exchange& exchange, const Patience& patience) {
  const Time deadline = Clock::now() + patience.limit;
  // Closing it takes back all of the exchange's memory.
  const std::unique_ptr<ThreadEndpoint> endpoint = node_.open();
  if (!send(*endpoint, exchange, patience.limit)) return Status::invalid;

  // An ack that finds the endpoint closed would count as a drop.
  bool is_sent = false;
  bool is_answered = false;
  while (!is_sent || !is_answered) {
    if (patience.stop.stop_requested()) return Status::cancelled;
    if (Clock::now() >= deadline) return Status::timed_out;
    for (const Event& event : endpoint->wait(stop_check_interval)) {
      if (event.status != Status::ok) return event.status;
      is_sent |= event.kind == EventKind::put_done;
      if (event.kind != EventKind::written || event.match_bits != exchange.reply_id) continue;
      is_answered = true;
      exchange.is_marked = event.header_data == railyard_mark;
    }
  }
  return Status::ok;
}

}  // namespace railyard::selftest::lst
