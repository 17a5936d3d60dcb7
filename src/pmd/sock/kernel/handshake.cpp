#include "pmd/sock/kernel/handshake.hpp"

namespace railyard::sock {
namespace {

constexpr Duration time_for_first_step = std::chrono::seconds(5);

}  // namespace

Handshake::Handshake(Reactor& reactor, Socket its_socket, std::vector<std::byte> own_greeting,
                     Duration patience, Done done)
    : Watcher(reactor),
      socket(std::move(its_socket)),
      greeting(own_greeting.empty() ? GreetingReader::From::dialler
                                    : GreetingReader::From::acceptor),
      own_greeting_(std::move(own_greeting)),
      last_deadline_(reactor.now() + patience),
      done_(std::move(done)) {
  const bool is_watched = reactor.watch(socket, *this);
  const Duration time = is_watched ? std::min(patience, time_for_first_step) : Duration::zero();
  reactor.partition.timers().arm(deadline_, reactor.now() + time);
}

// A new socket has room for the whole greeting.
bool Handshake::tend() {
  if (has_sent_greeting()) return false;
  if (socket.write(own_greeting_) != own_greeting_.size()) {
    finish(false);
    return true;
  }
  own_greeting_.clear();
  reactor_.partition.timers().arm(deadline_, last_deadline_);
  return true;
}

bool Handshake::serve() {
  while (!greeting.space().empty()) {
    const Socket::Moved size = socket.read(greeting.space());
    if (size == 0) return true;
    if (!size) break;
    greeting.advance(*size);
  }
  const bool is_faulty = greeting.fault() != Fault::none;
  if (is_faulty) reactor_.counters.count(greeting.fault());
  finish(!is_faulty && greeting.space().empty());
  return true;
}

void Handshake::expire() {
  if (has_sent_greeting()) reactor_.counters.count(Fault::stall);
  finish(false);
}

void Handshake::finish(bool succeeded) {
  deadline_.cancel();
  reactor_.unwatch(socket, *this);
  std::exchange(done_, nullptr)(succeeded);
}

}  // namespace railyard::sock
