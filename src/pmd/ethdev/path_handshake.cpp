// How a path comes up and goes down.
//
//   hello      →                  the answerer keeps no state ...
//              ←  challenge       ... and returns a cookie
//   join       →                  the cookie proves the address; here is my session
//              ←  join            here is mine, and my record of yours
//   join       →                  here is my record of yours
//
// Either side may start, or both at once. A nonce is never used for a second connection, so frames
// of an earlier one cannot be taken for frames of this one.
#include <algorithm>

#include "bonding/bond.hpp"
#include "pmd/ethdev/path.hpp"
#include "pmd/ethdev/transport.hpp"

namespace railyard::ethdev {
namespace {

// A peer that has not finished the handshake by now has forgotten it.
constexpr Duration join_timeout = std::chrono::milliseconds(500);

}  // namespace

Path::Path(Transport& transport, const Nid& remote, unsigned lane, std::uint32_t credits)
    : Rail(transport.nid(), remote, credits),
      transport_(transport),
      remote_ip_(remote.address32()),
      lane_(static_cast<std::uint16_t>(lane)),
      nonce_(transport.new_nonce()) {}

void Path::connect() {
  if (is_joined_ && transport_.now() - joined_at_ < join_timeout) {
    return greet(FrameType::join, token_ ^ nonce_);
  }
  if (is_joined_) disconnect();
  if (const std::optional<Mac> mac = transport_.next_hop(*this, remote_ip_)) {
    aim_at(*mac);
    greet(FrameType::hello, 0);
  }
}

void Path::aim_at(const Mac& mac) {
  envelope_ = Envelope(transport_.station(), {mac, remote_ip_}, lane_);
}

void Path::greet(FrameType type, std::uint64_t echo) {
  if (type == FrameType::join && !first_join_sent_) first_join_sent_ = transport_.now();
  transport_.send_greeting(envelope_, type,
                           {.from = local(),
                            .to = remote(),
                            .lane = lane_,
                            .wants_answer = state() == RailState::down,
                            .slot = transport_.slot_of(*this),
                            .nonce = nonce_,
                            .echo = echo,
                            .session = type == FrameType::join ? bond()->session() : 0,
                            .inflow = inflow_});
}

void Path::on_challenge(const Mac& from, const Greeting& greeting) {
  if (is_joined_) return;
  aim_at(from);
  greet(FrameType::join, greeting.session);
}

void Path::on_join(const Mac& from, const Greeting& greeting, std::uint16_t share) {
  const bool knows_our_session = has_nonce(greeting.echo) && greeting.inflow != 0;
  const bool is_another_connection = is_joined_ && !has_token(nonce_ ^ greeting.nonce);
  if (is_another_connection) forget_connection();
  if (!is_joined_) {
    is_joined_ = true;
    joined_at_ = transport_.now();
    token_ = nonce_ ^ greeting.nonce;
    remote_slot_ = greeting.slot;
    inflow_ = join(greeting.session);
    const WireTraits& traits = transport_.traits();
    frame_size_ =
        FrameSize(std::min<std::size_t>(traits.max_frame, greeting.max_frame), traits.is_memory);
    congestion_.set_frame_size(frame_size_.current());
    transport_.count_sender(counted_in_epoch_);
  }
  aim_at(from);
  if (state() == RailState::down && knows_our_session && !is_another_connection) {
    remote_inflow_ = greeting.inflow;
    const Duration waited = transport_.now() - first_join_sent_.value_or(joined_at_);
    congestion_.guess_round_trip(std::min(waited, join_timeout));
    congestion_.set_share(share);
    set_window(congestion_.window());
    set_up(remote_inflow_);
  }
  if (greeting.wants_answer) greet(FrameType::join, greeting.nonce);
}

// The peer is told, or its next message would go out on a dead path and its fate be unknown.
void Path::disconnect() {
  if (is_joined_) transport_.send_reset(envelope_, lane_, token_);
  forget_connection();
}

void Path::forget_connection() {
  give_back_sent();
  give_back_unsent();
  is_joined_ = false;
  nonce_ = transport_.new_nonce();
  first_join_sent_.reset();
  inflow_ = 0;
  log_ = {};
  next_number_ = 1;
  largest_seen_ = 0;
  silences_ = 0;
  congestion_ = {};
  loss_timer_.cancel();
  set_down();
}

}  // namespace railyard::ethdev
