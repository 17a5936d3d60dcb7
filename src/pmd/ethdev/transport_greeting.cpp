// Frames from those who have no path yet, or no longer: ARP, greetings and resets.
#include "pmd/ethdev/transport.hpp"

namespace railyard::ethdev {
namespace {

// A cookie is good for one or two of these.
constexpr Duration cookie_period = std::chrono::seconds(2);

constexpr Duration between_resets = std::chrono::microseconds(100);

}  // namespace

std::optional<std::uint32_t> Transport::next_hop_ip(std::uint32_t ip) const {
  return ((ip ^ ip_) & netmask_) == 0 ? ip : gateway_;
}

std::optional<Mac> Transport::next_hop(Path& path, std::uint32_t ip) {
  const std::uint32_t hop = *next_hop_ip(ip);
  const Neighbours::Answer answer = neighbours_.look_up(hop, path, now());
  if (answer.should_ask) send_arp({.is_request = true, .sender = station(), .target = {.ip = hop}});
  return answer.mac;
}

void Transport::send_arp(const Arp& arp) {
  std::byte* frame = begin_control_frame(partition_.index());
  if (frame == nullptr) return;
  arp.write(frame);
  emit(Arp::frame_size, {});
}

void Transport::on_arp(const Arp& arp) {
  if (arp.target.ip != ip_) return counters.dropped_foreign.add();
  if (arp.is_request) return send_arp({.sender = station(), .target = arp.sender});

  // ARP cannot be steered, so any partition may get the answer to another's question.
  neighbours_.learn(arp.sender, now());
  for (unsigned index = 0; index < siblings_->size(); ++index) {
    if (index == partition_.index()) continue;
    partition_.post(index, [sibling = &(*siblings_)[index], station = arp.sender] {
      if (*sibling != nullptr) (*sibling)->neighbours_.learn(station, (*sibling)->now());
    });
  }
}

void Transport::send_greeting(const Envelope& envelope, FrameType type, Greeting greeting) {
  std::byte* frame = begin_control_frame(greeting.lane);
  if (frame == nullptr) return;
  greeting.max_frame = static_cast<std::uint16_t>(traits_.max_frame);
  greeting.write(frame + frame_overhead);
  end_frame(frame, envelope, {.type = type, .receipt = {.share = share()}},
            frame_overhead + Greeting::size);
}

void Transport::on_greeting(const Datagram& datagram, unsigned lane, const FrameHeader& header,
                            Reader<> body) {
  if (!body.has(Greeting::size)) return counters.dropped_malformed.add();
  const Greeting greeting = Greeting::read(body);
  if (greeting.lane != lane || greeting.max_frame < base_frame)
    return counters.dropped_malformed.add();
  if (greeting.to != nid()) return counters.dropped_foreign.add();
  if (greeting.from.address32() != datagram.from.ip || engine_.peers.is_local(greeting.from)) {
    return counters.dropped_address.add();
  }

  if (header.type == FrameType::join) return on_join(datagram, greeting, header.receipt.share);
  if (header.type == FrameType::hello) {
    return send_greeting(Envelope(station(), datagram.from, lane), FrameType::challenge,
                         {.from = nid(),
                          .to = greeting.from,
                          .lane = greeting.lane,
                          .echo = greeting.nonce,
                          .session = cookie_for(greeting, 0)});
  }
  Path* path = find(datagram.from.ip, lane);
  if (path == nullptr || !path->has_nonce(greeting.echo)) return counters.dropped_stale.add();
  path->on_challenge(datagram.from.mac, greeting);
}

void Transport::on_join(const Datagram& datagram, const Greeting& greeting, std::uint16_t share) {
  Path* path = find(datagram.from.ip, greeting.lane);
  const bool is_proven = (path != nullptr && path->has_nonce(greeting.echo)) ||
                         greeting.echo == cookie_for(greeting, 0) ||
                         greeting.echo == cookie_for(greeting, 1);
  if (!is_proven) {
    return turn_away(datagram, greeting.lane,
                     greeting.nonce ^ static_cast<std::uint32_t>(greeting.echo));
  }
  engine_.peers.meet(greeting.from, greeting.lane);
  path = find(datagram.from.ip, greeting.lane);
  if (path == nullptr || path->bond() == nullptr) return counters.dropped_unwelcome.add();
  path->on_join(datagram.from.mac, greeting, share);
}

std::uint64_t Transport::cookie_for(const Greeting& greeting, std::int64_t periods_ago) const {
  const std::array<std::uint32_t, 4> facts = {
      greeting.from.address32(), greeting.lane, greeting.nonce,
      static_cast<std::uint32_t>(now().time_since_epoch() / cookie_period - periods_ago)};
  return secret_.sign(std::as_bytes(std::span(facts)));
}

// Tells a peer that we have no such connection, so that it need not wait to find out.
void Transport::turn_away(const Datagram& datagram, unsigned lane, std::uint32_t token) {
  counters.dropped_stale.add();
  if (now() < next_reset_) return;
  next_reset_ = now() + between_resets;
  send_reset(Envelope(station(), datagram.from, lane), lane, token);
}

void Transport::send_reset(const Envelope& envelope, unsigned lane, std::uint32_t token) {
  if (std::byte* frame = begin_control_frame(lane)) {
    end_frame(frame, envelope, {.type = FrameType::reset, .token = token}, frame_overhead);
  }
}

}  // namespace railyard::ethdev
