#include "pmd/sock/kernel/link.hpp"

#include <algorithm>

#include "pmd/sock/kernel/station.hpp"

namespace railyard::sock {
namespace {

using namespace std::chrono_literals;

// A link with work is suspect after this much silence, and some round trips more.
constexpr Duration shortest_suspicion = 4ms;
constexpr int round_trips_of_grace = 4;

constexpr Duration keepalive_after = 30s;
constexpr Duration slowest_patrol = 4s;

}  // namespace

Link::Link(Station& its_station, const Nid& remote)
    : SocketRail(its_station.engine.partition, its_station.site, remote),
      station(its_station),
      roster_(local(), remote, station.site.conns_per_peer) {}

void Link::carry(const Load& load) {
  if (loads_++ == 0) quiet_since_ = partition_.now();
  if (condition_.state != RailState::up) {
    ledger.settlements.push_back({load, bonding::Outcome::not_sent});
    return pass_on_settlements();
  }
  connection_for(load.transfer->body.size() == 0 ? Role::control : Role::bulk_out).send(load);
  if (!watch_timer_.is_armed())
    partition_.timers().arm(watch_timer_, partition_.now() + shortest_suspicion);
}

// A receiver takes any frame on any connection, so another will do while that role has none.
Connection& Link::connection_for(Role role) {
  const auto cost = [role](const auto& connection) {
    return std::tuple(connection->role != role, connection->role == Role::bulk_in,
                      connection->backlog());
  };
  return **std::ranges::min_element(open_, {}, cost);
}

bool Link::acknowledge(std::uint64_t cookie) {
  return connection_for(Role::bulk_in).acknowledge(cookie);
}

void Link::recall(bonding::Transfer& transfer) {
  const bool is_free = std::ranges::all_of(
      open_, [&](const auto& connection) { return connection->recall(transfer); });
  is_free ? pass_on_settlements() : disconnect();
}

void Link::disconnect() {
  for (auto& connection : std::exchange(open_, {})) {
    connection->close();
    closing_.push_back(std::move(connection));
  }
  ledger.cookies.clear();
  roster_.clear();
  change_state(RailState::down);
  pass_on_settlements();
}

void Link::on_end(Connection& connection, Fault fault) {
  const auto is_it = [&](const auto& each) { return each.get() == &connection; };
  if (fault != Fault::none) station.reactor.counters.count(fault);
  if (std::ranges::any_of(open_, is_it)) {
    // A stock dialler drops a connection that it finds to be one too many, and keeps the others.
    if (fault == Fault::none && connection.is_unused() && roster_.count(connection.role) > 1) {
      roster_.remove(connection.role);
      std::erase_if(open_, is_it);
      return;
    }
    if (fault == Fault::none) station.reactor.counters.lost.add();
    disconnect();
    roster_.on_dial_failure(
        partition_.now());  // or a peer that hangs up at once would make us spin
  }
  std::erase_if(closing_, is_it);
}

void Link::settle_all() {
  for (const auto& connection : open_) connection->collect();
  pass_on_settlements();
}

// Settling runs the layers above, which may call back, so no connection is in mid-step here.
void Link::pass_on_settlements() {
  while (!ledger.settlements.empty()) {
    const Settlement next = ledger.settlements.take_front();
    const auto finish = [next] { next.load.rail->finish(*next.load.transfer, next.outcome); };
    --loads_;
    next.load.rail == this ? finish() : partition_.post(next.load.rail->home(), finish);
  }
}

void Link::inform(SocketRail& proxy) {
  if (std::ranges::count(proxies_, &proxy) == 0) proxies_.push_back(&proxy);
  if (condition_.state != RailState::down) tell(proxy);
}

void Link::tell(SocketRail& proxy) {
  partition_.post(proxy.home(), [&proxy, condition = condition_] { proxy.adopt(condition); });
}

void Link::change_state(RailState state) {
  if (std::exchange(condition_.state, state) == state) return;
  for (SocketRail* proxy : proxies_) tell(*proxy);
  adopt(condition_);
}

void Link::note_life() {
  quiet_since_ = partition_.now();
  if (condition_.state == RailState::suspect) change_state(RailState::up);
}

bool Link::has_alternative() const {
  return bond() != nullptr && std::ranges::any_of(bond()->rails(), [this](const Rail* rail) {
           return rail != this && rail->state() == RailState::up && rail->is_cleared();
         });
}

// The last rail is never suspected: TCP may delay an acknowledgement, and nothing would be gained.
void Link::watch() {
  if (condition_.state == RailState::down) return;
  Duration round_trip{};
  for (const auto& connection : open_) {
    if (connection->is_idle()) continue;
    connection->ask_tcp();
    round_trip = std::max(round_trip, connection->round_trip());
  }
  const Duration silence = partition_.now() - quiet_since_;
  const bool is_late = silence >= shortest_suspicion + round_trips_of_grace * round_trip;
  if (condition_.state == RailState::up && loads_ != 0 && is_late && has_alternative()) {
    change_state(RailState::suspect);
    for (const auto& connection : open_) connection->give_back();
    connection_for(Role::control).probe();
  }
  pass_on_settlements();
  if (loads_ == 0 && condition_.state != RailState::suspect) return;
  const Duration period = std::clamp<Duration>(silence / 4, shortest_suspicion / 4, 100ms);
  partition_.timers().arm(watch_timer_,
                          std::max(quiet_since_ + shortest_suspicion, partition_.now() + period));
}

void Link::patrol() {
  const Duration patience = station.engine.shared.timeout;
  const auto is_stalled = [&](const auto& connection) { return connection->is_stalled(patience); };
  if (std::ranges::any_of(open_, is_stalled)) {
    station.reactor.counters.count(Fault::stall);
    disconnect();
  }
  if (open_.empty()) return;
  if (partition_.now() - quiet_since_ >= keepalive_after) connection_for(Role::bulk_in).probe();
  partition_.timers().arm(patrol_timer_, partition_.now() + std::min(patience / 8, slowest_patrol));
}

}  // namespace railyard::sock
