// A message that outlasts the call that brought it: it comes in pieces, its buffer belongs to
// another partition, or it waits on a lazy portal.
//
// It belongs to its *home*, the partition that it arrived on, which moves all its bytes. Only the
// header visits the *owner* of its match entry or operation:
//
//   home: seek ──> owner: claim ──> home: copy ──> owner: report ──> home: free
#pragma once

#include <cstdint>
#include <memory>
#include <memory_resource>
#include <vector>

#include "bonding/recipient.hpp"
#include "cpt/counter.hpp"
#include "lnet/peers.hpp"
#include "lnet/portals.hpp"

namespace railyard::lnet {

class Matcher;

class Arrival final : public bonding::Landing,
                      public cpt::Link<Matcher>,
                      public cpt::Link<Entry>,
                      public cpt::Link<Client> {
 public:
  Arrival(Engine& home, bonding::Rail& rail, std::uint32_t payload_size);

  // For drivers, at home.

  bool must_hold() const override { return phase_ == Phase::unplaced; }
  void set_head(Bytes head) override;
  void set_header(const Header& header);
  void write(std::uint32_t offset, Bytes bytes) override;
  void end(Status status) override;

  /// Where the payload from `offset` on belongs, for a driver that can read straight into it. Ask
  /// again on each turn. If it is empty, use write().
  MutableBytes window(std::uint32_t offset) const {
    const bool is_open = phase_ == Phase::placed && offset < claim_.region.size();
    return is_open ? claim_.region.run_at(offset) : MutableBytes{};
  }

  // For the engine. `here` is the engine of the calling partition.

  /// At home: the REPLY to this GET has ended.
  void on_served(Status status);

  /// At the owner: stop using the claimed memory soon.
  void revoke(Engine& here, Status status);

  /// At the owner: the last that it has to do with this arrival.
  void release(Engine& here);

  /// At home: stands in for a delivered message, until its congested client polls.
  void hold_back(Client& client);

 private:
  friend class Matcher;

  enum class Phase : std::uint8_t { unplaced, placed, finished };

  struct Held {
    std::uint32_t offset;
    std::pmr::vector<std::byte> bytes;
  };

  // At home
  void place();
  void drop(cpt::Counter& reason);
  bonding::Rail& way_back() const;
  void serve();
  void finish(Status status);
  void cut_short(Status status);
  void copy_in(std::uint32_t offset, Bytes bytes) const;
  void forget_held();
  void charge(std::ptrdiff_t bytes);
  void free_if_done();

  // At the owner
  void report(Engine& owner);

  Engine& home_;
  bonding::Rail& rail_;
  Lane& lane_;
  std::uint32_t payload_size_;
  Phase phase_ = Phase::unplaced;
  bool has_header_ = false;
  bool has_ended_ = false;  // the driver has let go
  bool is_away_ = false;    // the matcher or the owner has not
  Status end_status_ = Status::ok;
  std::pmr::vector<Held> held_;
  Parcel* reply_ = nullptr;
  Time deadline_;
  cpt::Timer lazy_timer_;

  // Each is written by the partition whose turn it is, and a letter hands them on.
  Header header_;
  std::shared_ptr<const Identity> source_;
  Claim claim_;
  Operation* operation_ = nullptr;
  InterfaceIndex interface_ = any_interface;
  bool acks_ = false;
  Status result_ = Status::ok;
  unsigned owner_ = 0;
  unsigned unvisited_ = 0;
  std::uint64_t generation_ = 0;
};

}  // namespace railyard::lnet
