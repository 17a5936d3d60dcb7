// What one connection has to send, and what it has sent that the peer has not confirmed. Frames are
// made only when they can be written, so a connection has no buffer, and a transfer can be taken
// back until its first byte leaves.
#pragma once

#include <sys/uio.h>

#include <array>
#include <cstdint>

#include "bonding/transfer.hpp"
#include "cpt/fifo.hpp"
#include "pmd/sock/cookies.hpp"
#include "pmd/sock/frame.hpp"

namespace railyard::sock {

class SocketRail;

/// A whole transfer, and the rail that it was lent to. That may be on another partition, so only
/// the transfer's head and body may be read.
struct Load {
  bonding::Transfer* transfer = nullptr;
  SocketRail* rail = nullptr;
};

struct Settlement {
  Load load;
  bonding::Outcome outcome = bonding::Outcome::unknown;
};

/// What the connections of one rail share.
struct Ledger {
  Cookies cookies;
  cpt::Fifo<Settlement> settlements;  ///< For the rail to pass on, once it is safe to be called.
};

/// The bytes of one write: frames that are made here, between bodies that stay where they are.
class Batch {
 public:
  std::span<const iovec> parts() const { return {parts_.data(), count_}; }
  std::size_t size() const { return size_; }

 private:
  friend class Outbound;

  void clear();
  bool has_room() const;
  void add(Bytes bytes);

  std::size_t count_ = 0;
  std::size_t size_ = 0;
  std::size_t used_ = 0;
  std::array<iovec, 1024> parts_{};
  std::array<std::byte, 128 << 10> frames_{};
};

class Outbound {
 public:
  /// From this size on, a payload is confirmed by a zero-copy ack, as stock LNet's is.
  static constexpr std::uint32_t min_acked_payload = 16 << 10;

  Outbound(const Nid& local, const Nid& remote, Dialect dialect, Ledger& ledger)
      : envelope_(local, remote, dialect.form()), version_(dialect.version), ledger_(ledger) {}

  void add(const Load& load);

  /// False if the peer has asked for far more acks than it has read.
  bool add_ack(std::uint64_t cookie);

  /// A frame that only TCP answers.
  void add_keepalive();

  bool has_unwritten() const { return !waiting_.empty(); }
  bool is_idle() const { return waiting_.empty() && flights_.empty(); }
  bool awaits_tcp() const { return !flights_.empty() && flights_[0].cookie == 0; }

  bool awaits_cookie() const { return !flights_.empty() && flights_[0].cookie != 0; }

  /// Of the bodies that are not confirmed.
  std::uint64_t backlog() const { return backlog_; }

  /// Follow each gather() with on_written(), unless nothing was.
  void gather(Batch& batch);
  void on_written(std::size_t size);

  /// TCP has all but the last `size` bytes acknowledged. True if that is news.
  bool on_unacknowledged(std::size_t size);

  /// Settles, in order, what TCP or the cookies have confirmed. True if there was any.
  bool collect();

  /// Settles every load of which no byte has left.
  void give_back();

  /// False if the transfer is partly written, so that only closing the connection frees it.
  bool recall(const bonding::Transfer& transfer);

  /// Settles every load: the connection is closing.
  void abandon();

 private:
  struct Item {
    Load load;                 // none in a NOOP, or once it is settled
    std::uint64_t cookie = 0;  // as in the frame's prefix
    std::uint64_t ack = 0;
    bool is_noop = false;
    std::size_t size = 0;  // on the wire, as of the last gather()
  };

  struct Flight {
    Load load;
    std::uint64_t cookie = 0;
    std::int64_t end = 0;  // in the stream
  };

  std::byte* write_frames(std::byte* to, const Item& item) const;
  std::size_t first_untouched() const { return front_written_ != 0 ? 1 : 0; }
  void withdraw(Item& item);
  void settle(Load& load, bonding::Outcome outcome);

  Envelope envelope_;
  std::uint32_t version_;
  Ledger& ledger_;
  cpt::Fifo<Item> waiting_;
  cpt::Fifo<Flight> flights_;
  std::size_t gathered_ = 0;
  std::size_t front_written_ = 0;
  std::int64_t written_ = 0;
  std::int64_t acknowledged_ = 0;
  std::uint64_t backlog_ = 0;
};

}  // namespace railyard::sock
