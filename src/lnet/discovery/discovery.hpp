// A node's service on portal 0: it learns its peers' NIDs, and tells them ours.
//
// No message waits for it at first contact. Each new connection raises a question, which is
// settled beside the traffic:
//
//   ping the far NID ──> update the roster ──> push our NIDs ──> verdict to the lanes that asked
#pragma once

#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "lnet/discovery/courier.hpp"
#include "lnet/discovery/responder.hpp"
#include "lnet/discovery/roster.hpp"
#include "railyard/node.hpp"

namespace railyard::lnet {

/// Belongs to partition 0. Make it once the node has all its engines, before any message flows.
class Discovery final : private Scout, private cpt::Poller {
 public:
  using Done = std::function<void(Result<PeerReport>)>;

  Discovery(Engine& engine, std::vector<Nid> nids, bool is_enabled);

  /// Reports what `nid` says about itself.
  void ping(const Nid& nid, Duration timeout, Done done);

  /// Learns the peer afresh, and reports what this node now takes it to be.
  void discover(const Nid& nid, Duration timeout, Done done);

  /// Peers are told of either change.
  void set_enabled(bool is_enabled);
  void set_nids(std::vector<Nid> nids);

 private:
  using Way = Courier::Way;
  using Pair = std::pair<Nid, Nid>;  // local and remote

  struct PairHash {
    std::size_t operator()(const Pair& pair) const {
      return std::hash<Nid>{}(pair.first) * 31 + std::hash<Nid>{}(pair.second);
    }
  };

  /// The questions about one pair of NIDs, from any lane, that await the latest ping.
  struct Inquiry {
    std::uint64_t serial = 0;
    std::vector<Question> questions;
  };

  /// The disputes that one member has raised. Those that are wanted await those in flight.
  struct Settlement {
    std::size_t in_flight = 0;
    std::map<Nid, bool> wanted;  ///< With each, whether to follow the disputes that it raises.
  };

  /// `status` is why there was no answer.
  using Concluded = std::function<void(Verdict, Status)>;

  bool poll() override;
  void ask(const Question& question) override;
  void conclude(const Pair& pair, std::uint64_t serial, Verdict verdict);
  void tell(const Question& question, Verdict verdict);

  void exchange(const Way& way, bool follows_disputes, Concluded done);
  void introduce(const Way& way, Concluded done);
  void settle(std::uint64_t id, const Roster::Disputed& disputed, bool follows_disputes);
  void settle_wanted(std::uint64_t id);
  void on_push(const Event& event);
  void update(const Identity& peer, unsigned tries);
  void change(PingBuffer own);
  void continue_round();

  bool is_enabled() const { return responder_.own().discovers; }
  Duration patience() const;
  Way way_to(const Nid& address, Duration timeout, const Nid& local = {});

  Engine& engine_;
  Directory& directory_;
  Client client_;
  Responder responder_;
  Courier courier_{client_};
  Roster roster_{engine_};
  cpt::Table<Pair, Inquiry, PairHash> inquiries_;
  cpt::Table<std::uint64_t, Settlement> settlements_;  // in flight, by member
  cpt::Table<std::uint64_t, bool> updates_;  // in flight, by member; true if another is wanted
  std::uint64_t next_serial_ = 1;
  cpt::Timer round_timer_{[this] { continue_round(); }};
  cpt::Counter pings_{engine_.partition.counters(), "discovery_pings"};
  cpt::Counter pushes_{engine_.partition.counters(), "discovery_pushes"};
  cpt::Counter dropped_push_{engine_.partition.counters(), "dropped_malformed_push"};
};

}  // namespace railyard::lnet
