// One pair of a local and a peer's interface. A driver derives from Rail: the bond calls the
// virtual functions, and the driver reports back through the protected ones.
//
// A *sequenced* rail ends at a Railyard node. It carries labelled pieces, and the peer filters
// repeats, so a piece of unknown fate is simply sent again. A *plain* rail carries whole transfers
// without labels, and one of unknown fate fails.
#pragma once

#include <cstdint>
#include <limits>

#include "bonding/rate_meter.hpp"
#include "bonding/transfer.hpp"
#include "railyard/node.hpp"

namespace railyard::bonding {

class Inflow;

/// What became of a piece that arrived.
enum class Intake : std::uint8_t {
  taken,    ///< Stored, now or before. Confirm it.
  refused,  ///< The receiver is behind. The sender must offer it again.
  malformed,
};

/// Belongs to its driver, on the partition of its bond, and lives as long as that partition.
class Rail : public cpt::Link<Inflow> {
 public:
  static constexpr std::uint32_t unlimited_credits = std::numeric_limits<std::uint32_t>::max();

  /// `credits` limits the pieces that the rail holds at once.
  Rail(const Nid& local, const Nid& remote, std::uint32_t credits)
      : credits_(credits), local_(local), remote_(remote) {}
  Rail(const Rail&) = delete;
  Rail& operator=(const Rail&) = delete;
  virtual ~Rail() = default;

  const Nid& local() const { return local_; }
  const Nid& remote() const { return remote_; }
  RailState state() const { return state_; }
  bool is_sequenced() const { return remote_inflow_ != 0; }
  std::uint64_t remote_inflow() const { return remote_inflow_; }
  bool is_idle() const { return queued_ == 0 && pieces_ == 0; }
  RailReport report() const { return {local_, remote_, state_, bytes_sent_, bytes_received_}; }

  /// Counts the times that it has come up from being down.
  std::uint32_t connection() const { return connection_; }

  /// Until it is, it carries only the transfers that are pinned to it.
  bool is_cleared() const { return is_cleared_; }

  /// Null until lnet has given the rail to a peer. It changes when peers merge or split.
  Bond* bond() const { return bond_; }

  /// True if its connections never name a bond's session. Any other is disconnected first.
  virtual bool can_change_bonds() const { return false; }

  /// Set by lnet, with the bond.
  InterfaceIndex interface = any_interface;

  /// Makes one attempt to come up. The bond repeats the call while it has use for the rail.
  virtual void connect() = 0;

  /// Takes a piece, to be sent when the driver is next flushed and settled exactly once.
  virtual void send(const Piece& piece) = 0;

  /// Settles the pieces of `transfer` without waiting for the peer. It may settle others too.
  virtual void recall(Transfer& transfer) = 0;

  /// Settles every piece and goes down, before it returns.
  virtual void disconnect() = 0;

 protected:
  /// The peer has named the session under which it sends. Returns the identity of our record of
  /// that session, which the peer needs for set_up().
  std::uint64_t join(std::uint64_t remote_session);

  /// `remote_inflow` is what the peer's join() returned, or 0 for a plain rail.
  void set_up(std::uint64_t remote_inflow);
  void set_suspect();

  /// A plain rail has found the peer restarted. Call it before set_up().
  void report_restart();

  /// Undoes join() and set_up().
  void set_down();

  /// The bond offers work while the rail holds fewer than `bytes`.
  void set_window(std::uint64_t bytes) { window_ = bytes; }
  void set_round_trip(Duration time) { round_trip_ = time; }

  Label label_of(const Piece& piece) const;
  void settle(const Piece& piece, Outcome outcome);

  /// A piece from the peer, after join().
  Intake receive(const Label& label, Bytes head, Bytes body);

  /// For plain rails, which hand what they receive straight to lnet.
  void count_received(std::size_t bytes) { bytes_received_ += bytes; }

 private:
  friend class Bond;

  bool has_credit() const { return queued_ < window_ && pieces_ < credits_; }
  Duration time_to_finish(std::uint32_t bytes) const {
    return round_trip_ / 2 + rate_.time_for(queued_ + bytes);
  }
  void leave_inflow();

  Bond* bond_ = nullptr;
  Inflow* inflow_ = nullptr;
  std::uint64_t remote_session_ = 0;
  std::uint64_t remote_inflow_ = 0;
  std::uint64_t window_ = std::numeric_limits<std::uint64_t>::max();
  std::uint64_t queued_ = 0;
  std::uint32_t pieces_ = 0;
  std::uint32_t credits_;
  Duration round_trip_{};
  RateMeter rate_;
  Time last_used_{};
  Time connected_at_{};
  std::uint64_t bytes_sent_ = 0;
  std::uint64_t bytes_received_ = 0;
  Nid local_;
  Nid remote_;
  RailState state_ = RailState::down;
  std::uint32_t connection_ = 0;
  bool is_cleared_ = false;
  bool is_awaited_ = false;  // by a transfer that can take no other
};

}  // namespace railyard::bonding
