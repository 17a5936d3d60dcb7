// The active side of portal 0: it sends pings and pushes, and calls back with the outcome.
#pragma once

#include <functional>

#include "bonding/rail.hpp"
#include "cpt/pool.hpp"
#include "lnet/client.hpp"
#include "lnet/discovery/responder.hpp"

namespace railyard::lnet {

/// Belongs to the partition of its client, whose limit on operations bounds it.
class Courier {
 public:
  /// The error is `invalid` for an answer that is no ping buffer.
  using Answer = tl::expected<PingBuffer, Status>;

  struct Way {
    Nid to;
    bonding::Rail* rail;  ///< If null, any that may carry messages for `to`.
    Duration timeout;
  };

  explicit Courier(Client& client) : client_(client) {}

  /// If the answer does not fit, it asks again with more room.
  void ping(const Way& way, std::function<void(const Answer&)> done);
  void push(const Way& way, Responder::Encoded own, std::function<void(Status)> done);

  void on_completion(const Event& event);
  std::size_t in_flight() const { return errands_.in_use(); }

 private:
  struct Errand {
    Way way;
    Time deadline;
    Responder::Encoded memory;
    std::function<void(const Answer&)> on_answer{};
    std::function<void(Status)> on_ack{};
  };

  void send(Errand errand);
  void finish(Errand errand, Status status, std::size_t length);

  Client& client_;
  cpt::Pool<Errand> errands_;
};

}  // namespace railyard::lnet
