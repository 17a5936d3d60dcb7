// A rail over Ethernet: one lane between one of our interfaces and one of a peer's. It cuts pieces
// into numbered frames and learns from receipts which arrived. It never resends anything itself:
// what is lost goes back to the bond, which picks a rail afresh.
#pragma once

#include <cstdint>
#include <optional>

#include "bonding/rail.hpp"
#include "cpt/fifo.hpp"
#include "cpt/timer_wheel.hpp"
#include "pmd/ethdev/congestion.hpp"
#include "pmd/ethdev/frame.hpp"
#include "pmd/ethdev/frame_size.hpp"
#include "pmd/ethdev/receipt_log.hpp"

namespace railyard::ethdev {

class Neighbours;
class Transport;

/// Belongs to the partition of its lane.
class Path final : public bonding::Rail, public cpt::Link<Transport>, public cpt::Link<Neighbours> {
 public:
  Path(Transport& transport, const Nid& remote, unsigned lane, std::uint32_t credits);

  // The bond's side.
  void connect() override;
  void send(const bonding::Piece& piece) override;
  void recall(bonding::Transfer& transfer) override;
  void disconnect() override;

  // The handshake: path_handshake.cpp
  bool has_nonce(std::uint64_t echo) const { return echo == nonce_; }
  bool has_token(std::uint32_t token) const { return is_joined_ && token == token_; }
  void forget_connection();
  void on_challenge(const Mac& from, const Greeting& greeting);
  void on_join(const Mac& from, const Greeting& greeting, std::uint16_t share);

  // Frames in: path_receive.cpp
  bool is_from(std::uint32_t ip, unsigned lane) const { return ip == remote_ip_ && lane == lane_; }
  void on_frame(const FrameHeader& header, Reader<> body, bool met_congestion);

  /// Frames out: path_send.cpp. False if the port filled up first.
  bool transmit();

 private:
  /// A piece in a frame that is on its way, or a probe.
  struct Sent {
    bonding::Piece piece;
    Time time;
    std::uint32_t number;
    std::uint16_t frame_size;  // on the first piece of its frame only
    bool is_borrowed;
    bool is_open;
  };

  void aim_at(const Mac& mac);
  void greet(FrameType type, std::uint64_t echo);

  bool may_send();
  bool send_data();
  Bytes pack(Writer<>& out, const std::byte* end);
  bool send_probe(std::size_t size);
  bool send_receipt();
  void send_frame(std::byte* frame, FrameType type, std::size_t size, Bytes borrowed = {});
  void wake();

  bool take_pieces(Reader<> body);
  void on_receipt(const Receipt& receipt);
  void on_progress();
  void find_losses(bool is_refusal);
  void close(Sent& sent, bonding::Outcome outcome);
  void give_back_sent();
  void give_back_unsent();
  void on_timer();
  void on_silence();
  void arm_timer();
  Time silence_deadline() const;

  Transport& transport_;
  Envelope envelope_;
  std::uint32_t remote_ip_;
  std::uint16_t lane_;

  bool is_joined_ = false;
  std::uint32_t nonce_;
  std::uint32_t token_ = 0;
  std::uint32_t remote_slot_ = 0;
  std::uint64_t inflow_ = 0;
  std::uint64_t remote_inflow_ = 0;
  Time joined_at_{};
  std::optional<Time> first_join_sent_;

  ReceiptLog log_;
  std::uint64_t counted_in_epoch_ = 0;

  cpt::Fifo<bonding::Piece> unsent_;
  cpt::Fifo<Sent> sent_;  // by number; the first is open
  std::uint32_t next_number_ = 1;
  std::uint32_t largest_seen_ = 0;  // by the peer
  std::uint32_t frames_in_flight_ = 0;
  std::uint64_t bytes_in_flight_ = 0;
  Congestion congestion_;
  FrameSize frame_size_;
  Time paused_until_{};
  Time last_progress_{};  // or when the wait for it began
  unsigned silences_ = 0;
  cpt::Timer loss_timer_{[this] { on_timer(); }};
  cpt::Timer pause_timer_{[this] { wake(); }};
};

}  // namespace railyard::ethdev
