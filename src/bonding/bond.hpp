// The sending half of a bond: every rail to one peer on one lane, as a single path. Transfers wait
// here, not on a rail, until some rail has credit; each piece then takes the rail that would finish
// it first. Pieces that come back unconfirmed move to another.
#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <vector>

#include "bonding/rail.hpp"
#include "bonding/transfer.hpp"
#include "cpt/fifo.hpp"
#include "cpt/timer_wheel.hpp"

namespace railyard::bonding {

class Hub;

/// Belongs to one partition.
class Bond : public cpt::Link<Hub> {
 public:
  explicit Bond(Hub& hub);
  Bond(const Bond&) = delete;
  Bond& operator=(const Bond&) = delete;

  Hub& hub() const { return hub_; }

  /// Names this bond's sequence of ids to the peer.
  std::uint64_t session() const { return session_; }
  std::uint32_t floor() const { return floor_; }

  void add(Rail& rail);
  const std::vector<Rail*>& rails() const { return rails_; }
  bool has_working_rail() const { return !working_.empty(); }

  /// Transfers that have not finished.
  std::size_t backlog() const { return backlog_; }

  /// It has an heir, and only finishes what it has begun.
  bool is_retired() const { return heir_ != nullptr; }

  /// The transfer goes out when the hub is next flushed.
  void send(Transfer& transfer);

  /// Finishes the transfer as soon as the rails let go of it. `unreachable` becomes
  /// `outcome_unknown` if it may have arrived.
  static void abort(Transfer& transfer, Status status);

 protected:
  ~Bond() = default;

  /// The peer has forgotten what we sent it, so answers that were due will not come.
  virtual void on_peer_restart() = 0;

  /// The peer holds a buffer for a transfer that we have given up. Any transfer sent now tells it.
  virtual void on_abandoned() = 0;

  /// A new connection, which is not cleared yet.
  virtual void on_connect(Rail& rail) = 0;

  /// Whether a rail that is down is worth dialling.
  virtual bool wants(const Rail& rail) = 0;

  void set_cleared(Rail& rail, bool is_cleared);
  bool has_dialled_in_vain() const;

  // Merging and splitting: bond_moves.cpp

  /// Give the rail to another bond next.
  void remove(Rail& rail);

  /// From now on, transfers that have no id go to `heir`.
  void hand_over_to(Bond& heir);
  bool has_open_ids() const { return !open_.empty(); }

 private:
  friend class Hub;
  friend class Rail;
  friend class Transfer;

  using Queue = cpt::List<Transfer, Bond>;

  struct Resend {
    std::uint32_t id;
    std::uint32_t offset;
    std::uint32_t length;
  };

  // Sources of work take turns: the queues, then the resends.
  static constexpr unsigned queue_count = 4;
  static constexpr unsigned source_count = queue_count + 1;

  // Choosing rails: bond_dispatch.cpp
  bool dispatch();  // true if it stopped with work left
  bool dispatch_next();
  void dispatch_pinned();
  void resend_pinned();
  std::uint32_t dispatch_resend();
  std::uint32_t dispatch_front(Queue& queue);
  std::uint32_t start_or_continue(Transfer& transfer, Rail& rail, std::uint32_t most);
  Rail* choose(std::uint32_t bytes, bool needs_sequenced);
  std::uint32_t lend(Rail& rail, const Piece& piece);

  bool hand_over();  // true if it stopped with work left
  void move_to(Bond& other, Transfer& transfer);

  // Outcomes and health: bond.cpp
  void settle(Rail& rail, const Piece& piece, Outcome outcome);
  void finish_if_done(Transfer& transfer);
  void close_id(const Transfer& transfer, Status status);
  void on_state_change(Rail& rail);
  void list_working();
  void follow_restart(std::uint64_t remote_inflow);
  void redial();
  void wake();
  Queue& queue_for(const Transfer& transfer);
  Transfer* find(std::uint32_t id);

  Hub& hub_;
  std::vector<Rail*> rails_;
  std::vector<Rail*> working_;
  std::vector<Rail*> departed_;  // rails that left while they held pieces of ours
  Bond* heir_ = nullptr;
  std::array<Queue, queue_count> queues_;  // small and bulk, of requests and of answers
  Queue pinned_;
  cpt::Fifo<Resend> resends_;
  cpt::Fifo<Resend> pinned_resends_;
  cpt::Fifo<Transfer*> open_;  // by id, from floor_; null once finished
  std::uint32_t floor_ = 0;
  std::uint32_t backlog_ = 0;
  std::uint32_t next_rail_ = 0;
  std::uint32_t served_ = 0;  // bytes taken from source_ in its current turn
  std::uint8_t source_ = 0;
  std::optional<std::uint32_t> abandoned_;  // the last id of which the peer may hold a part
  bool was_used_ = false;                   // since the last redial
  std::uint32_t redials_ = 0;
  std::uint64_t session_;
  Time restart_found_at_{};  // by a plain rail
  std::uint64_t remote_inflow_ = 0;
  cpt::Timer redial_timer_{[this] { redial(); }};
};

}  // namespace railyard::bonding
