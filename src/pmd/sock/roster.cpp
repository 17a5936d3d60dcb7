#include "pmd/sock/roster.hpp"

#include <algorithm>

namespace railyard::sock {
namespace {

constexpr Duration shortest_pause = std::chrono::milliseconds(4);
constexpr Duration longest_pause = std::chrono::milliseconds(500);

}  // namespace

bool Roster::is_outdated_by(const Hello& hello) const {
  return !empty() && (hello.incarnation != incarnation_ || hello.dialect.version != version_);
}

// Bulk connections are taken beyond our own number, because 2.15 never stops asking for its own.
Roster::Verdict Roster::judge(const Hello& offer, bool is_dialling) const {
  if (is_dialling && outranks_peer_) return Verdict::lost_race;
  const Role role = inverse(offer.role);
  return count(role) < (role == Role::control ? 1 : max_per_role) ? Verdict::accept
                                                                  : Verdict::duplicate;
}

void Roster::add(const Hello& hello) {
  version_ = hello.dialect.version;
  incarnation_ = hello.incarnation;
  ++counts_[static_cast<std::size_t>(inverse(hello.role))];
  ++total_;
}

void Roster::remove(Role role) {
  --counts_[static_cast<std::size_t>(role)];
  --total_;
}

void Roster::clear() {
  counts_ = {};
  total_ = 0;
  tries_left_ = 0;
}

std::optional<Role> Roster::missing() const {
  if (tries_left_ == 0) return std::nullopt;
  if (count(Role::control) == 0) return Role::control;
  const Role scarcer =
      count(Role::bulk_in) <= count(Role::bulk_out) ? Role::bulk_in : Role::bulk_out;
  return count(scarcer) < wanted_ ? std::optional(scarcer) : std::nullopt;
}

void Roster::on_dial_success() {
  tries_left_ = tries;
  pause_ = {};
}

void Roster::on_dial_refusal(const Hello& answer, Time now) {
  if (empty()) version_ = answer.dialect.version;
  const bool has_each_role =
      count(Role::control) != 0 && count(Role::bulk_in) != 0 && count(Role::bulk_out) != 0;
  const unsigned tries_left = tries_left_;
  on_dial_failure(now);
  // A stock peer opens none that are missing, and cannot do without them.
  if (!empty() && !has_each_role) tries_left_ = tries_left;
}

void Roster::on_dial_failure(Time now) {
  pause_ = std::clamp(2 * pause_, shortest_pause, longest_pause);
  next_dial_ = now + pause_;
  tries_left_ = empty() || tries_left_ == 0 ? 0 : tries_left_ - 1;
}

}  // namespace railyard::sock
