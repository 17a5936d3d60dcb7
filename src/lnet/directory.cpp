#include "lnet/directory.hpp"

namespace railyard::lnet {

void Directory::add(const std::vector<Nid>& nids) {
  const auto guard = lock();
  publish(
      {nids, nids, next_id_++, /*is_configured=*/true, /*is_multi_rail=*/true, /*knows_us=*/true});
}

Directory::Found Directory::owner_of(const Nid& address) {
  const auto guard = lock();
  if (find_owner(address) == nullptr) publish({{address}, {address}, next_id_++});
  return find_owner(address);
}

Directory::Found Directory::named(const Nid& nid) {
  const auto guard = lock();
  const Found former = find_former_owner(nid);
  return former != nullptr ? former : owner_of(nid);
}

Directory::Found Directory::find(std::uint64_t id) {
  const auto guard = lock();
  const Found* found = by_id_.find(id);
  return found != nullptr ? *found : nullptr;
}

Directory::Found Directory::find_owner(const Nid& address) {
  const auto guard = lock();
  const Listing* listing = by_nid_.find(address);
  return listing != nullptr ? listing->owner : nullptr;
}

Directory::Found Directory::find_former_owner(const Nid& nid) {
  const auto guard = lock();
  const Listing* listing = by_nid_.find(nid);
  return listing != nullptr ? listing->former_owner : nullptr;
}

void Directory::publish(Identity identity) {
  const auto guard = lock();
  const auto shared = std::make_shared<const Identity>(std::move(identity));
  for (const Nid& nid : shared->nids) {
    Listing& listing = by_nid_.obtain(nid);
    (shared->answers_at(nid) ? listing.owner : listing.former_owner) = shared;
  }
  if (const Found old = std::exchange(by_id_.obtain(shared->id), shared)) unlist(old);
}

void Directory::forget(std::uint64_t id) {
  const auto guard = lock();
  if (const Found old = find(id)) unlist(old);
  by_id_.erase(id);
}

void Directory::unlist(const Found& identity) {
  for (const Nid& nid : identity->nids) {
    Listing& listing = by_nid_.obtain(nid);
    if (listing.owner == identity) listing.owner = nullptr;
    if (listing.former_owner == identity) listing.former_owner = nullptr;
    if (listing.owner == nullptr && listing.former_owner == nullptr) by_nid_.erase(nid);
  }
}

Nid Directory::source_for(const Nid& address) {
  const auto guard = lock();
  const Listing* listing = by_nid_.find(address);
  return listing != nullptr ? listing->source : Nid{};
}

void Directory::set_source(const Nid& address, const Nid& local) {
  const auto guard = lock();
  if (Listing* listing = by_nid_.find(address)) listing->source = local;
}

}  // namespace railyard::lnet
