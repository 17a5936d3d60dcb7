// All the connections between one local NID and one of a peer's, as one rail. They live and die
// together, as stock LNet's do.
#pragma once

#include <memory>
#include <vector>

#include "pmd/sock/kernel/connection.hpp"
#include "pmd/sock/kernel/handshake.hpp"
#include "pmd/sock/kernel/socket_rail.hpp"
#include "pmd/sock/roster.hpp"

namespace railyard::sock {

/// Belongs to the partition that owns the pair.
class Link final : public SocketRail {
 public:
  Link(Station& its_station, const Nid& remote);

  void connect() override;
  void send(const bonding::Piece& piece) override { carry({piece.transfer, this}); }
  void recall(bonding::Transfer& transfer) override;
  void disconnect() override;

  void carry(const Load& load);

  /// Tells `proxy` the condition of the link, now and whenever it changes.
  void inform(SocketRail& proxy);

  /// Answers a peer's `offer`.
  void take_call(Socket socket, const Hello& offer);

  // For connections.

  using Rail::count_received;

  /// The peer has sent something, or acknowledged something.
  void note_life();
  bool acknowledge(std::uint64_t cookie);

  /// Passes on the outcomes that are known.
  void settle_all();

  /// Nothing more can be read from `connection`. This destroys it.
  void on_end(Connection& connection, Fault fault);

  Station& station;
  Ledger ledger;

 private:
  // Traffic and health: link.cpp
  Connection& connection_for(Role role);
  void pass_on_settlements();
  void change_state(RailState state);
  void tell(SocketRail& proxy);
  bool has_alternative() const;
  void watch();
  void patrol();

  // Opening connections: link_dial.cpp
  void dial_next();
  void on_dialled(bool succeeded);
  Fault check_answer(const Hello& answer) const;
  void open(Socket socket, const Hello& hello);
  Hello own_hello(std::uint32_t version, Role role) const;

  Roster roster_;
  Condition condition_;
  std::vector<std::unique_ptr<Connection>> open_;
  std::vector<std::unique_ptr<Connection>> closing_;  // read to their end, and no longer written
  std::vector<SocketRail*> proxies_;
  std::unique_ptr<Handshake> dial_;
  Hello offer_;  // of dial_
  std::size_t loads_ = 0;
  Time quiet_since_{};
  cpt::Timer dial_timer_{[this] { dial_next(); }};
  cpt::Timer watch_timer_{[this] { watch(); }};
  cpt::Timer patrol_timer_{[this] { patrol(); }};
};

}  // namespace railyard::sock
