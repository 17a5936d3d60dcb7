#include "pmd/sock/outbound.hpp"

#include <algorithm>

#include "lnet/record.hpp"

namespace railyard::sock {
namespace {

using bonding::Outcome;
using bonding::Transfer;

constexpr std::size_t max_frames_per_transfer =
    Transfer::max_head / lnet::min_record_size * max_frame_head + Transfer::max_head;

// Bounds the time of one write.
constexpr std::size_t enough_for_a_write = 512 << 10;

constexpr std::size_t max_waiting = 1 << 16;

}  // namespace

void Batch::clear() {
  count_ = size_ = used_ = 0;
}

bool Batch::has_room() const {
  return size_ < enough_for_a_write && count_ + 1 + max_segments <= parts_.size() &&
         used_ + max_frames_per_transfer <= frames_.size();
}

void Batch::add(Bytes bytes) {
  if (bytes.empty()) return;
  size_ += bytes.size();
  iovec* last = count_ != 0 ? &parts_[count_ - 1] : nullptr;
  if (last != nullptr && static_cast<std::byte*>(last->iov_base) + last->iov_len == bytes.data()) {
    last->iov_len += bytes.size();
  } else {
    parts_[count_++] = {const_cast<std::byte*>(bytes.data()), bytes.size()};
  }
}

void Outbound::add(const Load& load) {
  const std::uint32_t size = load.transfer->body.size();
  backlog_ += size;
  waiting_.push_back({load, size >= min_acked_payload ? ledger_.cookies.issue() : 0});
}

bool Outbound::add_ack(std::uint64_t cookie) {
  Item* last = waiting_.size() > first_untouched() ? &waiting_.back() : nullptr;
  const bool extends_range = version_ > 2 && last != nullptr && last->is_noop &&
                             last->ack > FramePrefix::keepalive && last->ack + 1 == cookie;
  if (extends_range) {
    if (last->cookie == 0) last->cookie = last->ack;
    last->ack = cookie;
  } else {
    waiting_.push_back({.ack = cookie, .is_noop = true});
  }
  return waiting_.size() <= max_waiting;
}

void Outbound::add_keepalive() {
  waiting_.push_back({.ack = version_ > 2 ? FramePrefix::keepalive : 0, .is_noop = true});
}

std::byte* Outbound::write_frames(std::byte* to, const Item& item) const {
  Writer out(to);
  if (item.is_noop)
    FramePrefix{.cookie = item.cookie, .ack = item.ack}.write(out.skip(FramePrefix::size));
  const Transfer* transfer = item.load.transfer;
  if (transfer == nullptr) return out.position();

  lnet::Record record;
  for (Reader in(transfer->head()); lnet::read_record(in, transfer->body.size(), record);) {
    if (record.header.no_match) continue;  // stock LNet has no such answer
    FramePrefix{.type = FramePrefix::message, .cookie = item.cookie}.write(
        out.skip(FramePrefix::size));
    envelope_.write(out);
    lnet::write_wire_fields(out.skip(lnet::wire_fields_size), record.header);
    out.put(record.payload);
  }
  return out.position();
}

void Outbound::gather(Batch& batch) {
  batch.clear();
  std::size_t skip = front_written_;
  for (gathered_ = 0; gathered_ < waiting_.size() && batch.has_room(); ++gathered_, skip = 0) {
    Item& item = waiting_[gathered_];
    std::byte* start = &batch.frames_[batch.used_];
    const Bytes frames(start, write_frames(start, item));
    const Region body = item.load.transfer != nullptr ? item.load.transfer->body : Region();
    batch.used_ += frames.size();
    item.size = frames.size() + body.size();

    batch.add(frames.subspan(std::min(skip, frames.size())));
    const auto done = static_cast<std::uint32_t>(skip - std::min(skip, frames.size()));
    body.slice(done, body.size() - done).for_each_run([&](Bytes run) { batch.add(run); });
  }
}

void Outbound::on_written(std::size_t size) {
  written_ += static_cast<std::int64_t>(size);
  front_written_ += size;
  for (; gathered_ != 0 && front_written_ >= waiting_.front().size; --gathered_) {
    const Item item = waiting_.take_front();
    front_written_ -= item.size;
    const std::int64_t end = written_ - static_cast<std::int64_t>(front_written_);
    const bool is_keepalive = item.is_noop && item.ack <= FramePrefix::keepalive;
    if (item.load.transfer != nullptr || is_keepalive)
      flights_.push_back({item.load, item.cookie, end});
  }
}

bool Outbound::on_unacknowledged(std::size_t size) {
  const std::int64_t acknowledged = written_ - static_cast<std::int64_t>(size);
  if (acknowledged <= acknowledged_) return false;
  acknowledged_ = acknowledged;
  collect();
  return true;
}

bool Outbound::collect() {
  const std::size_t before = flights_.size();
  for (; !flights_.empty(); flights_.take_front()) {
    Flight& flight = flights_.front();
    if (flight.cookie != 0 ? ledger_.cookies.is_owed(flight.cookie) : flight.end > acknowledged_)
      break;
    settle(flight.load, Outcome::confirmed);
  }
  return flights_.size() != before;
}

// From the back, because the bond puts each at the front of its queue.
void Outbound::give_back() {
  for (std::size_t index = waiting_.size(); index-- > first_untouched();) withdraw(waiting_[index]);
}

bool Outbound::recall(const Transfer& transfer) {
  for (std::size_t index = 0; index < flights_.size(); ++index) {
    if (flights_[index].load.transfer != &transfer) continue;
    settle(flights_[index].load, Outcome::unknown);
    return true;
  }
  for (std::size_t index = 0; index < waiting_.size(); ++index) {
    if (waiting_[index].load.transfer != &transfer) continue;
    if (index < first_untouched()) return false;
    withdraw(waiting_[index]);
    break;
  }
  return true;
}

void Outbound::abandon() {
  while (!flights_.empty()) {
    Flight flight = flights_.take_front();
    settle(flight.load, Outcome::unknown);
  }
  give_back();
  if (front_written_ != 0) settle(waiting_.front().load, Outcome::unknown);
  waiting_.clear();
  front_written_ = 0;
}

void Outbound::withdraw(Item& item) {
  if (item.load.transfer == nullptr) return;
  ledger_.cookies.redeem(std::exchange(item.cookie, 0));
  settle(item.load, Outcome::not_sent);
}

void Outbound::settle(Load& load, Outcome outcome) {
  if (load.transfer == nullptr) return;
  backlog_ -= load.transfer->body.size();
  ledger_.settlements.push_back({std::exchange(load, {}), outcome});
}

}  // namespace railyard::sock
