// The reliable transport on one Ethernet interface, for one partition: it checks each frame, finds
// its path, answers strangers without keeping state, and gives paths their turns to send.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "base/secret.hpp"
#include "cpt/table.hpp"
#include "lnet/engine.hpp"
#include "lnet/interface.hpp"
#include "pmd/ethdev/neighbours.hpp"
#include "pmd/ethdev/path.hpp"
#include "pmd/ethdev/receive_budget.hpp"
#include "pmd/ethdev/wire.hpp"

namespace railyard::ethdev {

struct TransportCounters {
  explicit TransportCounters(cpt::Counters& counters) : all(counters) {}

  cpt::Counters& all;
  cpt::Counter frames_sent{all, "frames_sent"};
  cpt::Counter frames_received{all, "frames_received"};
  cpt::Counter frames_lost{all, "frames_lost"};
  cpt::Counter dropped_foreign{all, "dropped_foreign_frame"};
  cpt::Counter dropped_malformed{all, "dropped_malformed_frame"};
  cpt::Counter dropped_checksum{all, "dropped_bad_checksum"};
  cpt::Counter dropped_port{all, "dropped_unprivileged_port"};
  cpt::Counter dropped_address{all, "dropped_wrong_address"};
  cpt::Counter dropped_stale{all, "dropped_stale_frame"};
  cpt::Counter dropped_unwelcome{all, "dropped_unwelcome_peer"};
  cpt::Counter dropped_silenced{all, "dropped_while_silenced"};
  cpt::Counter dropped_port_full{all, "dropped_handshake_port_full"};
};

class Transport final : public lnet::Interface, private cpt::Poller, private FrameHandler {
 public:
  /// The same interface on each partition, by index. An entry is null until it has been made, and
  /// only its own partition reads it.
  using Siblings = std::shared_ptr<std::vector<Transport*>>;

  Transport(lnet::Engine& engine, const NetConfig& net, const InterfaceConfig& config,
            std::unique_ptr<Wire> wire, Siblings siblings);

  bonding::Rail* rail_to(const Nid& remote, unsigned lane) override;

  // For paths.

  Time now() const { return partition_.now(); }
  cpt::TimerWheel& timers() { return partition_.timers(); }
  const WireTraits& traits() const { return traits_; }
  Station station() const { return {traits_.mac, ip_}; }
  std::uint32_t new_nonce() { return static_cast<std::uint32_t>(secret_.next()); }
  static std::uint32_t slot_of(Path& path) {
    return static_cast<std::uint32_t>(cpt::Pool<Path>::handle_of(path));
  }
  void schedule(Path& path) { ready_.push_back(path); }

  void count_sender(std::uint64_t& counted_in_epoch) { budget_.count(counted_in_epoch, now()); }
  std::uint16_t share() const { return budget_.share(); }

  /// Where frames for `ip` go. If that is not known yet, it asks.
  std::optional<Mac> next_hop(Path& path, std::uint32_t ip);

  /// Null if the port is full. The caller writes from `frame_overhead` on, then calls end_frame().
  std::byte* begin_frame(unsigned lane) {
    return is_silent() ? void_.data() : wire_->begin_frame(lane);
  }
  void end_frame(std::byte* frame, const Envelope& envelope, const FrameHeader& header,
                 std::size_t size, Bytes borrowed = {});
  bool can_borrow(unsigned lane, Bytes bytes) { return wire_->can_borrow(lane, bytes); }

  /// Holds the transfer until the port can no longer read what it has borrowed of it.
  void fence(bonding::Transfer& transfer);

  void send_greeting(const Envelope& envelope, FrameType type, Greeting greeting);
  void send_reset(const Envelope& envelope, unsigned lane, std::uint32_t token);

  TransportCounters counters;

 private:
  struct Fenced {
    bonding::Transfer* transfer;
    Wire::Fence fence;
  };

  bool poll() override { return wire_->receive(*this); }
  bool flush() override;
  bool needs_polling() const override { return true; }

  // Traffic: transport.cpp
  void on_frame(Bytes frame, bool ip_checked) override;
  void on_datagram(const Datagram& datagram, unsigned lane);
  std::byte* begin_control_frame(unsigned lane);
  void emit(std::size_t size, Bytes borrowed);
  bool tend_fences();

  // Strangers: transport_greeting.cpp
  void on_arp(const Arp& arp);
  void send_arp(const Arp& arp);
  void on_greeting(const Datagram& datagram, unsigned lane, const FrameHeader& header,
                   Reader<> body);
  void on_join(const Datagram& datagram, const Greeting& greeting, std::uint16_t share);
  void turn_away(const Datagram& datagram, unsigned lane, std::uint32_t token);
  std::uint64_t cookie_for(const Greeting& greeting, std::int64_t periods_ago) const;
  std::optional<std::uint32_t> next_hop_ip(std::uint32_t ip) const;
  Path* find(std::uint32_t ip, unsigned lane);

  lnet::Engine& engine_;
  cpt::Partition& partition_;
  std::unique_ptr<Wire> wire_;
  WireTraits traits_;
  Siblings siblings_;
  std::uint32_t ip_;
  std::uint32_t netmask_;
  std::optional<std::uint32_t> gateway_;
  std::uint32_t credits_;
  Secret secret_;
  ReceiveBudget budget_;
  Neighbours neighbours_;
  cpt::Pool<Path> paths_;
  cpt::Table<std::uint64_t, Path*> by_address_;
  cpt::List<Path, Transport> ready_;
  cpt::Fifo<Fenced> fenced_;
  std::size_t unfenced_ = 0;  // how many at the back of fenced_ still need their fence
  Time next_reset_{};
  std::vector<std::byte> void_;  // where frames are built while the interface is silent
};

}  // namespace railyard::ethdev
