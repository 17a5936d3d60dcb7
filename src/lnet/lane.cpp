#include "lnet/lane.hpp"

#include <algorithm>
#include <tuple>

#include "lnet/engine.hpp"

namespace railyard::lnet {
namespace {

using bonding::Rail;

constexpr Duration drain_period = std::chrono::milliseconds(1);
constexpr Duration first_retry = std::chrono::milliseconds(10);
constexpr unsigned most_doublings = 9;

// For a peer whose traffic does not depend on the answer.
constexpr unsigned most_idle_questions = 3;

bool is_connected(const Rail& rail) {
  return rail.state() != RailState::down;
}

// A guess at which of our interfaces shares a subnet with the peer's.
std::ptrdiff_t common_prefix(const Rail& rail) {
  const Bytes local = rail.local().address();
  return std::ranges::mismatch(local, rail.remote().address()).in1 - local.begin();
}

}  // namespace

Lane::Lane(Engine& engine, Peer& its_peer, unsigned its_number)
    : Bond(engine.hub), peer(its_peer), number(its_number), engine_(engine) {}

void Lane::on_peer_restart() {
  while (!awaiting_answer.empty()) {
    engine_.operations.fail(cpt::take_front(awaiting_answer), Status::outcome_unknown);
  }
}

void Lane::on_abandoned() {
  engine_.sender.nudge(*this);
}

void Lane::review() {
  source_ = {};
  if (!identity().is_multi_rail) forget_introduction();
  for (Rail* rail : std::vector(rails())) {
    if (!identity().answers_at(rail->remote())) {
      pass_on(*rail);
    } else if (is_connected(*rail)) {
      judge(*rail, /*is_new=*/false);
    }
  }
  // One that is still in another lane comes when that has done with it.
  const std::vector<Rail*> possible = engine_.peers.possible_rails(*this);
  for (Rail* rail : possible) {
    if (rail->bond() == nullptr) add(*rail);
  }
  is_reachable_ = !possible.empty();
}

void Lane::retire(Lane& heir) {
  hand_over_to(heir);
  for (Rail* rail : rails()) set_cleared(*rail, true);
  drain();
}

// A transfer with an id can finish only in this bond, on a sequenced rail.
void Lane::drain() {
  for (Rail* rail : std::vector(rails())) {
    if (!has_open_ids() || rail->can_change_bonds()) pass_on(*rail);
  }
  if (!rails().empty()) hub().timers().arm(timer_, hub().now() + drain_period);
}

void Lane::pass_on(Rail& rail) {
  Lane& next = engine_.peers.lane_of(rail.remote(), number);
  remove(rail);
  next.add(rail);
  if (is_connected(rail)) next.on_connect(rail);
}

// A multi-rail peer's rail waits for a verdict: the address may have moved to another host, or the
// peer may have restarted and forgotten our NIDs. Any other peer has one rail, which never waits.
void Lane::judge(Rail& rail, bool is_new) {
  const Identity& who = identity();
  if (is_retired()) return set_cleared(rail, true);
  if (!engine_.peers.is_local(rail.local())) return set_cleared(rail, false);
  if (!who.is_multi_rail) {
    set_cleared(rail, is_fixed_path(rail));
    if (is_new) ask_about(rail, rail.connection());
    return;
  }
  const bool needs_no_verdict =
      rail.is_sequenced() ? who.is_configured || rail.remote_inflow() == introduced_to_
                          : engine_.shared.scout == nullptr || rail.remote() == Nid::loopback();
  if (needs_no_verdict) set_cleared(rail, true);
  if (!rail.is_cleared() || (is_new && !who.knows_us)) ask_about(rail, rail.connection());
}

// The first rail to come up, on any partition and from either end, settles the source.
bool Lane::is_fixed_path(const Rail& rail) {
  if (rail.remote() != identity().addresses.front()) return false;
  Directory& directory = engine_.shared.directory;
  const auto guard = directory.lock();
  if (fixed_source().is_any()) directory.set_source(rail.remote(), source_ = rail.local());
  return source_ == rail.local();
}

const Nid& Lane::fixed_source() {
  if (source_.is_any()) {
    const Nid settled = engine_.shared.directory.source_for(identity().addresses.front());
    if (engine_.peers.is_local(settled)) source_ = settled;
  }
  return source_;
}

bool Lane::wants(const Rail& rail) {
  if (rail.remote() == Nid::loopback()) return true;
  if (!engine_.peers.is_local(rail.local()) || engine_.peers.is_local(rail.remote())) return false;
  // A peer that is dialled from a NID that it does not know takes that for another node.
  if (is_retired() || identity().knows_us) return true;
  if (identity().is_multi_rail && has_dialled_in_vain()) return true;
  if (rail.remote() != identity().addresses.front()) return false;
  if (!fixed_source().is_any()) return rail.local() == source_;
  return has_dialled_in_vain() || &rail == rail_to(rail.remote());
}

Rail* Lane::rail_to(const Nid& address, const Nid& local) {
  const auto rank = [&](const Rail& rail) {
    const bool is_source =
        address == identity().addresses.front() && rail.local() == fixed_source();
    return std::tuple(rail.state(), rail.is_cleared(), is_source, rail.connection() != 0,
                      common_prefix(rail));
  };
  Rail* best = nullptr;
  for (Rail* rail : engine_.peers.possible_rails(*this)) {
    if (rail->bond() == nullptr || rail->remote() != address) continue;
    if (!local.is_any() && rail->local() != local) continue;
    if (best == nullptr || rank(*rail) > rank(*best)) best = rail;
  }
  return best;
}

// Always by letter, since the caller is in the middle of a driver's work.
void Lane::ask_about(Rail& rail, std::uint32_t connection) {
  Scout* scout = engine_.shared.scout;
  if (scout == nullptr) return;
  const Question question{&rail, connection, engine_.partition.index()};
  engine_.partition.post(0, [scout, question] { scout->ask(question); });
}

void Lane::on_verdict(const Question& question, Verdict verdict) {
  Rail& rail = *question.rail;
  if (question.connection != rail.connection() || !is_connected(rail) || is_retired() ||
      !engine_.peers.is_local(rail.local())) {
    return;
  }
  const Identity& who = identity();
  if (who.is_configured || (who.is_multi_rail && verdict == Verdict::knows_us)) {
    introduced_to_ = rail.remote_inflow();
    unanswered_ = 0;
    return set_cleared(rail, true);
  }
  const bool is_worth_repeating =
      who.is_multi_rail ? !rail.is_cleared() || !who.knows_us
                        : verdict == Verdict::no_answer && unanswered_ < most_idle_questions;
  if (!is_worth_repeating) return;
  const unsigned doublings = std::min(unanswered_++, most_doublings);
  hub().timers().arm_by(timer_, hub().now() + first_retry * (1 << doublings));
}

void Lane::ask_again() {
  for (Rail* rail : rails()) {
    if (is_connected(*rail)) judge(*rail, /*is_new=*/true);
  }
}

}  // namespace railyard::lnet
