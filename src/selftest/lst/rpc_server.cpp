#include "selftest/lst/rpc_server.hpp"

namespace railyard::selftest::lst {
namespace {

// An exposure's tag is the number of its slab, and that of a put or get the number of its call.
constexpr std::uint64_t bulk_flag = std::uint64_t{1} << 32;
constexpr std::uint64_t notice_tag = ~std::uint64_t{0};

}  // namespace

RpcServer::RpcServer(std::initializer_list<Service> services, const Limits& limits, Meter& meter)
    : limits_(limits), meter_(meter) {
  for (const Service service : services) {
    for (std::size_t i = 0; i < slabs_per_service; ++i) {
      free_slabs_.push_back(slabs_.size());
      slabs_.push_back({service, std::vector<std::byte>(limits.slab_size * message_size)});
    }
  }
}

Task::State RpcServer::run(LoopEndpoint& endpoint) {
  now_ = endpoint.now();
  const std::span<const Event> events = endpoint.poll();
  for (const Event& event : events) take(event);
  const bool is_busy = end_turn(endpoint) || !events.empty();
  const bool has_slabs_to_expose = !free_slabs_.empty() && calls_.in_use() < limits_.max_calls;
  if (has_slabs_to_expose) expose_slabs(endpoint);
  outbox_.flush(endpoint);
  return is_busy || has_slabs_to_expose ? State::busy : State::idle;
}

void RpcServer::expose_slabs(Endpoint& endpoint) {
  for (const std::size_t number : free_slabs_) {
    Slab& slab = slabs_[number];
    // Only arguments past a limit are refused.
    std::ignore = endpoint.expose({.portal = portal_of(slab.service),
                                   .match_bits = static_cast<std::uint64_t>(slab.service),
                                   .memory = slab.bytes,
                                   .offsets = Offsets::append,
                                   .max_size = message_size,
                                   .tag = number});
  }
  free_slabs_.clear();
}

void RpcServer::take(const Event& event) {
  if (event.tag == notice_tag) return;
  meter_.note(event);
  if (event.kind == EventKind::written) return take_request(event);

  Call& call = calls_[event.tag & ~bulk_flag];
  call.has_failed |= event.status != Status::ok;
  if (event.kind == EventKind::get_done) {
    meter_.bytes_fetched.add(event.length);
    on_fetched(call, event.length);
  } else if ((event.tag & bulk_flag) != 0) {
    meter_.bytes_pushed.add(event.length);
  }
  release(call);
}

void RpcServer::take_request(const Event& event) {
  const Slab& slab = slabs_[event.tag];
  meter_.rpcs_received.add();
  Call& call = calls_.take();
  call.holds = 1;
  call.has_failed = false;
  call.is_marked = event.header_data == railyard_mark;
  call.peer = event.peer;
  call.interface = event.interface;
  serve(call, slab.service, Bytes(slab.bytes).subspan(event.offset, event.length));
  call.has_failed = call.holds == 1;
  release(call);
  if (event.unlinked) free_slabs_.push_back(event.tag);
}

void RpcServer::release(Call& call) {
  if (--call.holds != 0) return;
  if (call.has_failed) meter_.rpcs_dropped.add();
  calls_.give_back(call);
}

void RpcServer::push(Call& call, std::uint64_t bulk_id, ConstMemory data) {
  ++call.holds;
  outbox_.add(Put{.to = call.peer,
                  .portal = transfer_portal,
                  .match_bits = bulk_id,
                  .data = data,
                  .tag = call.number | bulk_flag,
                  .asked_on = call.interface});
}

void RpcServer::fetch(Call& call, std::uint64_t bulk_id, Memory into) {
  ++call.holds;
  outbox_.add(Get{.from = call.peer,
                  .portal = transfer_portal,
                  .match_bits = bulk_id,
                  .into = into,
                  .tag = call.number | bulk_flag,
                  .asked_on = call.interface});
}

void RpcServer::send_reply(Call& call, std::uint64_t reply_id) {
  ++call.holds;
  outbox_.add(Put{.to = call.peer,
                  .portal = transfer_portal,
                  .match_bits = reply_id,
                  .data = call.message,
                  .header_data = call.is_marked ? railyard_mark : 0,
                  .tag = call.number,
                  .asked_on = call.interface});
}

void RpcServer::notify(const Nid& to, std::uint32_t portal, std::uint64_t match_bits) {
  outbox_.add(Put{.to = to, .portal = portal, .match_bits = match_bits, .tag = notice_tag});
}

}  // namespace railyard::selftest::lst
