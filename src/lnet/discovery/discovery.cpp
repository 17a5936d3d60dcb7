#include "lnet/discovery/discovery.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace railyard::lnet {
namespace {

using namespace std::chrono_literals;

// A rail may be waiting for the answer, so a lost one is not awaited for the node's whole time-out.
constexpr Duration longest_patience = 5s;

constexpr unsigned update_tries = 3;

// Telling every peer of a change is spread over time.
constexpr Duration round_step = 1ms;
constexpr unsigned visits_per_step = 32;
constexpr std::size_t most_in_flight_for_round = 4096;

tl::unexpected<Error> no_answer(const Nid& nid, Status status) {
  switch (status) {
    case Status::no_route:
      return failure("this node has no net in common with {}", nid);
    case Status::invalid:
      return failure("the answer from {} is malformed, or lists more than {} NIDs", nid,
                     max_nids_per_node);
    default:
      return failure("no answer from {} ({})", nid, status);
  }
}

}  // namespace

Discovery::Discovery(Engine& engine, std::vector<Nid> nids, bool is_enabled)
    : engine_(engine),
      directory_(engine.shared.directory),
      client_(engine, /*may_use_portal_0=*/true),
      responder_(engine, client_, {.nids = std::move(nids), .discovers = is_enabled}) {
  client_.sleeper = this;
  engine.shared.scout = this;
}

bool Discovery::poll() {
  const std::span<const Event> events = client_.poll();
  for (const Event& event : events) {
    if (event.kind == EventKind::put_done || event.kind == EventKind::get_done) {
      courier_.on_completion(event);
      continue;
    }
    if (event.kind == EventKind::written && event.status == Status::ok) on_push(event);
    responder_.release(event);
  }
  if (events.empty() && courier_.in_flight() == 0) cpt::unlist<cpt::Poller>(*this);
  return !events.empty();
}

void Discovery::ping(const Nid& nid, Duration timeout, Done done) {
  courier_.ping(way_to(nid, timeout), [nid, done = std::move(done)](const Courier::Answer& answer) {
    if (!answer) return done(no_answer(nid, answer.error()));
    done(PeerReport{answer->nids.empty() ? nid : answer->nids.front(), answer->is_multi_rail,
                    answer->nids});
  });
}

void Discovery::discover(const Nid& nid, Duration timeout, Done done) {
  if (engine_.peers.is_local(nid)) return ping(nid, timeout, std::move(done));
  exchange(way_to(nid, timeout), /*follows_disputes=*/true,
           [this, nid, done = std::move(done)](Verdict verdict, Status status) {
             if (verdict == Verdict::no_answer) return done(no_answer(nid, status));
             const Directory::Found peer = directory_.named(nid);
             done(PeerReport{peer->primary(), peer->is_multi_rail, peer->addresses});
           });
}

void Discovery::ask(const Question& question) {
  const Pair pair{question.rail->local(), question.rail->remote()};
  const auto& [local, remote] = pair;
  const bool is_probe = question.connection == Question::probe;
  if (!is_probe && !is_enabled()) {
    roster_.member(*directory_.owner_of(remote));  // for when it is switched on
    return tell(question, Verdict::aloof);
  }

  // Lanes share one ping, unless a connection has broken: that ping may have gone with it.
  Inquiry& inquiry = inquiries_.obtain(pair);
  if (std::ranges::count(inquiry.questions, question) != 0) return;
  std::erase_if(inquiry.questions, [&](const Question& each) {
    return each.rail == question.rail && each.connection < question.connection;
  });
  inquiry.questions.push_back(question);
  if (inquiry.serial != 0 && question.connection <= 1) return;
  inquiry.serial = next_serial_++;
  if (!is_probe) roster_.doubt(remote);
  exchange(way_to(remote, patience(), local), /*follows_disputes=*/true,
           [this, pair, serial = inquiry.serial](Verdict verdict, Status) {
             conclude(pair, serial, verdict);
           });
}

void Discovery::conclude(const Pair& pair, std::uint64_t serial, Verdict verdict) {
  const Inquiry* inquiry = inquiries_.find(pair);
  if (inquiry == nullptr || inquiry->serial != serial) return;
  for (const Question& question : inquiry->questions) tell(question, verdict);
  inquiries_.erase(pair);
}

void Discovery::tell(const Question& question, Verdict verdict) {
  engine_.partition.post(question.partition, [question, verdict] {
    Lane::of(*question.rail).on_verdict(question, verdict);
  });
}

// The push follows every ping, since nothing shows whether a stock peer has restarted.
void Discovery::exchange(const Way& way, bool follows_disputes, Concluded done) {
  pings_.add();
  courier_.ping(way, [=, this, asked_at = client_.now(),
                      done = std::move(done)](const Courier::Answer& answer) {
    if (!answer) return done(Verdict::no_answer, answer.error());
    Way onward = way;
    onward.timeout -= client_.now() - asked_at;

    const Roster::Member& known = roster_.member(*directory_.owner_of(way.to));
    const bool was_overtaken = known.heard_at > asked_at && known.claim.sequence > answer->sequence;
    if (was_overtaken) return exchange(onward, follows_disputes, done);

    const Roster::Disputed disputed = roster_.on_answer(way.to, *answer, is_enabled());
    if (follows_disputes)
      settle(directory_.owner_of(way.to)->id, disputed, /*follows_disputes=*/false);
    if (!is_enabled() || !answer->is_multi_rail || !answer->discovers)
      return done(Verdict::aloof, Status::ok);
    introduce(onward, done);
  });
}

void Discovery::introduce(const Way& way, Concluded done) {
  pushes_.add();
  courier_.push(way, responder_.encoded(),
                [this, to = way.to, sequence = responder_.own().sequence,
                 done = std::move(done)](Status status) {
                  if (status != Status::ok) return done(Verdict::no_answer, status);
                  roster_.on_ack(to, sequence);
                  done(Verdict::knows_us, status);
                });
}

// These pings raise no further ones, or peers that claim each other's NIDs would never let us rest.
void Discovery::settle(std::uint64_t id, const Roster::Disputed& disputed, bool follows_disputes) {
  Settlement& settlement = settlements_.obtain(id);
  for (const Nid& nid : disputed) settlement.wanted[nid] |= follows_disputes;
  if (settlement.in_flight == 0) settle_wanted(id);
}

void Discovery::settle_wanted(std::uint64_t id) {
  Settlement& settlement = *settlements_.find(id);
  std::map<Nid, bool> batch = std::exchange(settlement.wanted, {});
  std::erase_if(batch, [this](const auto& each) { return engine_.peers.is_local(each.first); });
  if (batch.empty()) return settlements_.erase(id);
  settlement.in_flight = batch.size();
  for (const auto& [nid, follows_disputes] : batch) {
    exchange(way_to(nid, patience()), follows_disputes, [this, id](Verdict, Status) {
      if (--settlements_.find(id)->in_flight == 0) settle_wanted(id);
    });
  }
}

void Discovery::on_push(const Event& event) {
  if (!is_enabled() || engine_.peers.is_local(event.peer)) return;
  const auto claim = PingBuffer::decode(responder_.pushed(event));
  if (!claim) return dropped_push_.add();
  if (!claim->is_multi_rail) return;
  const Roster::Disputed disputed = roster_.on_push(event.peer, *claim);
  const Directory::Found sender = directory_.named(event.peer);
  settle(sender->id, disputed, /*follows_disputes=*/true);

  // With doubts, a ping is under way, and its push will do.
  const Roster::Member& known = roster_.member(*sender);
  if (known.listens() && known.doubts.empty() && known.acknowledged != responder_.own().sequence)
    update(*sender, update_tries);
}

// One at a time, or a peer that never acknowledges could use up the courier.
void Discovery::update(const Identity& peer, unsigned tries) {
  if (bool* is_wanted = updates_.find(peer.id)) {
    *is_wanted = true;
    return;
  }
  updates_.obtain(peer.id, false);
  const Nid address = peer.addresses.front();
  introduce({address, nullptr, patience()},
            [this, id = peer.id, address, tries](Verdict verdict, Status) {
              const bool is_wanted = *updates_.find(id);
              updates_.erase(id);
              Directory::Found current = directory_.find(id);
              if (current == nullptr) current = directory_.owner_of(address);  // it has merged
              if (is_wanted && roster_.member(*current).acknowledged != responder_.own().sequence)
                return update(*current, update_tries);
              if (verdict == Verdict::no_answer && tries > 1) update(*current, tries - 1);
            });
}

void Discovery::set_enabled(bool is_enabled) {
  PingBuffer own = responder_.own();
  own.discovers = is_enabled;
  change(std::move(own));
}

void Discovery::set_nids(std::vector<Nid> nids) {
  PingBuffer own = responder_.own();
  own.nids = std::move(nids);
  change(std::move(own));
}

void Discovery::change(PingBuffer own) {
  if (own == responder_.own()) return;
  client_.rouse();
  responder_.change(std::move(own));
  roster_.start_round();
  continue_round();
}

void Discovery::continue_round() {
  for (unsigned visits = 0;
       visits < visits_per_step && courier_.in_flight() < most_in_flight_for_round; ++visits) {
    Roster::Member* known = roster_.next_in_round();
    if (known == nullptr) return;
    const Directory::Found peer = directory_.find(known->id);
    if (is_enabled() && !(known->listens() && peer->is_multi_rail)) {
      settle(peer->id, {peer->addresses.front()}, /*follows_disputes=*/true);
    } else if (known->listens()) {
      update(*peer, update_tries);
    }
    if (!is_enabled()) roster_.separate(*peer);
  }
  engine_.partition.timers().arm(round_timer_, client_.now() + round_step);
}

Duration Discovery::patience() const {
  return std::min(engine_.shared.timeout, longest_patience);
}

// If all rails lead to this address and none is named, the lane is left to find one that works.
Courier::Way Discovery::way_to(const Nid& address, Duration timeout, const Nid& local) {
  Lane* lane = engine_.peers.meet(address, engine_.partition.index());
  if (lane == nullptr) return {address, nullptr, timeout};
  const bool is_free = local.is_any() && !lane->identity().is_multi_rail &&
                       lane->identity().addresses.size() == 1 &&
                       directory_.find_former_owner(address) == nullptr;
  return {address, is_free ? nullptr : lane->rail_to(address, local), timeout};
}

}  // namespace railyard::lnet
