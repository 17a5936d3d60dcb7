#include "pmd/sock/kernel/acceptor.hpp"

#include <algorithm>

#include "pmd/sock/kernel/station.hpp"

namespace railyard::sock {
namespace {

// Past this, the oldest caller that has not finished its greeting makes room for the newest.
constexpr std::size_t max_callers = 1024;

constexpr Duration pause_in_shortage = std::chrono::milliseconds(50);

}  // namespace

Acceptor::Acceptor(Reactor& reactor, Socket listener, std::vector<const Site*> sites,
                   Duration patience)
    : Watcher(reactor),
      listener_(std::move(listener)),
      sites_(std::move(sites)),
      patience_(patience) {
  retry();
}

void Acceptor::retry() {
  is_watched_ = is_watched_ || reactor_.watch(listener_, *this);
  if (is_watched_) return reactor_.serve_soon(*this);
  reactor_.partition.timers().arm(retry_timer_, reactor_.now() + pause_in_shortage);
}

bool Acceptor::serve() {
  Socket::Made accepted = listener_.accept();
  if (!accepted && accepted.error() == EAGAIN) return false;
  if (!accepted) {
    reactor_.report_shortage(accepted.error());
    reactor_.partition.timers().arm_by(retry_timer_, reactor_.now() + pause_in_shortage);
    return false;
  }
  reactor_.serve_soon(*this);
  if (accepted->is_from_privileged_port()) {
    greet(std::move(*accepted));
  } else {
    reactor_.counters.count(Fault::port);
  }
  return true;
}

void Acceptor::greet(Socket socket) {
  if (callers_.size() == max_callers) {
    reactor_.counters.count(Fault::stall);
    callers_.pop_front();
  }
  Caller& caller = callers_.emplace_back();
  caller.place = std::prev(callers_.end());
  caller.handshake.emplace(
      reactor_, std::move(socket), std::vector<std::byte>(), patience_,
      [this, &caller](bool succeeded) { succeeded ? hand_over(caller) : turn_away(caller); });
}

void Acceptor::turn_away(Caller& caller) {
  const std::vector<std::byte> correction = caller.handshake->greeting.correction();
  if (!correction.empty()) caller.handshake->socket.write(correction);
  callers_.erase(caller.place);
}

// The caller stays on our list while it is away, so that no socket is lost in the mail at shutdown.
void Acceptor::hand_over(Caller& caller) {
  const GreetingReader& greeting = caller.handshake->greeting;
  const auto site = std::ranges::find(sites_, greeting.target(), &Site::nid);
  if (site == sites_.end()) {
    reactor_.counters.count(Fault::address);
    return turn_away(caller);
  }
  caller.site = *site;
  handed_over_.splice(handed_over_.end(), callers_, caller.place);

  const unsigned home = reactor_.partition.index();
  const unsigned owner = caller.site->owner_of(greeting.hello().sender);
  reactor_.partition.post(owner, [this, &caller, home, owner] {
    Station& station = *caller.site->stations[owner];
    station.take_call(std::move(caller.handshake->socket), caller.handshake->greeting.hello());
    station.reactor.partition.post(home, [this, &caller] { handed_over_.erase(caller.place); });
  });
}

}  // namespace railyard::sock
