// The rules for the connections between one local NID and one of a peer's: which to open, which to
// accept, and when to try again.
#pragma once

#include <array>
#include <optional>

#include "pmd/sock/greeting.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::sock {

class Roster {
 public:
  /// A stock peer opens at most this many of one type.
  static constexpr unsigned max_per_role = 127;

  enum class Verdict : std::uint8_t { accept, lost_race, duplicate };

  Roster(const Nid& local, const Nid& remote, unsigned conns_per_peer)
      : outranks_peer_(local > remote), wanted_(conns_per_peer), version_(version_for(local)) {}

  bool empty() const { return total_ == 0; }
  unsigned count(Role role) const { return counts_[static_cast<std::size_t>(role)]; }
  std::uint32_t version() const { return version_; }
  std::uint64_t incarnation() const { return incarnation_; }

  /// True if `hello` shows that the open connections belong to an earlier life of the peer.
  bool is_outdated_by(const Hello& hello) const;

  /// `is_dialling` says that a HELLO of our own awaits its answer.
  Verdict judge(const Hello& offer, bool is_dialling) const;

  /// Records the connection that the peer's `hello` has opened, whoever dialled.
  void add(const Hello& hello);
  void remove(Role role);
  void clear();

  /// Starts a round of dialling. It lasts until every connection is open, the peer will take no
  /// more, or a dial fails with none open.
  void want_connections() { tries_left_ = tries; }

  /// The connection to open next in this round.
  std::optional<Role> missing() const;
  Time next_dial() const { return next_dial_; }

  void on_dial_success();
  void on_dial_refusal(const Hello& answer, Time now);
  void on_dial_failure(Time now);

 private:
  static constexpr unsigned tries = 3;

  std::array<unsigned, 4> counts_{};
  unsigned total_ = 0;
  bool outranks_peer_;
  unsigned wanted_;
  unsigned tries_left_ = 0;
  std::uint32_t version_;
  std::uint64_t incarnation_ = 0;
  Duration pause_{};
  Time next_dial_{};
};

}  // namespace railyard::sock
