// The driver interface. A driver gives each partition an Interface for each local NID, and polls it
// as a cpt::Poller. Messages leave through its rails (bonding/rail.hpp). They come in through a
// sequenced rail's receive(), or through the Receiver for a plain one.
#pragma once

#include "bonding/rail.hpp"
#include "railyard/nid.hpp"

namespace railyard::lnet {

/// Belongs to one partition.
class Interface {
 public:
  explicit Interface(const Nid& nid) : nid_(nid) {}
  Interface(const Interface&) = delete;
  Interface& operator=(const Interface&) = delete;
  virtual ~Interface() = default;

  const Nid& nid() const { return nid_; }

  /// The rail to a NID on this net, made at the first call. Null if there can be none.
  virtual bonding::Rail* rail_to(const Nid& remote, unsigned lane) = 0;

  /// While silent, the driver loses what it sends and receives, and tells nobody.
  void set_silent(bool silent) { is_silent_ = silent; }
  bool is_silent() const { return is_silent_; }

  /// Peers::set_in_service() changes it.
  bool is_in_service = true;

 private:
  Nid nid_;
  bool is_silent_ = false;
};

}  // namespace railyard::lnet
