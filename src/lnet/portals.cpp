#include "lnet/portals.hpp"

#include "lnet/engine.hpp"

namespace railyard::lnet {
namespace {

Access access_for(Request request) {
  return request.type == MessageType::put ? Access::put : Access::get;
}

bool matches(const Exposure& exposure, Request request, const Identity& source) {
  const bool allows =
      exposure.access == Access::put_and_get || exposure.access == access_for(request);
  return allows && ((exposure.match_bits ^ request.match_bits) & ~exposure.ignore_bits) == 0 &&
         (exposure.peer.is_any() || std::ranges::count(source.nids, exposure.peer) != 0);
}

}  // namespace

Entry::Entry(Client& its_client, const Exposure& its_exposure, std::uint64_t its_serial)
    : client(its_client), exposure(its_exposure), serial(its_serial) {}

Entry::~Entry() = default;

Portals::Key Portals::key_of(const Exposure& exposure) {
  return {exposure.match_bits, exposure.peer, exposure.portal, exposure.access};
}

ExposureId Portals::attach(Client& client, const Exposure& exposure) {
  Entry& entry = entries_.create(client, exposure, next_serial_++);
  client.entries.push_back(entry);
  Portal& portal = portals_[exposure.portal];
  (exposure.ignore_bits != 0 ? portal.masked : exact_.obtain(key_of(exposure))).push_back(entry);
  if (!exposure.peer.is_any()) ++portal.bound;
  return ExposureId{cpt::Pool<Entry>::handle_of(entry)};
}

void Portals::unlink(Entry& entry) {
  const Exposure& exposure = entry.exposure;
  cpt::unlist<Entry>(entry);
  if (recent_.entry == &entry) recent_ = {};
  if (!exposure.peer.is_any()) --portals_[exposure.portal].bound;
  if (exposure.ignore_bits == 0 && exact_.find(key_of(exposure))->empty())
    exact_.erase(key_of(exposure));
}

void Portals::withdraw(Entry& entry) {
  if (!entry.is_linked()) return;
  unlink(entry);
  if (entry.claims != 0) return;
  new (entry.client.next_event()) Event{.kind = EventKind::unlinked,
                                        .unlinked = true,
                                        .portal = static_cast<std::uint8_t>(entry.exposure.portal),
                                        .tag = entry.exposure.tag};
  entries_.destroy(entry);
}

void Portals::revoke(Entry& entry) {
  cpt::List<Arrival, Entry> arrivals;
  arrivals.swap(entry.arrivals);
  withdraw(entry);
  while (!arrivals.empty()) cpt::take_front(arrivals).revoke(engine_, Status::cancelled);
}

Entry* Portals::match(Request request, const Source& source) {
  Portal& portal = portals_[request.portal];
  Entry* oldest = nullptr;
  const auto look_up = [&](const Nid& peer) {
    for (const Access access : {access_for(request), Access::put_and_get}) {
      Entries* found = exact_.find({request.match_bits, peer, request.portal, access});
      if (found != nullptr && (oldest == nullptr || found->front().serial < oldest->serial)) {
        oldest = &found->front();
      }
    }
  };
  look_up(Nid{});
  if (portal.bound != 0) std::ranges::for_each(source->nids, look_up);

  for (Entry& entry : portal.masked) {
    if (oldest != nullptr && oldest->serial < entry.serial) break;
    if (matches(entry.exposure, request, *source)) {
      oldest = &entry;
      break;
    }
  }
  // Entries that come later are younger, so this answer stands until its entry goes.
  if (oldest != nullptr && oldest->exposure.uses > 1) {
    recent_ = {oldest, request.match_bits, request.portal, request.type,
               portal.bound != 0 ? source : nullptr};
  }
  return oldest;
}

}  // namespace railyard::lnet
