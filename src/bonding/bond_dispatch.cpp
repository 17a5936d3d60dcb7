// The scheduler: which piece goes next, and on which rail.
#include <algorithm>

#include "bonding/bond.hpp"
#include "bonding/hub.hpp"

namespace railyard::bonding {
namespace {

using namespace std::chrono_literals;

// A large body is striped in pieces of this size. It is also how much each source of work may send
// before the next has its turn, so small messages never wait long behind bulk.
constexpr std::uint32_t stripe = 64 << 10;

constexpr unsigned pieces_per_turn = 256;

// A rail that has lost every choice for this long gets one piece, to keep its measurements true.
constexpr Duration stale_after = 50ms;

// Rails closer than this count as equal and take turns, so noise does not starve one of them.
bool is_clearly_sooner(Duration candidate, Duration best) {
  return candidate + candidate / 4 + 20us < best;
}

}  // namespace

bool Bond::dispatch() {
  if (!pinned_.empty()) dispatch_pinned();
  if (!pinned_resends_.empty()) resend_pinned();
  if (working_.size() != rails_.size() && !redial_timer_.is_armed()) redial();
  if (is_retired() && hand_over()) return true;

  for (unsigned pieces = 0; pieces < pieces_per_turn; ++pieces) {
    if (!dispatch_next()) return false;
  }
  return true;
}

// A source keeps its turn while there is no credit, and loses it when another can use some.
bool Bond::dispatch_next() {
  for (unsigned step = 0; step < source_count; ++step) {
    const unsigned source = (source_ + step) % source_count;
    if (source < queue_count ? queues_[source].empty() : resends_.empty()) continue;
    const std::uint32_t sent =
        source < queue_count ? dispatch_front(queues_[source]) : dispatch_resend();
    if (sent == 0) continue;
    served_ = (step == 0 ? served_ : 0) + sent;
    source_ = static_cast<std::uint8_t>(served_ < stripe ? source : (source + 1) % source_count);
    if (served_ >= stripe) served_ = 0;
    return true;
  }
  return false;
}

// These are answers and pings. The peer's own credits limit them, so they do not wait for ours.
void Bond::dispatch_pinned() {
  for (auto next = pinned_.begin(); next != pinned_.end();) {
    Transfer& transfer = *next++;
    Rail& rail = *transfer.pinned_to;
    if (rail.state_ == RailState::up && rail.bond_ == this) {
      if (open_.size() < Label::max_span) start_or_continue(transfer, rail, transfer.body.size());
    } else if (rail.bond_ != this &&
               (transfer.pin_is_strict || (rail.state_ == RailState::up && !rail.is_sequenced()))) {
      move_to(*rail.bond_, transfer);
    } else if (transfer.pin_is_strict) {
      rail.is_awaited_ = true;
    } else if (has_working_rail() || is_retired()) {
      transfer.pinned_to = nullptr;
      cpt::unlist<Bond>(transfer);
      queue_for(transfer).push_back(transfer);
    }
  }
}

void Bond::resend_pinned() {
  for (std::size_t left = pinned_resends_.size(); left != 0; --left) {
    const Resend resend = pinned_resends_.take_front();
    Transfer* transfer = find(resend.id);
    if (transfer == nullptr || transfer->failure_ != Status::ok) continue;
    Rail& rail = *transfer->pinned_to;
    const bool has_left = rail.bond_ != this;
    if (rail.state_ == RailState::up && !has_left) {
      lend(rail, {transfer, resend.offset, resend.length});
    } else if (!transfer->pin_is_strict && (has_working_rail() || has_left)) {
      resends_.push_back(resend);
    } else if (has_left) {
      abort(*transfer, Status::unreachable);
    } else {
      rail.is_awaited_ = true;
      pinned_resends_.push_back(resend);
    }
  }
}

std::uint32_t Bond::dispatch_resend() {
  for (; !resends_.empty(); resends_.take_front()) {
    const Resend resend = resends_.front();
    Transfer* transfer = find(resend.id);
    if (transfer == nullptr || transfer->failure_ != Status::ok) continue;
    const Piece piece{transfer, resend.offset, resend.length};
    Rail* rail = choose(piece.weight(), true);
    if (rail == nullptr) break;
    resends_.take_front();
    return lend(*rail, piece);
  }
  return 0;
}

std::uint32_t Bond::dispatch_front(Queue& queue) {
  Transfer& transfer = queue.front();
  // Requests that the peer keeps refusing must leave ids for answers.
  const std::uint32_t id_limit = transfer.is_answer ? Label::max_span : Label::max_span / 2;
  if (!transfer.has_id_ && open_.size() >= id_limit) return 0;
  const std::uint32_t left = transfer.body.size() - transfer.handed_out_;
  Rail* rail = choose(transfer.head_size + std::min(left, stripe), transfer.has_id_);
  if (rail == nullptr) return 0;
  const bool would_pile_up = !transfer.has_id_ && !transfer.is_answer && !resends_.empty();
  if (would_pile_up && rail->is_sequenced()) return 0;
  return start_or_continue(transfer, *rail, rail->is_sequenced() ? stripe : left);
}

std::uint32_t Bond::start_or_continue(Transfer& transfer, Rail& rail, std::uint32_t most) {
  if (rail.is_sequenced() && !transfer.has_id_) {
    transfer.has_id_ = true;
    transfer.id_ = static_cast<std::uint32_t>(floor_ + open_.size());
    open_.push_back(&transfer);
  }
  const Piece piece{&transfer, transfer.handed_out_,
                    std::min(most, transfer.body.size() - transfer.handed_out_)};
  transfer.handed_out_ += piece.length;
  if (transfer.handed_out_ == transfer.body.size()) cpt::unlist<Bond>(transfer);
  return lend(rail, piece);
}

Rail* Bond::choose(std::uint32_t bytes, bool needs_sequenced) {
  const auto count = static_cast<std::uint32_t>(working_.size());
  const std::uint32_t first = next_rail_ < count ? next_rail_ : 0;
  Rail* best = nullptr;
  Duration best_time{};
  for (std::uint32_t step = 0; step < count; ++step) {
    const std::uint32_t index = first + step < count ? first + step : first + step - count;
    Rail& rail = *working_[index];
    if (!rail.has_credit() || (needs_sequenced && !rail.is_sequenced())) continue;
    const bool is_stale = hub_.now() - rail.last_used_ > stale_after;
    const Duration time = is_stale ? Duration::zero() : rail.time_to_finish(bytes);
    if (best == nullptr || is_clearly_sooner(time, best_time)) {
      best = &rail;
      best_time = time;
      next_rail_ = index + 1;
    }
  }
  return best;
}

std::uint32_t Bond::lend(Rail& rail, const Piece& piece) {
  const std::uint32_t weight = piece.weight();
  rail.rate_.on_send(rail.queued_, hub_.now());
  rail.queued_ += weight;
  ++rail.pieces_;
  rail.last_used_ = hub_.now();
  piece.transfer->lent_ += weight;
  rail.send(piece);
  return weight;
}

}  // namespace railyard::bonding
