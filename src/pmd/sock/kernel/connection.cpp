#include "pmd/sock/kernel/connection.hpp"

#include "pmd/sock/kernel/station.hpp"

namespace railyard::sock {
namespace {

using namespace std::chrono_literals;

// After a payload of this size the next is probably large too, so only its header is read ahead.
constexpr std::uint32_t large_payload = 32 << 10;

// Such messages, and pushes, go into buffers that many peers share. A peer that stalls in one must
// not hold such a buffer, so it gets none until all of the message is here.
constexpr std::uint32_t matched_when_whole = 8 << 10;

// Another partition says where a payload belongs well within this time. A lazy portal may not.
constexpr Duration time_to_place = 200us;

// In a conversation the answer carries TCP's acknowledgement. If there is no answer by this time,
// the sender should not have to wait the 40 ms that TCP would.
constexpr Duration time_to_answer = 30us;

// TCP does not say when bytes are acknowledged, so it is asked. In a conversation, the news comes
// with the answer, and asking before then only slows that down.
constexpr Duration ask_period = 1us;
constexpr Duration ask_period_in_conversation = 30us;

}  // namespace

Connection::Connection(Link& link, Socket socket, const Hello& hello)
    : Watcher(link.station.reactor),
      role(inverse(hello.role)),
      link_(link),
      receiver_(link.station.engine.receiver),
      socket_(std::move(socket)),
      inbound_(link.local(), link.remote(), hello.dialect),
      outbound_(link.local(), link.remote(), hello.dialect, link.ledger),
      last_read_(reactor_.now()),
      last_progress_(reactor_.now()) {
  if (reactor_.watch(socket_, *this)) return;
  socket_.shut_down();
  has_hung_up_ = true;
  reactor_.serve_soon(*this);
}

void Connection::close() {
  if (const auto size = socket_.unacknowledged()) outbound_.on_unacknowledged(*size);
  outbound_.collect();
  outbound_.abandon();
  socket_.shut_down();
  is_closing_ = has_hung_up_ = true;
  reactor_.serve_soon(*this);
}

bool Connection::is_stalled(Duration patience) const {
  const Time limit = reactor_.now() - patience;
  return (inbound_.is_in_frame() && !is_held_up_ && last_read_ <= limit) ||
         (!outbound_.is_idle() && last_progress_ <= limit);
}

// Receiving

bool Connection::may_read() const {
  if (link_.station.is_silent()) return false;
  if (arrival_ != nullptr) {
    return unmatched_ || !arrival_->must_hold() ||
           reactor_.now() - opened_arrival_ >= time_to_place;
  }
  // Acks and answers are read even when requests are not: they may be what frees the receiver.
  return !inbound_.is_in_request_head() || receiver_.admits(link_);
}

bool Connection::serve() {
  if (link_.bond() == nullptr) {
    end(Fault::none);
    return true;
  }
  is_held_up_ = !may_read();
  if (is_held_up_) {
    reactor_.serve_soon(*this);
    return false;
  }
  const Reading reading = read();
  if (reading.size == 0 && !is_closing_) return false;
  if (reading.size.value_or(0) == 0 || reading.fault != Fault::none) {
    end(reading.fault);
    return true;
  }
  last_read_ = next_ask_ = reactor_.now();
  if (reading.filled || has_hung_up_) reactor_.serve_soon(*this);
  if (is_closing_) return true;

  // Acks alone make no conversation.
  if (has_had_messages_) reactor_.note_read(*this, *reading.size);
  link_.note_life();
  if (std::exchange(has_news_of_cookies_, false)) link_.settle_all();
  return true;
}

// The rest of an open payload goes straight to its place, and what follows to the buffer.
Connection::Reading Connection::read() {
  MutableBytes place;
  if (arrival_ != nullptr) place = arrival_->window(inbound_.payload_offset());
  place = place.first(std::min<std::size_t>(place.size(), inbound_.payload_left()));

  MutableBytes buffer = reactor_.read_buffer;
  const std::size_t unplaced = inbound_.payload_left() - place.size();
  if (!receiver_.admits(link_)) {
    buffer = buffer.first(std::min(buffer.size(), unplaced + inbound_.cautious_step()));
  } else if (inbound_.payload_size() >= large_payload && unplaced == 0) {
    buffer = buffer.first(inbound_.head_size());
  }
  const std::array parts{iovec{place.data(), place.size()}, iovec{buffer.data(), buffer.size()}};
  Reading reading{place.empty() ? socket_.read(buffer) : socket_.read(parts)};
  const std::size_t size = reading.size.value_or(0);
  if (size == 0) return reading;

  reading.filled = size == place.size() + buffer.size();
  const auto placed = static_cast<std::uint32_t>(std::min(size, place.size()));
  if (placed != 0) reading.fault = inbound_.advance(placed, *this);
  if (reading.fault == Fault::none)
    reading.fault = inbound_.feed(buffer.first(size - placed), *this);
  owes_tcp_ack_ = role != Role::bulk_out || has_had_messages_;
  if (owes_tcp_ack_) reactor_.tend_soon(*this);
  return reading;
}

void Connection::end(Fault fault) {
  if (arrival_ != nullptr) std::exchange(arrival_, nullptr)->end(Status::outcome_unknown);
  link_.on_end(*this, fault);
}

void Connection::on_whole(const lnet::Header& header, Bytes payload) {
  has_had_messages_ = true;
  link_.count_received(lnet::min_record_size + payload.size());
  receiver_.deliver(link_, header, payload);
}

void Connection::on_open(const lnet::Header& header) {
  has_had_messages_ = true;
  link_.count_received(lnet::min_record_size + header.payload_size());
  opened_arrival_ = reactor_.now();
  arrival_ = &receiver_.open(link_, header.payload_size());
  unmatched_.reset();
  if (header.payload_size() <= matched_when_whole || (header.is_request() && header.portal == 0)) {
    unmatched_ = header;
  } else {
    arrival_->set_header(header);
  }
}

void Connection::on_end() {
  lnet::Arrival& arrival = *std::exchange(arrival_, nullptr);
  if (unmatched_) arrival.set_header(*unmatched_);
  arrival.end(Status::ok);
}

Fault Connection::on_stray(const lnet::Addresses& addresses) {
  const Nid& destination = addresses.destination;
  if (destination == link_.local()) {
    reactor_.counters.dropped_source.add();
    return Fault::none;
  }
  // The peer should have sent it straight there.
  if (destination.net() == link_.local().net() || link_.station.engine.peers.is_local(destination))
    return Fault::address;
  reactor_.counters.dropped_not_ours.add();
  return Fault::none;
}

// The cookies of a closing connection have been written off, on both sides.
bool Connection::on_ack(std::uint64_t cookie) {
  has_news_of_cookies_ = true;
  Cookies& cookies = link_.ledger.cookies;
  return is_closing_ ? cookies.was_issued(cookie) : cookies.redeem(cookie);
}

bool Connection::on_ack_request(std::uint64_t cookie) {
  return is_closing_ || link_.acknowledge(cookie);
}

// Sending

void Connection::expect_work() {
  if (outbound_.is_idle()) last_progress_ = reactor_.now();
  has_sent_ = true;
  reactor_.tend_soon(*this);
}

void Connection::send(const Load& load) {
  expect_work();
  outbound_.add(load);
}

bool Connection::acknowledge(std::uint64_t cookie) {
  expect_work();
  return outbound_.add_ack(cookie);
}

void Connection::probe() {
  if (!outbound_.is_idle()) return;
  expect_work();
  outbound_.add_keepalive();
}

void Connection::collect() {
  if (outbound_.collect()) last_progress_ = reactor_.now();
  if (outbound_.awaits_tcp()) reactor_.tend_soon(*this);
}

void Connection::ask_tcp() {
  const Time now = reactor_.now();
  const std::optional<std::size_t> size = socket_.unacknowledged();
  if (size && !link_.station.is_silent() && outbound_.on_unacknowledged(*size)) {
    // Later bytes that get through are no sign that an ack which is owed will ever come.
    if (!outbound_.awaits_cookie()) last_progress_ = now;
    link_.note_life();
  }
  const bool in_conversation = now - last_read_ < ask_period_in_conversation;
  next_ask_ = now + std::max(in_conversation ? ask_period_in_conversation : ask_period,
                             (now - last_progress_) / 8);
}

bool Connection::write() {
  Batch& batch = reactor_.batch;
  outbound_.gather(batch);
  const Socket::Moved size = socket_.write(batch.parts());
  if (!size) {
    reactor_.counters.lost.add();
    link_.disconnect();
    return true;
  }
  outbound_.on_written(*size);
  is_writable_ = *size == batch.size();
  if (*size != 0) owes_tcp_ack_ = false;
  return true;
}

bool Connection::tend() {
  if (is_closing_) return false;
  const Time now = reactor_.now();
  const auto has_writing = [this] { return outbound_.has_unwritten() && is_writable_; };
  bool busy = has_writing() && !link_.station.is_silent() && write();
  if (is_closing_) return true;

  if (owes_tcp_ack_ && now - last_read_ >= time_to_answer) {
    owes_tcp_ack_ = false;
    socket_.acknowledge_now();
  }
  if (outbound_.awaits_tcp() && (busy || now >= next_ask_)) {
    ask_tcp();
    busy |= !link_.ledger.settlements.empty();
  }
  if (busy) link_.settle_all();
  if (has_writing() || owes_tcp_ack_ || outbound_.awaits_tcp()) reactor_.tend_soon(*this);
  return busy;
}

}  // namespace railyard::sock
