#include "lnet/directory.hpp"

#include <tbb/concurrent_hash_map.h>

namespace railyard::lnet {

struct Directory::Map : tbb::concurrent_hash_map<Nid, std::shared_ptr<const Identity>> {};

Directory::Directory() : map_(std::make_unique<Map>()) {}

Directory::~Directory() = default;

void Directory::add(Identity identity) {
  const auto shared = std::make_shared<const Identity>(std::move(identity));
  for (const Nid& nid : shared->nids) {
    Map::accessor entry;
    map_->insert(entry, nid);
    entry->second = shared;
  }
}

std::shared_ptr<const Identity> Directory::identity_of(const Nid& nid) const {
  Map::const_accessor entry;
  if (map_->find(entry, nid)) return entry->second;
  return std::make_shared<const Identity>(Identity{{nid}});
}

}  // namespace railyard::lnet
