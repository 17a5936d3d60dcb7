// A socket from its opening until the peer's greeting is whole, or its deadline passes.
#pragma once

#include <functional>
#include <vector>

#include "pmd/sock/greeting.hpp"
#include "pmd/sock/kernel/reactor.hpp"

namespace railyard::sock {

/// Belongs to one partition.
class Handshake final : private Watcher {
 public:
  /// Called once, in a later turn, with true if the greeting is good. It may destroy the handshake.
  using Done = std::function<void(bool)>;

  /// A dialler gives its `own_greeting`, and an acceptor none. `patience` bounds the handshake, but
  /// TCP gets no more than a few seconds to connect, and a dialler no more to say who it is.
  Handshake(Reactor& reactor, Socket its_socket, std::vector<std::byte> own_greeting,
            Duration patience, Done done);

  bool has_sent_greeting() const { return own_greeting_.empty(); }

  Socket socket;
  GreetingReader greeting;

 private:
  bool serve() override;
  bool tend() override;
  void expire();
  void finish(bool succeeded);

  std::vector<std::byte> own_greeting_;
  Time last_deadline_;
  Done done_;
  cpt::Timer deadline_{[this] { expire(); }};
};

}  // namespace railyard::sock
