#include "lnet/receiver.hpp"

#include <algorithm>

#include "lnet/engine.hpp"

namespace railyard::lnet {

bool Receiver::admits(const bonding::Rail& rail) const {
  const Lane& lane = Lane::of(rail);
  // When the partition is full, a peer that holds nothing is still let in, one transfer at a time.
  const bool has_room =
      lane.held_bytes < max_held_per_lane && (held_bytes_ < max_held || lane.held_bytes == 0);
  return has_room && lane.answers_queued < max_answers_per_lane;
}

[[gnu::always_inline]] inline bool Receiver::deliver_request(bonding::Rail& rail,
                                                             const Portals::Source& source,
                                                             const Header& header, Bytes payload) {
  const bool is_put = header.type == MessageType::put;
  // Portal 0 takes the slow way, which rouses its client.
  if (header.portal - 1 >= portal_count - 1 || (!is_put && header.length > max_inline_payload))
    return false;
  const Claim claim = engine_.portals.claim(header, source);
  if (claim.entry == nullptr) return false;

  if (is_put) {
    claim.region.copy_from(payload.data());
    if (header.handle.is_set() && claim.entry->exposure.acks)
      acknowledge(rail, header, claim.region.size());
  } else {
    reply(rail, header, claim.region);
  }
  Client& client = claim.entry->client;
  engine_.portals.release(claim, header, source->primary(), rail.interface, Status::ok);
  if (client.is_congested()) [[unlikely]]
    open(rail, 0).hold_back(client);
  return true;
}

bool Receiver::deliver_answer(Header header, Bytes payload) {
  Operation* operation = engine_.operations.find(header);
  if (operation == nullptr) return header.no_match && !header.handle.is_set();  // a nudge
  const Region& sink = operation->sink;
  sink.slice(0, std::min(sink.size(), header.payload_size())).copy_from(payload.data());
  engine_.operations.answer(*operation, header, Status::ok);
  return true;
}

void Receiver::deliver_slowly(bonding::Rail& rail, Header header, Bytes payload) {
  Arrival& arrival = open(rail, header.payload_size());
  arrival.set_header(header);
  arrival.write(0, payload);
  arrival.end(Status::ok);
}

[[gnu::always_inline]] inline void Receiver::deliver(bonding::Rail& rail,
                                                     const Portals::Source& source,
                                                     const Header& header, Bytes payload) {
  if (header.is_request() ? deliver_request(rail, source, header, payload)
                          : deliver_answer(header, payload)) {
    engine_.counters.received.add();
  } else {
    deliver_slowly(rail, header, payload);
  }
}

void Receiver::deliver(bonding::Rail& rail, const Header& header, Bytes payload) {
  deliver(rail, Lane::of(rail).peer.identity, header, payload);
}

void Receiver::deliver(bonding::Rail& rail, Bytes head, Bytes body) {
  const Portals::Source& source = Lane::of(rail).peer.identity;
  const bool has_answers = starts_with_answer(head);
  Record record;
  for (Reader in(head); in.left() != 0;) {
    if (!read_record(in, static_cast<std::uint32_t>(body.size()), record) ||
        record.header.is_request() == has_answers) {
      return engine_.counters.dropped_malformed.add();
    }
    deliver(rail, source, record.header, record.in_body ? body : record.payload);
  }
}

Arrival& Receiver::open(bonding::Rail& rail, std::uint32_t payload_size) {
  return arrivals_.create(engine_, rail, payload_size);
}

void Receiver::acknowledge(bonding::Rail& rail, const Header& put, std::uint32_t length) {
  if (!put.handle.is_set()) return;
  engine_.sender.answer(rail,
                        {.type = MessageType::ack,
                         .length = length,
                         .match_bits = put.match_bits,
                         .handle = put.handle},
                        {});
}

Parcel& Receiver::reply(bonding::Rail& rail, const Header& get, const Region& payload) {
  return engine_.sender.answer(
      rail, {.type = MessageType::reply, .length = payload.size(), .handle = get.handle}, payload);
}

// LNet has no such answer, and leaves the sender to its time-out. A Railyard peer is told at once.
void Receiver::refuse(bonding::Rail& rail, const Header& request) {
  const bool is_railyard = rail.is_sequenced() || rail.remote() == Nid::loopback();
  if (!request.handle.is_set() || !is_railyard) return;
  engine_.sender.answer(rail,
                        {.type = MessageType::ack, .no_match = true, .handle = request.handle}, {});
}

}  // namespace railyard::lnet
