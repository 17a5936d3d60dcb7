// A node's service on portal 0.
#pragma once

#include "lnet/discovery/responder.hpp"
#include "lnet/engine.hpp"

namespace railyard::lnet {

/// Belongs to partition 0. Make it once the node has all its engines.
class Discovery final : private cpt::Poller {
 public:
  Discovery(Engine& engine, std::vector<Nid> nids, bool is_enabled)
      : client_(engine, /*may_use_portal_0=*/true),
        responder_(engine, client_, {.nids = std::move(nids), .discovers = is_enabled}) {
    engine.partition.add(*this, cpt::Stage::user);
  }

 private:
  bool poll() override {
    const std::span<const Event> events = client_.poll();
    for (const Event& event : events) responder_.release(event);
    return !events.empty();
  }

  Client client_;
  Responder responder_;
};

}  // namespace railyard::lnet
