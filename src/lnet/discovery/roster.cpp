#include "lnet/discovery/roster.hpp"

#include <algorithm>
#include <iterator>
#include <map>

namespace railyard::lnet {
namespace {

// Until the peer has stopped using several rails too, its messages must still be known as its own.
constexpr Duration split_delay = std::chrono::seconds(1);

constexpr std::size_t max_former_nids = 8;

// Rails and peers are made for each NID, and outlast the claim that listed it.
constexpr std::size_t max_introduced_nids = 1024;

bool lists(const std::vector<Nid>& nids, const Nid& nid) {
  return std::ranges::count(nids, nid) != 0;
}

void add_once(std::vector<Nid>& nids, const Nid& nid) {
  if (!lists(nids, nid)) nids.push_back(nid);
}

std::vector<Nid> shared_addresses(const Identity& identity, const PingBuffer& claim) {
  std::vector<Nid> shared;
  std::ranges::copy_if(identity.addresses, std::back_inserter(shared),
                       [&](const Nid& nid) { return lists(claim.nids, nid); });
  return shared;
}

bool continues(const PingBuffer& earlier, const PingBuffer& claim) {
  return !earlier.nids.empty() && !claim.nids.empty() &&
         earlier.nids.front() == claim.nids.front() && earlier.sequence < claim.sequence;
}

Identity without_unclaimed_names(Identity identity, const PingBuffer& claim) {
  std::erase_if(identity.nids, [&](const Nid& nid) {
    return !identity.answers_at(nid) && !lists(claim.nids, nid);
  });
  return identity;
}

// Adds all of `nids`, or none.
bool admit(std::set<Nid>& introduced, const std::vector<Nid>& nids) {
  const auto fresh = static_cast<std::size_t>(
      std::ranges::count_if(nids, [&](const Nid& nid) { return !introduced.contains(nid); }));
  if (fresh != 0 && introduced.size() + fresh > max_introduced_nids) return false;
  introduced.insert(nids.begin(), nids.end());
  return true;
}

// The primary stays whatever the peer drops, and so does a NID that the peer itself had put first.
Identity with_addresses(Identity identity, std::vector<Nid> addresses, const Nid& its_first = {}) {
  std::vector<Nid> nids{identity.primary()};
  for (const Nid& nid : identity.nids) {
    const bool is_relied_on = nid == its_first || !identity.answers_at(nid);
    if (is_relied_on && !lists(addresses, nid) && nids.size() <= max_former_nids)
      add_once(nids, nid);
  }
  std::ranges::stable_partition(addresses, [&](const Nid& nid) { return nid == nids.front(); });
  for (const Nid& nid : addresses) add_once(nids, nid);
  identity.nids = std::move(nids);
  identity.addresses = std::move(addresses);
  return identity;
}

}  // namespace

Roster::Member::Member(Roster& roster, std::uint64_t its_id)
    : id(its_id), split_timer([this, &roster] { roster.split(id); }) {
  roster.visited_.push_back(*this);
}

Roster::Member& Roster::member(const Identity& identity) {
  return members_.obtain(identity.id, *this, identity.id);
}

Roster::Member* Roster::next_in_round() {
  if (to_visit_.empty()) return nullptr;
  visited_.push_back(cpt::take_front(to_visit_));
  return &visited_.back();
}

void Roster::doubt(const Nid& address) {
  add_once(member(*directory_.owner_of(address)).doubts, address);
}

Roster::Disputed Roster::on_answer(const Nid& address, const PingBuffer& claim, bool may_join) {
  const auto guard = directory_.lock();
  const Directory::Found former = directory_.find_former_owner(address);
  if (former != nullptr && shared_addresses(*former, claim).empty()) take_away(address, *former);

  Directory::Found owner = directory_.owner_of(address);
  Member& known = member(*owner);
  const bool was_doubted = std::erase(known.doubts, address) != 0;
  if (!owner->is_configured && owner->addresses.size() > 1 && !is_same_node(*owner, claim)) {
    take_away(address, *owner);
    owner = directory_.owner_of(address);
    member(*owner).introduced = known.introduced;  // or posing as a new host would lift the limit
  } else if (was_doubted && would_inherit_names(*owner, claim)) {
    publish(without_unclaimed_names(*owner, claim));
    owner = directory_.owner_of(address);
  }
  return believe(*owner, claim, may_join);
}

Roster::Disputed Roster::on_push(const Nid& primary, const PingBuffer& claim) {
  const auto guard = directory_.lock();
  const Directory::Found sender = directory_.named(primary);
  Disputed shared = shared_addresses(*sender, claim);
  if (shared.empty()) return {lists(claim.nids, primary) ? primary : sender->addresses.front()};

  // Over connections that have stood since a ping, it is the same node whatever it says.
  const Member& known = member(*sender);
  const bool is_credible = known.doubts.empty() ||
                           (is_same_node(*sender, claim) && !would_inherit_names(*sender, claim));
  if (!is_credible || claim.sequence < known.claim.sequence) return shared;
  return believe(*sender, claim, /*may_join=*/true);
}

void Roster::on_ack(const Nid& address, std::uint32_t sequence) {
  const auto guard = directory_.lock();
  Identity identity = *directory_.owner_of(address);
  if (!identity.is_multi_rail) return;
  member(identity).acknowledged = sequence;
  identity.knows_us = true;
  publish(std::move(identity));
}

// A list that has both gained and lost NIDs is more often another host that has taken one over.
bool Roster::is_same_node(const Identity& identity, const PingBuffer& claim) {
  const std::size_t shared = shared_addresses(identity, claim).size();
  if (shared == 0) return false;
  return continues(member(identity).claim, claim) || shared == identity.addresses.size() ||
         shared == claim.nids.size();
}

// A former NID may lead only to the node that dropped it, and this claim may be another's.
bool Roster::would_inherit_names(const Identity& identity, const PingBuffer& claim) {
  const PingBuffer& earlier = member(identity).claim;
  return claim != earlier && !continues(earlier, claim) &&
         without_unclaimed_names(identity, claim) != identity;
}

Roster::Disputed Roster::believe(const Identity& identity, const PingBuffer& claim, bool may_join) {
  Member& known = member(identity);
  const bool joins = may_join && !identity.is_configured && claim.is_multi_rail &&
                     claim.discovers && !shared_addresses(identity, claim).empty();
  if (joins && !admit(known.introduced, claim.nids)) {
    ignored_.add();
    return {};
  }
  const PingBuffer earlier = std::exchange(known.claim, claim);
  known.heard_at = engine_.partition.now();
  if (claim.sequence < earlier.sequence) known.acknowledged = 0;
  if (joins) return join(identity, claim, earlier);
  separate(identity);
  return {};
}

// Another peer keeps a NID until it is known to be the claimant, by having made the same claim.
bool Roster::is_disputed(const Nid& nid, const Identity& claimant, const PingBuffer& claim) {
  if (claimant.answers_at(nid)) return false;
  const Directory::Found owner = directory_.find_owner(nid);
  if (const Member* holder = owner != nullptr ? members_.find(owner->id) : nullptr)
    return holder->claim.nids != claim.nids;
  const Directory::Found former = directory_.find_former_owner(nid);
  return former != nullptr && former->id != claimant.id;
}

Roster::Disputed Roster::join(const Identity& identity, const PingBuffer& claim,
                              const PingBuffer& earlier) {
  Disputed disputed;
  std::vector<Nid> addresses;
  std::map<std::uint64_t, Identity> parts{{identity.id, identity}};
  for (const Nid& nid : claim.nids) {
    const Directory::Found owner = directory_.find_owner(nid);
    const bool is_ours = engine_.peers.is_local(nid) && !identity.answers_at(nid);
    if (is_ours || (owner != nullptr && owner->is_configured)) continue;
    add_once(is_disputed(nid, identity, claim) ? disputed : addresses, nid);
    if (owner != nullptr && !lists(disputed, nid)) parts.try_emplace(owner->id, *owner);
  }

  // The oldest part lives on, and with it the primary NID that users have known longest.
  Identity whole = with_addresses(parts.extract(parts.begin()).mapped(), std::move(addresses),
                                  earlier.nids.empty() ? Nid{} : earlier.nids.front());
  whole.is_multi_rail = true;
  Member& survivor = member(whole);
  whole.knows_us = survivor.acknowledged != 0;
  survivor.claim = claim;
  survivor.heard_at = engine_.partition.now();
  survivor.split_timer.cancel();
  std::erase_if(survivor.doubts, [&](const Nid& nid) { return !whole.answers_at(nid); });
  for (const Nid& nid : identity.addresses) {
    if (lists(whole.nids, nid) && !whole.answers_at(nid)) disputed.push_back(nid);
  }

  publish(std::move(whole));
  for (const auto& [id, part] : parts) directory_.forget(id);
  for (const auto& [id, part] : parts) {
    if (Member* absorbed = members_.find(id)) survivor.introduced.merge(absorbed->introduced);
    members_.erase(id);
    merged_.add();
    announce(id);
  }
  return disputed;
}

void Roster::take_away(const Nid& nid, Identity identity) {
  std::erase(identity.nids, nid);
  std::erase(identity.addresses, nid);
  moved_.add();
  publish(std::move(identity));
}

void Roster::separate(const Identity& identity) {
  if (identity.is_configured || !identity.is_multi_rail) return;
  engine_.partition.timers().arm(member(identity).split_timer,
                                 engine_.partition.now() + split_delay);
  member(identity).acknowledged = 0;
  Identity single = identity;
  single.is_multi_rail = single.knows_us = false;
  publish(std::move(single));
}

void Roster::split(std::uint64_t id) {
  const Directory::Found identity = directory_.find(id);
  publish(with_addresses(*identity, {identity->addresses.front()}));
}

void Roster::publish(Identity identity) {
  const std::uint64_t id = identity.id;
  if (identity == *directory_.find(id)) return;
  directory_.publish(std::move(identity));
  announce(id);
}

void Roster::announce(std::uint64_t id) {
  for (unsigned index = 0; index < engine_.partition.group_size(); ++index)
    engine_.run_on(index, [id](Engine& each) { each.peers.refresh(id); });
}

}  // namespace railyard::lnet
