// The engine's side of an endpoint: its events, and everything that it has under way.
#pragma once

#include <new>
#include <vector>

#include "cpt/list.hpp"
#include "cpt/partition.hpp"
#include "railyard/endpoint.hpp"

namespace railyard::bonding {
class Rail;
}

namespace railyard::lnet {

class Arrival;
class Engine;
class Parcel;
struct Entry;
struct Operation;

/// Belongs to one partition. Destroy it once it is closed and drained, or with its engine.
class Client final : public LoopEndpoint {
 public:
  /// Puts and gets whose completions have not been polled. Past it, the queue is full.
  static constexpr std::size_t max_outstanding = 1 << 16;

  /// With this many events waiting, the peers that add to them are held back.
  static constexpr std::size_t congestion_mark = 1 << 14;

  /// `may_use_portal_0` is for the node's own services.
  explicit Client(Engine& engine, bool may_use_portal_0 = false);
  ~Client() override;

  using Endpoint::get;
  using Endpoint::put;

  Result<ExposureId> expose(const Exposure& exposure) override;
  void withdraw(ExposureId id) override;
  std::size_t put(std::span<const Put> batch) override;
  std::size_t get(std::span<const Get> batch) override;
  std::span<const Event> poll() override;
  Time now() const override;
  void wake_at(Time time) override;

  /// Cancels and withdraws everything.
  void close();

  /// True when none of the user's memory is in use.
  bool is_drained() const { return entries.empty() && parcels.empty() && operations.empty(); }

  /// Sends over `rail` and no other, or as usual if it is null. False if the queue is full.
  bool send_on(bonding::Rail* rail, const Put& request);
  bool send_on(bonding::Rail* rail, const Get& request);

  /// A poller that leaves the loop while it has no work. A message on portal 0 brings it back.
  cpt::Poller* sleeper = nullptr;
  void rouse();

  // The rest is for the engine.

  bool may_use(std::uint32_t portal) const {
    return portal - first_portal_ < portal_count - first_portal_;
  }

  bool is_congested() const { return event_count_ >= congestion_mark; }

  /// Room for one more event. Make it there with placement new: building it on the stack and
  /// copying it stalls the processor for longer than all the rest of a small message takes.
  void* next_event() {
    if (event_count_ == events_.size()) [[unlikely]]
      grow_events();
    return &events_[event_count_++];
  }

  void complete(EventKind kind, Status status, const Nid& peer, std::uint64_t tag,
                std::uint32_t length, std::uint32_t requested) {
    ++completions_;
    new (next_event()) Event{.kind = kind,
                             .status = status,
                             .peer = peer,
                             .tag = tag,
                             .length = status == Status::ok ? length : 0,
                             .requested = requested};
  }

  cpt::List<Entry, Client> entries;
  cpt::List<Parcel, Client> parcels;
  cpt::List<Operation, Client> operations;
  cpt::List<Arrival, Client> held_back;  ///< Delivered, but charged to their senders until a poll.

 private:
  template <class Request>
  std::span<const Request> admit(std::span<const Request> batch);
  void release_held_back();
  void grow_events();

  Engine& engine_;
  std::uint32_t first_portal_;
  std::size_t outstanding_ = 0;
  std::size_t completions_ = 0;  // among events_
  std::size_t event_count_ = 0;
  std::vector<Event> events_;
  std::vector<Event> polled_;
  cpt::Timer alarm_{[] {}};  // a timer that fires makes the loop turn
};

}  // namespace railyard::lnet
