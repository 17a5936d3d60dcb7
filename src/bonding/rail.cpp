#include "bonding/rail.hpp"

#include "bonding/bond.hpp"
#include "bonding/hub.hpp"

namespace railyard::bonding {

std::uint64_t Rail::join(std::uint64_t remote_session) {
  leave_inflow();
  // So that a peer cannot pile up inflows by naming one new session after another.
  if (const std::uint64_t last = std::exchange(remote_session_, remote_session);
      last != remote_session) {
    Inflow* left_behind = bond_->hub().find_inflow(last);
    if (left_behind != nullptr && !left_behind->has_rails()) left_behind->forget();
  }
  inflow_ = &bond_->hub().inflow_of(remote_session);
  inflow_->add(*this);
  return inflow_->identity();
}

void Rail::leave_inflow() {
  if (inflow_ != nullptr) std::exchange(inflow_, nullptr)->remove(*this);
}

void Rail::set_up(std::uint64_t remote_inflow) {
  remote_inflow_ = remote_inflow;
  if (std::exchange(state_, RailState::up) == RailState::down) {
    ++connection_;
    connected_at_ = bond_->hub().now();
    bond_->on_connect(*this);
  }
  bond_->on_state_change(*this);
}

void Rail::set_suspect() {
  state_ = RailState::suspect;
  bond_->on_state_change(*this);
}

// Each rail finds the same restart. After the first has, the bond's requests are to the new peer.
void Rail::report_restart() {
  if (connected_at_ < bond_->restart_found_at_) return;
  bond_->restart_found_at_ = bond_->hub().now();
  bond_->hub().peer_restarts.add();
  bond_->on_peer_restart();
}

void Rail::set_down() {
  leave_inflow();
  if (state_ == RailState::down) return;
  state_ = RailState::down;
  is_cleared_ = false;
  bond_->on_state_change(*this);
}

Label Rail::label_of(const Piece& piece) const {
  return {piece.transfer->id(), bond_->floor(), piece.offset, piece.transfer->body.size()};
}

void Rail::settle(const Piece& piece, Outcome outcome) {
  bond_->settle(*this, piece, outcome);
}

Intake Rail::receive(const Label& label, Bytes head, Bytes body) {
  const Intake intake = inflow_->receive(*this, label, head, body);
  if (intake == Intake::taken) bytes_received_ += head.size() + body.size();
  return intake;
}

}  // namespace railyard::bonding
