// How a link gets its connections: it dials them one at a time, and answers the peer's calls.
#include "pmd/sock/kernel/link.hpp"
#include "pmd/sock/kernel/station.hpp"

namespace railyard::sock {

Hello Link::own_hello(std::uint32_t version, Role role) const {
  return {{version}, local(), remote(), station.engine.shared.incarnation, role};
}

void Link::connect() {
  if (!roster_.empty()) return adopt(condition_);
  if (partition_.now() < roster_.next_dial()) return;
  roster_.want_connections();
  dial_next();
}

void Link::dial_next() {
  const std::optional<Role> role = roster_.missing();
  if (dial_ != nullptr || !role || !station.may_dial(remote())) return;
  if (partition_.now() < roster_.next_dial())
    return partition_.timers().arm(dial_timer_, roster_.next_dial());

  Socket::Made socket = station.dial(remote());
  if (!socket) {
    station.reactor.report_shortage(socket.error());
    return on_dialled(false);
  }
  offer_ = own_hello(local().is_large() ? 4 : roster_.version(), *role);
  std::vector<std::byte> greeting;
  append_request(greeting, remote());
  append_hello(greeting, offer_);
  dial_ = std::make_unique<Handshake>(station.reactor, std::move(*socket), std::move(greeting),
                                      station.engine.shared.timeout,
                                      [this](bool succeeded) { on_dialled(succeeded); });
}

Fault Link::check_answer(const Hello& answer) const {
  if (answer.role == Role::refused) return Fault::none;
  if (answer.sender != remote()) return Fault::address;
  if (answer.dialect.version != offer_.dialect.version) return Fault::version;
  return answer.role == inverse(offer_.role) ? Fault::none : Fault::role;
}

void Link::on_dialled(bool succeeded) {
  SocketCounters& counters = station.reactor.counters;
  const std::unique_ptr<Handshake> dial = std::move(dial_);
  const Hello answer = succeeded ? dial->greeting.hello() : Hello();
  const Fault fault = check_answer(answer);
  if (fault != Fault::none) counters.count(fault);

  if (!succeeded || fault != Fault::none || bond() == nullptr) {
    counters.dials_failed.add();
    roster_.on_dial_failure(partition_.now());
  } else if (answer.role == Role::refused) {
    counters.dials_refused.add();
    roster_.on_dial_refusal(answer, partition_.now());
  } else {
    if (roster_.is_outdated_by(answer)) disconnect();
    roster_.on_dial_success();
    open(std::move(dial->socket), answer);
  }
  dial_next();
}

void Link::take_call(Socket socket, const Hello& offer) {
  // Closed connections linger while the receiver is behind.
  if (closing_.size() > 2 * Roster::max_per_role) return station.reactor.counters.refused.add();
  if (roster_.is_outdated_by(offer)) disconnect();
  const auto verdict = roster_.judge(offer, dial_ != nullptr && dial_->has_sent_greeting());
  const bool accepts = verdict == Roster::Verdict::accept;
  std::vector<std::byte> answer;
  append_hello(answer,
               own_hello(offer.dialect.version, accepts ? inverse(offer.role) : Role::refused));
  if (socket.write(answer) != answer.size()) return;
  if (accepts) return open(std::move(socket), offer);

  station.reactor.counters.refused.add();
  // The peer may have closed its ends while the network was cut. Its TCP will tell us.
  if (verdict == Roster::Verdict::duplicate) connection_for(inverse(offer.role)).probe();
}

void Link::open(Socket socket, const Hello& hello) {
  station.reactor.counters.opened.add();
  roster_.add(hello);
  open_.push_back(std::make_unique<Connection>(*this, std::move(socket), hello));
  quiet_since_ = partition_.now();
  if (open_.size() != 1) return note_life();

  condition_.incarnation = hello.incarnation;
  condition_.round_trip_us =
      static_cast<std::uint32_t>(open_.back()->round_trip() / std::chrono::microseconds(1));
  partition_.timers().arm(patrol_timer_, partition_.now());
  change_state(RailState::up);
}

}  // namespace railyard::sock
