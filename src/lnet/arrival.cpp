#include "lnet/arrival.hpp"

#include <algorithm>

#include "lnet/engine.hpp"

namespace railyard::lnet {

Arrival::Arrival(Engine& home, bonding::Rail& rail, std::uint32_t payload_size)
    : home_(home),
      rail_(rail),
      lane_(Lane::of(rail)),
      payload_size_(payload_size),
      held_(home.hub.memory()),
      deadline_(home.partition.now() + home.shared.timeout),
      lazy_timer_([this] { home_.matcher.give_up(*this); }) {
  charge(sizeof(Arrival));
}

void Arrival::set_head(Bytes head) {
  Reader in(head);
  Record record;
  if (read_record(in, payload_size_, record) && record.in_body) return set_header(record.header);
  drop(home_.counters.dropped_malformed);
}

void Arrival::set_header(const Header& header) {
  header_ = header;
  has_header_ = true;
  interface_ = rail_.interface;
  source_ = lane_.peer.identity;
  home_.counters.received.add();
  is_away_ = true;
  home_.matcher.seek(*this);
}

void Arrival::write(std::uint32_t offset, Bytes bytes) {
  if (phase_ == Phase::placed) return copy_in(offset, bytes);
  if (phase_ == Phase::finished || bytes.empty()) return;
  held_.push_back({offset, {bytes.begin(), bytes.end(), home_.hub.memory()}});
  charge(static_cast<std::ptrdiff_t>(sizeof(Held) + bytes.size()));
}

void Arrival::copy_in(std::uint32_t offset, Bytes bytes) const {
  const Region& region = claim_.region;
  if (offset >= region.size()) return;  // truncated away
  const auto size = std::min<std::size_t>(bytes.size(), region.size() - offset);
  region.slice(offset, static_cast<std::uint32_t>(size)).copy_from(bytes.data());
}

void Arrival::end(Status status) {
  has_ended_ = true;
  end_status_ = status;
  if (status != Status::ok && phase_ != Phase::finished) home_.counters.dropped_incomplete.add();
  if (phase_ == Phase::placed && header_.type != MessageType::get) return finish(status);
  if (status != Status::ok && cpt::is_listed<Matcher>(*this)) return home_.matcher.give_up(*this);
  free_if_done();
}

void Arrival::place() {
  phase_ = Phase::placed;
  if (header_.type == MessageType::get) return serve();
  for (const Held& held : held_) copy_in(held.offset, held.bytes);
  forget_held();
  if (has_ended_) finish(end_status_);
}

void Arrival::drop(cpt::Counter& reason) {
  phase_ = Phase::finished;
  is_away_ = false;
  forget_held();
  if (end_status_ == Status::ok) reason.add();
  if (has_header_ && header_.is_request()) home_.receiver.refuse(way_back(), header_);
  free_if_done();
}

// The peer may have dropped the NID that this began to arrive from.
bonding::Rail& Arrival::way_back() const {
  const bool has_left = rail_.bond() != &lane_ && rail_.is_sequenced() && !lane_.rails().empty();
  return has_left ? *lane_.rails().front() : rail_;
}

void Arrival::serve() {
  Parcel& parcel = home_.receiver.reply(way_back(), header_, claim_.region);
  if (parcel.body.size() == 0) return finish(Status::ok);
  parcel.served = this;
  reply_ = &parcel;
  // The lane's limit on answers covers it now. Were it held against the peer too, two nodes with
  // many GETs for each other could each stop reading the other's REPLYs.
  charge(-static_cast<std::ptrdiff_t>(sizeof(Arrival)));
}

void Arrival::on_served(Status status) {
  reply_ = nullptr;
  charge(sizeof(Arrival));
  finish(status);
}

void Arrival::finish(Status status) {
  phase_ = Phase::finished;
  result_ = status;
  if (status == Status::ok && acks_)
    home_.receiver.acknowledge(way_back(), header_, claim_.region.size());
  home_.run_on(owner_, [this](Engine& owner) { report(owner); });
}

void Arrival::report(Engine& owner) {
  if (operation_ != nullptr) {
    owner.operations.answer(*operation_, header_, result_);
    return release(owner);
  }
  Client& client = claim_.entry->client;
  cpt::unlist<Entry>(*this);
  owner.portals.release(claim_, header_, source_->primary(), interface_, result_);
  if (header_.portal == 0) client.rouse();
  if (client.is_congested()) return client.held_back.push_back(*this);
  release(owner);
}

void Arrival::hold_back(Client& client) {
  phase_ = Phase::finished;
  has_ended_ = is_away_ = true;
  client.held_back.push_back(*this);
}

void Arrival::revoke(Engine& here, Status status) {
  // Letters keep their order, so this one is opened before the one from release().
  here.run_on(home_.partition.index(), [this, status](Engine&) { cut_short(status); });
}

void Arrival::cut_short(Status status) {
  if (phase_ != Phase::placed) return;
  if (reply_ != nullptr) return Lane::abort(*reply_, status);
  home_.counters.dropped_incomplete.add();
  if (header_.is_request()) home_.receiver.refuse(rail_, header_);
  finish(status);
}

void Arrival::release(Engine& here) {
  here.run_on(home_.partition.index(), [this](Engine&) {
    is_away_ = false;
    free_if_done();
  });
}

void Arrival::forget_held() {
  for (const Held& held : held_)
    charge(-static_cast<std::ptrdiff_t>(sizeof(Held) + held.bytes.size()));
  held_.clear();
}

void Arrival::charge(std::ptrdiff_t bytes) {
  lane_.held_bytes += static_cast<std::size_t>(bytes);
  home_.receiver.held_bytes_ += static_cast<std::size_t>(bytes);
}

void Arrival::free_if_done() {
  if (!has_ended_ || is_away_) return;
  forget_held();
  charge(-static_cast<std::ptrdiff_t>(sizeof(Arrival)));
  home_.receiver.arrivals_.destroy(*this);
}

}  // namespace railyard::lnet
