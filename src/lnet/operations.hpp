// Gets and acknowledged puts that await their answer.
#pragma once

#include <cstdint>
#include <optional>

#include "base/region.hpp"
#include "cpt/pool.hpp"
#include "lnet/client.hpp"
#include "lnet/header.hpp"
#include "lnet/peers.hpp"

namespace railyard::lnet {

/// Belongs to the partition of its client, which its handle names.
struct Operation : cpt::Link<Client>, cpt::Link<Lane> {
  Operation(Engine& engine, Client& its_client, Lane& its_lane);

  Client& client;
  Lane& lane;
  EventKind kind{};
  Status status = Status::ok;
  bool is_decided = false;
  bool source_is_lent = false;  ///< The request's payload is still in use by a rail.
  std::uint32_t requested = 0;
  std::uint32_t length = 0;
  std::uint64_t tag = 0;
  Region sink;
  Arrival* landing = nullptr;  ///< The answer that is arriving.
  Time deadline{};
  cpt::Timer timer;
};

class Operations {
 public:
  explicit Operations(Engine& engine) : engine_(engine) {}

  Operation& begin(Client& client, Lane& lane);
  Handle handle_of(Operation& operation) const;

  /// The partition that made the handle, if this node did since it started.
  std::optional<unsigned> owner_of(const Handle& handle) const;

  /// The operation that this ACK or REPLY answers, if it is on this partition and still waits.
  Operation* find(const Header& answer);

  /// The request has left, or failed to.
  void on_request_done(std::uint64_t object, Status status);

  /// The answer has landed, or broken off.
  void answer(Operation& operation, const Header& answer, Status status);

  /// Ends the operation as soon as no partition can write to its sink.
  void fail(Operation& operation, Status status);

  std::size_t count() const { return pool_.in_use(); }

 private:
  void complete_if_free(Operation& operation);

  Engine& engine_;
  cpt::Pool<Operation> pool_;
};

}  // namespace railyard::lnet
