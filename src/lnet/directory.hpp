// Which NIDs belong to one peer, for the whole node. A partition asks at its first contact with a
// NID, and keeps the answer until discovery tells it to ask again.
#pragma once

#include <algorithm>
#include <memory>
#include <mutex>
#include <vector>

#include "cpt/table.hpp"
#include "railyard/nid.hpp"

namespace railyard::lnet {

/// Never changed once shared.
struct Identity {
  /// What users may call the peer: its addresses, and former NIDs that they still rely on.
  std::vector<Nid> nids;
  std::vector<Nid> addresses{};  ///< Where the peer answers.
  std::uint64_t id = 0;          ///< Stays when the NIDs change. Older peers have lower ones.
  bool is_configured = false;
  bool is_multi_rail = false;  ///< If not, new messages take one rail, to the first address.
  bool knows_us = false;       ///< It has acknowledged our NIDs.

  const Nid& primary() const { return nids.front(); }
  bool answers_at(const Nid& nid) const { return std::ranges::count(addresses, nid) != 0; }
  friend bool operator==(const Identity&, const Identity&) = default;
};

/// Any thread may use it. No message does, once its peer is known.
class Directory {
 public:
  using Found = std::shared_ptr<const Identity>;

  /// Makes several calls one step.
  [[nodiscard]] auto lock() { return std::unique_lock(mutex_); }

  /// A peer that discovery leaves as it is. The first NID is its primary.
  void add(const std::vector<Nid>& nids);

  /// A NID that is not listed becomes a peer by itself.
  Found owner_of(const Nid& address);

  /// Whom a user means by `nid`: its former owner, until it is known to have a new one.
  Found named(const Nid& nid);

  /// These are null if there is none.
  Found find(std::uint64_t id);
  Found find_owner(const Nid& address);
  Found find_former_owner(const Nid& nid);

  /// Replaces the identity with the same id.
  void publish(Identity identity);
  void forget(std::uint64_t id);

  /// The local NID that a peer without multi-rail knows us by. "Any" until it is set.
  Nid source_for(const Nid& address);
  void set_source(const Nid& address, const Nid& local);

 private:
  struct Listing {
    Found owner;
    Found former_owner;
    Nid source;
  };

  void unlist(const Found& identity);

  std::recursive_mutex mutex_;
  cpt::Table<Nid, Listing> by_nid_;
  cpt::Table<std::uint64_t, Found> by_id_;
  std::uint64_t next_id_ = 1;
};

}  // namespace railyard::lnet
