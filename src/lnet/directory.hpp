// Which NIDs belong to one peer, for the whole node. A partition asks at its first contact with a
// NID, and keeps the answer.
#pragma once

#include <memory>
#include <vector>

#include "railyard/nid.hpp"

namespace railyard::lnet {

/// Never changed once shared.
struct Identity {
  std::vector<Nid> nids;

  const Nid& primary() const { return nids.front(); }
};

/// Any thread may use it.
class Directory {
 public:
  Directory();
  ~Directory();

  void add(Identity identity);

  /// A NID that is not listed is a peer by itself.
  std::shared_ptr<const Identity> identity_of(const Nid& nid) const;

 private:
  struct Map;
  std::unique_ptr<Map> map_;
};

}  // namespace railyard::lnet
