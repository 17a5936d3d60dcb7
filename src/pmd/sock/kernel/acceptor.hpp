// Listens on one address for all the nets on it, reads each caller's greeting, and hands the
// connection to the partition that owns that pair of NIDs.
#pragma once

#include <list>
#include <optional>
#include <vector>

#include "pmd/sock/kernel/handshake.hpp"
#include "pmd/sock/kernel/site.hpp"

namespace railyard::sock {

/// Belongs to one partition, which must be the last to have been given its stations.
class Acceptor final : private Watcher {
 public:
  Acceptor(Reactor& reactor, Socket listener, std::vector<const Site*> sites, Duration patience);

 private:
  struct Caller {
    std::list<Caller>::iterator place;
    const Site* site = nullptr;
    std::optional<Handshake> handshake;
  };

  bool serve() override;
  void retry();
  void greet(Socket socket);
  void hand_over(Caller& caller);
  void turn_away(Caller& caller);

  Socket listener_;
  std::vector<const Site*> sites_;
  Duration patience_;
  bool is_watched_ = false;
  std::list<Caller> callers_;  // oldest first
  std::list<Caller> handed_over_;
  cpt::Timer retry_timer_{[this] { retry(); }};
};

}  // namespace railyard::sock
