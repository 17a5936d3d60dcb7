#include "lnet/matcher.hpp"

#include <bit>

#include "lnet/engine.hpp"

namespace railyard::lnet {
namespace {

constexpr unsigned retries_per_turn = 32;

}  // namespace

void Matcher::set_lazy(unsigned portal, bool is_lazy) {
  portals_[portal].is_lazy = is_lazy;
  on_news(portal);
}

void Matcher::seek(Arrival& arrival) {
  const Header& header = arrival.header_;
  if (!header.is_request()) return seek_operation(arrival);
  if (header.portal >= portal_count) return arrival.drop(engine_.counters.dropped_no_match);
  if (header.length > max_message_size) return arrival.drop(engine_.counters.dropped_too_long);

  const Portal& portal = portals_[header.portal];
  arrival.generation_ = portal.generation;
  arrival.unvisited_ = engine_.partition.group_size();
  arrival.owner_ = portal.last_owner;
  visit(arrival);
}

void Matcher::seek_operation(Arrival& arrival) {
  const std::optional<unsigned> owner = engine_.operations.owner_of(arrival.header_.handle);
  if (!owner) return arrival.drop(engine_.counters.dropped_stale_answer);
  arrival.owner_ = *owner;
  engine_.run_on(*owner, [&arrival](Engine& here) {
    const Header& header = arrival.header_;
    if (Operation* operation = here.operations.find(header)) {
      operation->landing = &arrival;
      arrival.operation_ = operation;
      arrival.claim_.region = operation->sink;
    }
    here.run_on(arrival.home_.partition.index(), [&arrival](Engine& home) {
      if (arrival.operation_ != nullptr) return arrival.place();
      arrival.drop(home.counters.dropped_stale_answer);
    });
  });
}

// Until the search ends, `owner_` is the partition to visit next, or home, which is skipped.
void Matcher::visit(Arrival& arrival) {
  const Header& header = arrival.header_;
  const unsigned here = engine_.partition.index();
  const unsigned home = arrival.home_.partition.index();
  const unsigned count = engine_.partition.group_size();

  arrival.claim_ = engine_.portals.claim(header, arrival.source_);
  if (Entry* entry = arrival.claim_.entry) {
    entry->arrivals.push_back(arrival);
    arrival.owner_ = here;
    arrival.acks_ = header.type == MessageType::put && entry->exposure.acks;
  } else if (!arrival.claim_.too_long) {
    portals_[header.portal].missed_by.set(home);
    if (--arrival.unvisited_ != 0) {
      if (here != home) arrival.owner_ = (here + 1) % count;
      if (arrival.owner_ == home) arrival.owner_ = (home + 1) % count;
      return engine_.run_on(arrival.owner_,
                            [&arrival](Engine& next) { next.matcher.visit(arrival); });
    }
  }
  engine_.run_on(home, [&arrival](Engine& at_home) { at_home.matcher.on_search_end(arrival); });
}

void Matcher::on_search_end(Arrival& arrival) {
  Portal& portal = portals_[arrival.header_.portal];
  if (arrival.claim_.entry != nullptr) {
    if (arrival.owner_ != engine_.partition.index()) portal.last_owner = arrival.owner_;
    return arrival.place();
  }
  if (arrival.claim_.too_long) return arrival.drop(engine_.counters.dropped_too_long);
  if (!portal.is_lazy || arrival.header_.type != MessageType::put ||
      arrival.end_status_ != Status::ok || engine_.partition.now() >= arrival.deadline_) {
    return arrival.drop(engine_.counters.dropped_no_match);
  }
  // An entry may have appeared behind it, on a partition that it had already visited.
  if (arrival.generation_ != portal.generation) return seek(arrival);
  portal.waiting.push_back(arrival);
  engine_.partition.timers().arm(arrival.lazy_timer_, arrival.deadline_);
}

void Matcher::give_up(Arrival& arrival) {
  cpt::unlist<Matcher>(arrival);
  arrival.lazy_timer_.cancel();
  arrival.drop(engine_.counters.dropped_no_match);
}

void Matcher::on_new_entry(unsigned portal) {
  auto& missed_by = portals_[portal].missed_by;
  if (missed_by.none()) return;
  for (unsigned partition = 0; partition < engine_.partition.group_size(); ++partition) {
    if (!missed_by[partition]) continue;
    engine_.run_on(partition, [portal](Engine& there) { there.matcher.on_news(portal); });
  }
  missed_by.reset();
}

void Matcher::on_news(unsigned portal) {
  ++portals_[portal].generation;
  to_retry_ |= std::uint64_t{1} << portal;
}

bool Matcher::retry_some() {
  // Portals take turns, or one with a steady supply of news would starve those above it.
  next_retry_ =
      (next_retry_ + std::countr_zero(std::rotr(to_retry_, next_retry_))) % int{portal_count};
  const int index = next_retry_++;
  Portal& portal = portals_[index];
  for (unsigned tried = 0; tried < retries_per_turn; ++tried) {
    if (portal.waiting.empty() || portal.waiting.front().generation_ == portal.generation) {
      to_retry_ &= ~(std::uint64_t{1} << index);
      break;
    }
    Arrival& arrival = cpt::take_front(portal.waiting);
    arrival.lazy_timer_.cancel();
    seek(arrival);
  }
  return true;
}

}  // namespace railyard::lnet
