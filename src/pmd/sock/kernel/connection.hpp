// One open TCP connection of a link: it moves bytes between the socket and the two framers.
#pragma once

#include "lnet/receiver.hpp"
#include "pmd/sock/greeting.hpp"
#include "pmd/sock/inbound.hpp"
#include "pmd/sock/kernel/reactor.hpp"
#include "pmd/sock/outbound.hpp"

namespace railyard::sock {

class Link;

/// Belongs to the partition of its link. Outcomes go into the link's ledger.
class Connection final : private Watcher {
 public:
  /// `hello` is the peer's.
  Connection(Link& link, Socket socket, const Hello& hello);

  void send(const Load& load);
  bool acknowledge(std::uint64_t cookie);

  /// Makes sure that the peer's TCP has something to acknowledge.
  void probe();

  void ask_tcp();
  void collect();
  void give_back() { outbound_.give_back(); }
  bool recall(const bonding::Transfer& transfer) { return outbound_.recall(transfer); }

  /// Stops sending. What TCP has acknowledged to the peer is still read and delivered.
  void close();

  std::uint64_t backlog() const { return outbound_.backlog(); }
  Duration round_trip() const { return socket_.round_trip(); }
  bool is_idle() const { return outbound_.is_idle(); }
  bool is_unused() const { return !has_sent_ && !has_had_messages_; }

  /// True if the peer has left a frame unfinished, or ours unconfirmed, for `patience`.
  bool is_stalled(Duration patience) const;

  // For the Inbound.
  void on_whole(const lnet::Header& header, Bytes payload);
  void on_open(const lnet::Header& header);
  void on_part(std::uint32_t offset, Bytes bytes) { arrival_->write(offset, bytes); }
  void on_end();
  Fault on_stray(const lnet::Addresses& addresses);
  bool on_ack(std::uint64_t cookie);
  bool on_ack_request(std::uint64_t cookie);

  const Role role;

 private:
  struct Reading {
    Socket::Moved size;
    bool filled = false;  // so there may be more
    Fault fault = Fault::none;
  };

  bool serve() override;
  bool tend() override;

  bool may_read() const;
  Reading read();
  void end(Fault fault);
  void expect_work();
  bool write();

  Link& link_;
  lnet::Receiver& receiver_;
  Socket socket_;
  Inbound inbound_;
  Outbound outbound_;
  lnet::Arrival* arrival_ = nullptr;
  std::optional<lnet::Header> unmatched_;  // of the arrival, if that is matched only at its end
  Time opened_arrival_{};
  Time last_read_;
  Time last_progress_;  // of what we send
  Time next_ask_{};
  bool is_closing_ = false;
  bool is_held_up_ = false;  // by us, not by the peer
  bool owes_tcp_ack_ = false;
  bool has_news_of_cookies_ = false;
  bool has_sent_ = false;
  bool has_had_messages_ = false;
};

}  // namespace railyard::sock
