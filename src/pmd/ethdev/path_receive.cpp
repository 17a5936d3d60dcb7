// Taking in frames, and drawing conclusions from receipts and from their absence.
#include <algorithm>

#include "bonding/bond.hpp"
#include "pmd/ethdev/path.hpp"
#include "pmd/ethdev/transport.hpp"

namespace railyard::ethdev {
namespace {

using bonding::Intake;
using bonding::Outcome;
using namespace std::chrono_literals;

// A frame is lost once this many later ones have arrived.
constexpr std::uint32_t reorder_limit = 3;

// Each wait is twice the one before: about 0.2 s in all on a short path.
constexpr unsigned silences_until_down = 6;

constexpr Duration pause_after_refusal = 1ms;

}  // namespace

// Pieces come first: an answer among them saves its request a timer.
void Path::on_frame(const FrameHeader& header, Reader<> body, bool met_congestion) {
  if (header.type != FrameType::ack) {
    const bool was_taken = header.type == FrameType::probe || take_pieces(body);
    log_.record(header.number, was_taken, met_congestion);
    transport_.count_sender(counted_in_epoch_);
    if (log_.is_urgent()) send_receipt();
    wake();
  }
  congestion_.set_share(header.receipt.share);
  if (!sent_.empty()) on_receipt(header.receipt);
}

bool Path::take_pieces(Reader<> body) {
  bool took_all = true;
  while (body.has(PieceHeader::size)) {
    const PieceHeader piece = PieceHeader::read(body);
    if (!body.has(std::size_t{piece.head_size} + piece.length)) break;
    const Bytes head = body.take(piece.head_size);
    const Intake intake = receive(piece.label, head, body.take(piece.length));
    if (intake == Intake::malformed) break;
    took_all &= intake == Intake::taken;
    if (body.left() == 0) return took_all;
  }
  transport_.counters.dropped_malformed.add();
  return false;
}

void Path::on_receipt(const Receipt& receipt) {
  if (!comes_before(receipt.largest, next_number_))
    return transport_.counters.dropped_malformed.add();
  const Time now = transport_.now();
  const bool is_news = comes_before(largest_seen_, receipt.largest);
  if (is_news) largest_seen_ = receipt.largest;

  const std::uint64_t in_flight = bytes_in_flight_;
  for (std::size_t i = 0; i < sent_.size() && !comes_before(receipt.largest, sent_[i].number);
       ++i) {
    Sent& sent = sent_[i];
    const std::uint32_t age = receipt.largest - sent.number;
    if (!sent.is_open || age >= Receipt::span || (receipt.taken >> age & 1) == 0) continue;
    if (age == 0 && is_news && sent.frame_size != 0) {
      congestion_.on_round_trip(now - sent.time);
      if (receipt.met_congestion) congestion_.on_congestion(sent.time, now);
    }
    if (frame_size_.on_arrived(sent.frame_size)) congestion_.set_frame_size(sent.frame_size);
    close(sent, Outcome::confirmed);
  }
  if (in_flight != bytes_in_flight_)
    congestion_.on_confirmed(in_flight - bytes_in_flight_, in_flight, now);
  find_losses(receipt.is_refusing);
  if (is_news) on_progress();
}

void Path::on_progress() {
  last_progress_ = transport_.now();
  set_round_trip(congestion_.least_round_trip());
  if (std::exchange(silences_, 0) != 0) {
    arm_timer();
    set_up(remote_inflow_);
  }
}

void Path::find_losses(bool is_refusal) {
  const Time now = transport_.now();
  for (; !sent_.empty(); sent_.take_front()) {
    Sent& sent = sent_.front();
    if (!sent.is_open) continue;
    if (comes_before(largest_seen_, sent.number)) break;
    const bool is_data = sent.piece.transfer != nullptr;
    if (is_refusal && is_data) {
      paused_until_ = now + pause_after_refusal;
      congestion_.restart();
    } else if (largest_seen_ - sent.number >= reorder_limit ||
               now >= sent.time + congestion_.reorder_timeout()) {
      frame_size_.on_lost(sent.frame_size);
      if (is_data) congestion_.on_congestion(sent.time, now);
      if (is_data && sent.frame_size != 0) transport_.counters.frames_lost.add();
    } else {
      transport_.timers().arm_by(loss_timer_, sent.time + congestion_.reorder_timeout());
      break;
    }
    close(sent, Outcome::unknown);
  }
  set_window(std::min(congestion_.window(), congestion_.frames_allowed() * frame_size_.current()));
  if (!unsent_.empty()) wake();
}

void Path::close(Sent& sent, Outcome outcome) {
  sent.is_open = false;
  if (sent.piece.transfer == nullptr) return;
  if (sent.frame_size != 0) --frames_in_flight_;
  bytes_in_flight_ -= sent.piece.weight();
  if (sent.is_borrowed && outcome != Outcome::confirmed) transport_.fence(*sent.piece.transfer);
  settle(sent.piece, outcome);
}

void Path::give_back_sent() {
  while (!sent_.empty()) {
    Sent sent = sent_.take_front();
    if (sent.is_open) close(sent, Outcome::unknown);
  }
}

void Path::give_back_unsent() {
  while (!unsent_.empty()) settle(unsent_.take_front(), Outcome::not_sent);
}

// Recalls are rare, and the peer ignores what it gets twice, so everything goes back.
void Path::recall(bonding::Transfer& /*transfer*/) {
  give_back_sent();
  give_back_unsent();
}

Time Path::silence_deadline() const {
  return last_progress_ + congestion_.probe_timeout() * ((2 << silences_) - 1);
}

// The timer is not moved on each receipt. It fires at an old deadline, and looks again.
void Path::arm_timer() {
  transport_.timers().arm_by(loss_timer_, silence_deadline());
}

void Path::on_timer() {
  find_losses(false);
  if (sent_.empty() && silences_ == 0) return;
  if (transport_.now() >= silence_deadline()) on_silence();
  if (state() != RailState::down) arm_timer();
}

void Path::on_silence() {
  if (++silences_ == silences_until_down) return disconnect();
  if (state() == RailState::up) set_suspect();
  frame_size_.doubt();
  give_back_unsent();
  // With no other rail to try, what is in flight may yet be confirmed: the peer may only be slow.
  if (bond()->has_working_rail()) give_back_sent();
  send_probe(base_frame);
}

}  // namespace railyard::ethdev
