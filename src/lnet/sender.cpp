#include "lnet/sender.hpp"

#include "lnet/engine.hpp"

namespace railyard::lnet {
namespace {

// How much earlier than its own deadline a message may fail, for the sake of sharing a parcel.
constexpr Duration deadline_slack = std::chrono::milliseconds(1);

// Null if the bond may choose.
bonding::Rail* pin_for(const Lane& lane, InterfaceIndex asked_on, const Nid& peer) {
  if (asked_on == any_interface || lane.identity().is_multi_rail) return nullptr;
  for (bonding::Rail* rail : lane.rails()) {
    if (rail->interface == asked_on && rail->remote() == peer)
      return rail->is_cleared() ? nullptr : rail;
  }
  return nullptr;
}

}  // namespace

Parcel::Parcel(Engine& engine, Lane& lane, Client* client, Time deadline)
    : engine_(engine), lane_(lane), client_(client) {
  engine.partition.timers().arm(deadline_, deadline);
  if (client != nullptr) {
    client->parcels.push_back(*this);
  } else {
    ++lane.answers_queued;
  }
}

void Parcel::finish(Status status) {
  Parcel*& open = client_ != nullptr ? lane_.open_requests : lane_.open_answers;
  if (open == this) open = nullptr;

  const Nid peer = lane_.identity().primary();
  for (const Waiter& waiter : std::span(waiters_).first(waiter_count_)) {
    if (waiter.is_operation) {
      engine_.operations.on_request_done(waiter.tag, status);
      continue;
    }
    client_->complete(EventKind::put_done, status, peer, waiter.tag, waiter.length, waiter.length);
    if (status != Status::ok) engine_.counters.failed.add();
  }
  if (client_ == nullptr) {
    --lane_.answers_queued;
    if (status != Status::ok) engine_.counters.dropped_answer.add();
    if (served != nullptr) served->on_served(status);
  }
  engine_.sender.parcels_.destroy(*this);
}

// Completes the request at once if it cannot be sent.
inline Lane* Sender::lane_for(Client& client, EventKind kind, const Nid& peer, std::uint32_t portal,
                              const ConstMemory& memory, Duration timeout, std::uint64_t tag) {
  const bool is_valid = client.may_use(portal) && memory.size() <= max_message_size &&
                        memory.segments().size() <= max_segments && !peer.is_any() &&
                        timeout >= Duration::zero() && timeout <= max_timeout;
  Lane* lane = is_valid ? engine_.peers.lane_to(peer) : nullptr;
  if (lane == nullptr) [[unlikely]] {
    client.complete(kind, is_valid ? Status::no_route : Status::invalid, peer, tag, 0, 0);
    engine_.counters.failed.add();
    engine_.note_activity();
  }
  return lane;
}

inline Time Sender::deadline_after(Duration timeout) const {
  return engine_.partition.now() + (timeout == Duration::zero() ? engine_.shared.timeout : timeout);
}

inline Parcel& Sender::pack(const Route& route, const Header& header, const Region& payload) {
  const std::size_t size = record_size(header);
  const bool is_inline = payload_is_inline(header);
  Parcel*& open = route.client != nullptr ? route.lane.open_requests : route.lane.open_answers;
  Parcel* parcel = open;
  if (!is_inline) {
    parcel = &new_parcel(route, payload);
  } else if (parcel == nullptr || parcel->head_size + size > Parcel::max_head ||
             !parcel->is_waiting() || parcel->client_ != route.client ||
             parcel->pinned_to != route.pinned_to || route.deadline < parcel->deadline_.due() ||
             route.deadline > parcel->deadline_.due() + deadline_slack) {
    parcel = open = &new_parcel(route, {});
  }
  std::byte* record = &parcel->head_space[parcel->head_size];
  parcel->head_size += static_cast<std::uint16_t>(size);
  std::byte* after_header = write_record(record, header);
  if (is_inline) payload.copy_to(after_header);
  return *parcel;
}

Parcel& Sender::new_parcel(const Route& route, const Region& body) {
  Parcel& parcel = parcels_.create(engine_, route.lane, route.client, route.deadline);
  parcel.body = body;
  parcel.is_answer = route.client == nullptr;
  parcel.pinned_to = route.pinned_to;
  parcel.pin_is_strict = route.client != nullptr;
  route.lane.send(parcel);
  return parcel;
}

inline void Sender::send(const Route& route, const Put& put) {
  const Region payload(put.data);
  const Header header{.type = MessageType::put,
                      .portal = put.portal,
                      .offset = put.offset,
                      .length = payload.size(),
                      .match_bits = put.match_bits,
                      .header_data = put.header_data};
  if (put.ack) {
    send_and_await(route, header, payload, put.tag);
  } else {
    Parcel& parcel = pack(route, header, payload);
    parcel.waiters_[parcel.waiter_count_++] = {put.tag, payload.size(), false};
  }
}

inline void Sender::send(const Route& route, const Get& get) {
  const Region sink(get.into);
  const Header header{.type = MessageType::get,
                      .portal = get.portal,
                      .offset = get.offset,
                      .length = sink.size(),
                      .match_bits = get.match_bits};
  send_and_await(route, header, {}, get.tag).sink = sink;
}

[[gnu::flatten]] void Sender::put(Client& client, std::span<const Put> batch) {
  for (const Put& put : batch) {
    Lane* lane =
        lane_for(client, EventKind::put_done, put.to, put.portal, put.data, put.timeout, put.tag);
    if (lane != nullptr)
      send({*lane, &client, deadline_after(put.timeout), pin_for(*lane, put.asked_on, put.to)},
           put);
  }
  engine_.counters.sent.add(batch.size());
}

void Sender::get(Client& client, std::span<const Get> batch) {
  for (const Get& get : batch) {
    Lane* lane =
        lane_for(client, EventKind::get_done, get.from, get.portal, get.into, get.timeout, get.tag);
    if (lane != nullptr)
      send({*lane, &client, deadline_after(get.timeout), pin_for(*lane, get.asked_on, get.from)},
           get);
  }
  engine_.counters.sent.add(batch.size());
}

void Sender::put_on(bonding::Rail& rail, Client& client, const Put& put) {
  send({Lane::of(rail), &client, deadline_after(put.timeout), &rail}, put);
  engine_.counters.sent.add();
}

void Sender::get_on(bonding::Rail& rail, Client& client, const Get& get) {
  send({Lane::of(rail), &client, deadline_after(get.timeout), &rail}, get);
  engine_.counters.sent.add();
}

Operation& Sender::send_and_await(const Route& route, Header header, const Region& payload,
                                  std::uint64_t tag) {
  Operation& operation = engine_.operations.begin(*route.client, route.lane);
  operation.kind = header.type == MessageType::put ? EventKind::put_done : EventKind::get_done;
  operation.source_is_lent = !payload_is_inline(header);
  operation.requested = header.length;
  operation.tag = tag;
  operation.deadline = route.deadline;
  header.handle = engine_.operations.handle_of(operation);
  Parcel& parcel = pack(route, header, payload);
  parcel.waiters_[parcel.waiter_count_++] = {header.handle.object, 0, true};
  return operation;
}

void Sender::nudge(Lane& lane) {
  pack({lane, nullptr, deadline_after({})}, {.type = MessageType::ack, .no_match = true}, {});
}

Parcel& Sender::answer(bonding::Rail& origin, const Header& header, const Region& payload) {
  // Stock LNet expects an answer from the interface that it asked. And the ping that would clear a
  // rail cannot wait for a cleared one.
  bonding::Rail* pinned_to = origin.is_sequenced() && origin.is_cleared() ? nullptr : &origin;
  engine_.counters.sent.add();
  return pack({Lane::of(origin), nullptr, deadline_after({}), pinned_to}, header, payload);
}

}  // namespace railyard::lnet
