#include "bonding/bond.hpp"

#include <algorithm>
#include <iterator>

#include "base/serial.hpp"
#include "bonding/hub.hpp"

namespace railyard::bonding {
namespace {

using namespace std::chrono_literals;

constexpr Duration first_redial = 2ms;
constexpr Duration slowest_redial = 100ms;
constexpr std::uint32_t quick_redials = 6;

// Some pairs of interfaces have no cable between them. Those need not be tried as often.
constexpr std::uint32_t untried_rail_period = 5;

}  // namespace

void Transfer::release() {
  --holds_;
  bond_->finish_if_done(*this);
}

Bond::Bond(Hub& hub) : hub_(hub), session_(hub.secret().next()) {}

void Bond::add(Rail& rail) {
  rail.bond_ = this;
  rails_.push_back(&rail);
  on_state_change(rail);
}

void Bond::send(Transfer& transfer) {
  transfer.bond_ = this;
  queue_for(transfer).push_back(transfer);
  ++backlog_;
  was_used_ = true;
  wake();
}

Bond::Queue& Bond::queue_for(const Transfer& transfer) {
  if (transfer.pinned_to != nullptr) return pinned_;
  return queues_[(transfer.is_answer ? 2 : 0) + (transfer.body.size() != 0 ? 1 : 0)];
}

void Bond::wake() {
  if (!cpt::is_listed<Hub>(*this)) hub_.schedule(*this);
}

Transfer* Bond::find(std::uint32_t id) {
  return id - floor_ < open_.size() ? open_[id - floor_] : nullptr;
}

void Bond::abort(Transfer& transfer, Status status) {
  if (transfer.failure_ != Status::ok) return;
  transfer.failure_ = status;
  cpt::unlist<Bond>(transfer);
  transfer.hold();
  for (const auto* rails : {&transfer.bond_->rails_, &transfer.bond_->departed_}) {
    for (Rail* rail : *rails) {
      if (transfer.lent_ != 0 && !rail->is_idle()) rail->recall(transfer);
    }
  }
  transfer.release();
}

void Bond::settle(Rail& rail, const Piece& piece, Outcome outcome) {
  Transfer& transfer = *piece.transfer;
  if (transfer.bond_ != this) [[unlikely]] {
    wake();  // the rail has come to us since, and now has more credit
    return transfer.bond_->settle(rail, piece, outcome);
  }
  const std::uint32_t weight = piece.weight();
  if (outcome == Outcome::confirmed) {
    rail.rate_.on_confirm(rail.queued_, weight, hub_.now());
    rail.bytes_sent_ += weight;
    transfer.confirmed_ += weight;
  }
  rail.queued_ -= weight;
  rail.pieces_ -= piece.holds_credit ? 1 : 0;
  transfer.lent_ -= weight;
  transfer.may_have_arrived_ |= outcome != Outcome::not_sent;

  if (outcome != Outcome::confirmed && transfer.failure_ == Status::ok) {
    if (transfer.has_id_) {
      (transfer.pinned_to != nullptr ? pinned_resends_ : resends_)
          .push_back({transfer.id_, piece.offset, piece.length});
      hub_.pieces_resent.add();
    } else if (outcome == Outcome::not_sent) {
      transfer.handed_out_ = 0;
      queue_for(transfer).push_front(transfer);
    } else {
      transfer.failure_ = Status::outcome_unknown;
    }
  }
  finish_if_done(transfer);
  if (backlog_ != 0) wake();
}

void Bond::finish_if_done(Transfer& transfer) {
  if (transfer.lent_ != 0 || transfer.holds_ != 0) return;
  Status status = transfer.failure_;
  if (transfer.confirmed_ == transfer.head_size + transfer.body.size()) {
    status = Status::ok;
  } else if (status == Status::ok) {
    return;
  } else if (status == Status::unreachable && transfer.may_have_arrived_) {
    status = Status::outcome_unknown;
  }

  if (transfer.has_id_) close_id(transfer, status);
  if (--backlog_ != 0) wake();
  transfer.finish(status);
}

void Bond::close_id(const Transfer& transfer, Status status) {
  open_[transfer.id_ - floor_] = nullptr;
  for (; !open_.empty() && open_.front() == nullptr; ++floor_) open_.take_front();
  if (open_.empty()) resends_.clear();

  const bool left_a_part =
      status != Status::ok && transfer.may_have_arrived_ && transfer.body.size() != 0;
  if (left_a_part && (!abandoned_ || comes_before(*abandoned_, transfer.id_)))
    abandoned_ = transfer.id_;
  if (abandoned_ && comes_before(*abandoned_, floor_)) {
    abandoned_.reset();
    on_abandoned();
  }
}

void Bond::on_state_change(Rail& rail) {
  if (rail.state_ == RailState::up && rail.is_sequenced() &&
      rail.remote_inflow_ != remote_inflow_) {
    follow_restart(rail.remote_inflow_);
  }
  list_working();
  if (rail.state_ == RailState::suspect) hub_.rails_suspected.add();
  if (rail.state_ == RailState::down) {
    redials_ = 0;
    redial_timer_.cancel();
  }
}

void Bond::set_cleared(Rail& rail, bool is_cleared) {
  rail.is_cleared_ = is_cleared && rail.state_ != RailState::down;
  list_working();
}

void Bond::list_working() {
  working_.clear();
  std::ranges::copy_if(rails_, std::back_inserter(working_), [](const Rail* each) {
    return each->state_ == RailState::up && each->is_cleared_;
  });
  if (backlog_ != 0) wake();
}

bool Bond::has_dialled_in_vain() const {
  return working_.empty() && redials_ > quick_redials;
}

// The peer no longer knows which ids it has seen, so nothing that it may have seen is sent again.
void Bond::follow_restart(std::uint64_t remote_inflow) {
  if (std::exchange(remote_inflow_, remote_inflow) == 0) return;
  hub_.peer_restarts.add();
  for (Rail* rail : rails_) {
    const bool is_connected = rail->state_ != RailState::down && rail->is_sequenced();
    if (is_connected && rail->remote_inflow_ != remote_inflow) rail->disconnect();
  }
  const auto end = static_cast<std::uint32_t>(floor_ + open_.size());
  for (std::uint32_t id = floor_; id != end; ++id) {
    Transfer* transfer = find(id);
    if (transfer != nullptr && transfer->may_have_arrived_)
      abort(*transfer, Status::outcome_unknown);
  }
  on_peer_restart();
}

// Rails are dialled only while the bond is in use, so an idle peer costs no time.
void Bond::redial() {
  if (!std::exchange(was_used_, false) && backlog_ == 0) {
    redials_ = 0;
    return;
  }
  const bool is_quick = redials_ < quick_redials;
  const bool tries_all = is_quick || working_.empty() || redials_ % untried_rail_period == 0;
  hub_.timers().arm(redial_timer_,
                    hub_.now() + (is_quick ? first_redial * (1 << redials_) : slowest_redial));
  ++redials_;
  for (Rail* rail : rails_) {
    const bool is_due = rail->state_ == RailState::down && (tries_all || rail->connection_ != 0);
    if (is_due && (std::exchange(rail->is_awaited_, false) || wants(*rail))) rail->connect();
  }
  if (working_.size() == rails_.size()) redial_timer_.cancel();
  if (!pinned_.empty() || !pinned_resends_.empty()) wake();
}

}  // namespace railyard::bonding
