// What a link and its proxies have in common: each is a plain rail of its own partition's bond.
#pragma once

#include "bonding/rail.hpp"
#include "cpt/partition.hpp"
#include "pmd/sock/kernel/site.hpp"
#include "pmd/sock/window.hpp"

namespace railyard::sock {

/// What is known of the connections between two NIDs. It fits in a letter.
struct Condition {
  std::uint64_t incarnation = 0;
  std::uint32_t round_trip_us = 0;
  RailState state = RailState::down;
};

class SocketRail : public bonding::Rail {
 public:
  /// Any partition may ask.
  unsigned home() const { return home_; }

  bool can_change_bonds() const override { return true; }

  void adopt(const Condition& condition) {
    if (bond() == nullptr || condition.state == state()) return;
    if (condition.state == RailState::down) return set_down();
    if (condition.state == RailState::suspect) return set_suspect();

    const std::chrono::microseconds round_trip(condition.round_trip_us);
    set_round_trip(round_trip);
    window_.set_round_trip(round_trip);
    const std::uint64_t before = std::exchange(incarnation_, condition.incarnation);
    if (before != 0 && before != incarnation_) report_restart();
    set_up(0);
  }

  void finish(bonding::Transfer& transfer, bonding::Outcome outcome) {
    const bonding::Piece piece{&transfer, 0, transfer.body.size()};
    if (outcome == bonding::Outcome::confirmed) {
      window_.on_confirm(piece.weight(), partition_.now());
      set_window(window_.bytes());
    }
    settle(piece, outcome);
  }

 protected:
  SocketRail(cpt::Partition& partition, const Site& site, const Nid& remote)
      : Rail(site.nid(), remote, site.credits), partition_(partition), home_(partition.index()) {
    set_window(window_.bytes());
  }

  cpt::Partition& partition_;

 private:
  const unsigned home_;
  Window window_;
  std::uint64_t incarnation_ = 0;
};

}  // namespace railyard::sock
