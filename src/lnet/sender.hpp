// Turns puts, gets and answers into transfers. Small messages for one peer share a parcel, so ids,
// timers, rail choice and confirmation are paid for once for dozens of them. A parcel leaves in the
// turn that opened it, if a rail has credit, so a lone message never waits for company.
#pragma once

#include <array>
#include <cstdint>

#include "bonding/transfer.hpp"
#include "cpt/pool.hpp"
#include "lnet/client.hpp"
#include "lnet/peers.hpp"
#include "lnet/record.hpp"

namespace railyard::lnet {

/// A transfer, and who is told when it ends.
class Parcel final : public bonding::Transfer, public cpt::Link<Client> {
 public:
  /// `client` is null for a parcel of answers.
  Parcel(Engine& engine, Lane& lane, Client* client, Time deadline);

  /// The GET whose memory is the body.
  Arrival* served = nullptr;

 private:
  friend class Sender;

  struct Waiter {
    std::uint64_t tag;  // or the handle of an operation
    std::uint32_t length;
    bool is_operation;
  };

  void finish(Status status) override;

  Engine& engine_;
  Lane& lane_;
  Client* client_;
  cpt::Timer deadline_{[this] { Lane::abort(*this, Status::unreachable); }};
  std::uint32_t waiter_count_ = 0;
  std::array<Waiter, max_head / min_record_size> waiters_;
};

class Sender {
 public:
  explicit Sender(Engine& engine) : engine_(engine) {}

  void put(Client& client, std::span<const Put> batch);
  void get(Client& client, std::span<const Get> batch);

  /// For a valid request that may take no other rail.
  void put_on(bonding::Rail& rail, Client& client, const Put& put);
  void get_on(bonding::Rail& rail, Client& client, const Get& get);

  /// Sends an ACK or REPLY to whoever sent a request over `origin`. If the payload is too large to
  /// copy, it stays in use until the parcel returned has finished.
  Parcel& answer(bonding::Rail& origin, const Header& header, const Region& payload);

  /// Sends an ACK that names no operation, which a Railyard peer ignores.
  void nudge(Lane& lane);

  std::size_t parcel_count() const { return parcels_.in_use(); }

 private:
  friend class Parcel;

  /// What decides whether two messages can share a parcel.
  struct Route {
    Lane& lane;
    Client* client;
    Time deadline;
    bonding::Rail* pinned_to = nullptr;
  };

  Lane* lane_for(Client& client, EventKind kind, const Nid& peer, std::uint32_t portal,
                 const ConstMemory& memory, Duration timeout, std::uint64_t tag);
  Time deadline_after(Duration timeout) const;
  void send(const Route& route, const Put& put);
  void send(const Route& route, const Get& get);
  Operation& send_and_await(const Route& route, Header header, const Region& payload,
                            std::uint64_t tag);
  Parcel& pack(const Route& route, const Header& header, const Region& payload);
  Parcel& new_parcel(const Route& route, const Region& body);

  Engine& engine_;
  cpt::Pool<Parcel> parcels_;
};

}  // namespace railyard::lnet
