// Packing pieces into frames, as far as the windows allow.
#include <algorithm>

#include "pmd/ethdev/path.hpp"
#include "pmd/ethdev/transport.hpp"

namespace railyard::ethdev {
namespace {

// Less of a body than this is not worth the end of a frame, or a second buffer for the NIC.
constexpr std::size_t smallest_fragment = 1024;

constexpr Duration idle_time = std::chrono::milliseconds(100);

}  // namespace

void Path::send(const bonding::Piece& piece) {
  unsent_.push_back(piece);
  wake();
}

void Path::wake() {
  if (!cpt::is_listed<Transport>(*this)) transport_.schedule(*this);
}

bool Path::transmit() {
  if (!unsent_.empty() && frame_size_.wants_probe(transport_.now())) {
    if (frame_size_.current() < FrameSize::standard && FrameSize::standard < frame_size_.most()) {
      send_probe(FrameSize::standard);
    }
    send_probe(frame_size_.most());
  }
  while (!unsent_.empty() && may_send()) {
    if (!send_data()) return false;
  }
  return !log_.has_news() || send_receipt();
}

bool Path::may_send() {
  if (transport_.now() < paused_until_) {
    transport_.timers().arm(pause_timer_, paused_until_);
    return false;
  }
  if (sent_.empty() &&
      transport_.now() - last_progress_ > idle_time + 4 * congestion_.probe_timeout()) {
    congestion_.restart();
  }
  return bytes_in_flight_ < congestion_.window() &&
         frames_in_flight_ < congestion_.frames_allowed();
}

bool Path::send_data() {
  std::byte* frame = transport_.begin_frame(lane_);
  if (frame == nullptr) return false;
  if (sent_.empty()) last_progress_ = transport_.now();

  const std::size_t first = sent_.size();
  Writer out(frame + frame_overhead);
  const std::byte* end = frame + frame_size_.current();
  Bytes borrowed;
  while (!unsent_.empty() && borrowed.empty()) {
    const bonding::Piece& next = unsent_.front();
    const auto room = static_cast<std::size_t>(end - out.position());
    const std::size_t least = PieceHeader::size + next.head().size() +
                              std::min<std::size_t>(next.length, smallest_fragment);
    // A frame is confirmed or refused as a whole, so an answer does not share one with a request.
    if (sent_.size() != first &&
        (room < least || next.transfer->is_answer != sent_[first].piece.transfer->is_answer)) {
      break;
    }
    borrowed = pack(out, end);
  }
  const auto size = static_cast<std::size_t>(out.position() - frame);
  sent_[first].frame_size = static_cast<std::uint16_t>(size + borrowed.size());
  send_frame(frame, FrameType::data, size, borrowed);
  paused_until_ = transport_.now() + congestion_.pause();
  return true;
}

// Packs as much of the next piece as fits. Returns its body instead, if that is sent in place.
Bytes Path::pack(Writer<>& out, const std::byte* end) {
  bonding::Piece& next = unsent_.front();
  const Bytes head = next.head();
  const auto room =
      static_cast<std::uint32_t>(end - out.position() - PieceHeader::size - head.size());
  const bonding::Piece piece = next.length > room ? next.split(room) : unsent_.take_front();

  PieceHeader{label_of(piece), static_cast<std::uint16_t>(head.size()),
              static_cast<std::uint16_t>(piece.length)}
      .write(out);
  out.put(head);
  const Region body = piece.body();
  Bytes borrowed;
  // Borrowing ends the frame, which is a waste if more would have fitted.
  const bool ends_frame = unsent_.empty() || piece.length > room / 2;
  if (piece.length >= smallest_fragment && ends_frame) {
    const Bytes run = body.run_at(0);
    if (run.size() == piece.length && transport_.can_borrow(lane_, run)) borrowed = run;
  }
  if (borrowed.empty()) body.copy_to(out.skip(piece.length));

  sent_.push_back({piece, transport_.now(), next_number_, 0, !borrowed.empty(), true});
  bytes_in_flight_ += piece.weight();
  return borrowed;
}

bool Path::send_probe(std::size_t size) {
  std::byte* frame = transport_.begin_frame(lane_);
  if (frame == nullptr) return false;
  if (sent_.empty() && silences_ == 0) last_progress_ = transport_.now();
  std::memset(frame + frame_overhead, 0, size - frame_overhead);
  sent_.push_back(
      {{}, transport_.now(), next_number_, static_cast<std::uint16_t>(size), false, true});
  send_frame(frame, FrameType::probe, size);
  return true;
}

bool Path::send_receipt() {
  std::byte* frame = transport_.begin_frame(lane_);
  if (frame != nullptr) send_frame(frame, FrameType::ack, frame_overhead);
  return frame != nullptr;
}

void Path::send_frame(std::byte* frame, FrameType type, std::size_t size, Bytes borrowed) {
  const FrameHeader header{type, remote_slot_, token_, next_number_,
                           log_.issue(transport_.share())};
  transport_.end_frame(frame, envelope_, header, size, borrowed);
  if (type == FrameType::ack) return;
  ++next_number_;
  if (type == FrameType::data) ++frames_in_flight_;
  if (!loss_timer_.is_armed()) arm_timer();
}

}  // namespace railyard::ethdev
