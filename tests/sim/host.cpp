#include "sim/host.hpp"

#include <algorithm>

namespace railyard::sim {

std::vector<Nid> HostPlan::nids() const {
  std::vector<Nid> all;
  for (const InterfacePlan& each : interfaces) {
    if (each.is_in_service) all.push_back(each.nid);
  }
  return all;
}

HostPlan plan_host(unsigned number, unsigned rails, const Cable& cable) {
  HostPlan plan;
  for (unsigned rail = 0; rail < rails; ++rail) {
    const Net net{NetType::tcp, static_cast<std::uint16_t>(rail)};
    plan.interfaces.push_back({Nid(net, 10U << 24 | rail << 16 | number), rail, cable});
  }
  return plan;
}

User::User(Host& host, unsigned partition)
    : host_(host), partition_(partition), client_(host.engine(partition)) {
  host.engine(partition).partition.add(*this, cpt::Stage::user);
}

lnet::Client& User::endpoint() {
  host_.engine(partition_);
  return client_;
}

bool User::poll() {
  if (!is_polling) return false;
  const std::span<const Event> polled = client_.poll();
  for (const Event& event : polled) on_event ? on_event(event) : events.push_back(event);
  return !polled.empty();
}

struct Host::Life {
  lnet::Shared shared;
  std::vector<std::unique_ptr<cpt::Partition>> partitions;
  std::vector<std::unique_ptr<Adapter>> adapters;
  std::vector<std::unique_ptr<lnet::Engine>> engines;
  std::optional<lnet::Discovery> discovery;
  std::list<User> users;
};

Host::Host(World& its_world, HostPlan its_plan) : world(its_world), plan(std::move(its_plan)) {
  for (const InterfacePlan& each : plan.interfaces) {
    jacks_.push_back(&world.add_jack(each.nid, each.segment, each.cable));
  }
  start();
}

Host::~Host() = default;

void Host::stop() {
  life_.reset();
}

void Host::start() {
  life_ = std::make_unique<Life>();
  next_turn_.assign(plan.partitions, Time::max());
  life_->shared.timeout = plan.timeout;
  life_->shared.incarnation = world.draw();
  life_->shared.engines.resize(plan.partitions);
  for (const std::vector<Nid>& nids : plan.peers) life_->shared.directory.add(nids);

  life_->partitions = cpt::Partition::make_group(plan.partitions);
  for (std::size_t i = 0; i < jacks_.size(); ++i) {
    const auto make =
        plan.interfaces[i].driver == Driver::ethdev ? make_ethernet_adapter : make_stream_adapter;
    life_->adapters.push_back(make(*this, *jacks_[i]));
  }
  for (const auto& partition : life_->partitions) {
    partition->turn(world.now());
    lnet::Engine& made = *life_->engines.emplace_back(std::make_unique<lnet::Engine>(
        *partition, life_->shared, Secret({world.draw(), world.draw()})));
    for (const auto& adapter : life_->adapters) made.peers.add_interface(adapter->attach(made));
    for (const InterfacePlan& each : plan.interfaces)
      made.peers.set_in_service(each.nid, each.is_in_service);
  }
  if (plan.discovery) life_->discovery.emplace(engine(), plan.nids(), *plan.discovery);
}

lnet::Discovery& Host::discovery() {
  engine();
  return life_->discovery.value();
}

void Host::set_in_service(unsigned interface, bool is_in_service) {
  plan.interfaces[interface].is_in_service = is_in_service;
  cable(interface).sends = cable(interface).receives = is_in_service;
  if (is_in_service) world.give_address_to(jack(interface));
  for (unsigned partition = 0; partition < plan.partitions; ++partition)
    engine(partition).peers.set_in_service(nid(interface), is_in_service);
  discovery().set_nids(plan.nids());
}

User& Host::add_user(unsigned partition) {
  return life_->users.emplace_back(*this, partition % plan.partitions);
}

void Host::set_lazy(unsigned portal) {
  for (unsigned partition = 0; partition < plan.partitions; ++partition)
    engine(partition).matcher.set_lazy(portal, true);
}

lnet::Engine& Host::engine(unsigned partition) {
  if (!is_turning_ && life_->partitions[partition]->now() != world.now()) turn(partition);
  wake(partition);
  return *life_->engines[partition];
}

void Host::wake(unsigned partition) {
  turn_at(partition, world.now() + 200ns + world.draw(400ns));
}

void Host::turn_at(unsigned partition, Time time) {
  if (time >= next_turn_[partition]) return;
  next_turn_[partition] = time;
  world.at(time, [this, partition, time] {
    if (life_ == nullptr || next_turn_[partition] != time) return;
    next_turn_[partition] = Time::max();
    turn(partition);
  });
}

void Host::turn(unsigned partition) {
  if (world.now() < paused_until_) return turn_at(partition, paused_until_);
  is_turning_ = true;
  const bool was_busy = life_->partitions[partition]->turn(world.now());
  is_turning_ = false;
  // Any of them may have been sent mail.
  for (unsigned each = 0; was_busy && each < plan.partitions; ++each) wake(each);
  turn_at(partition, life_->partitions[partition]->timers().next_check());
}

std::uint64_t Host::count(std::string_view counter) const {
  std::uint64_t sum = 0;
  for (const auto& partition : life_->partitions) {
    for (const cpt::Counter& each : partition->counters())
      sum += each.name() == counter ? each.value() : 0;
  }
  return sum;
}

std::uint64_t Host::bytes_sent(const Host& peer, unsigned interface) const {
  std::uint64_t sum = 0;
  for (const auto& each : life_->engines) {
    const lnet::Peer* found = each->peers.find(peer.nid());
    if (found == nullptr) continue;
    for (const auto& lane : found->lanes) {
      for (const bonding::Rail* rail : lane->rails())
        sum += rail->local() == nid(interface) ? rail->report().bytes_sent : 0;
    }
  }
  return sum;
}

bool Host::is_quiet() const {
  return std::ranges::all_of(life_->engines, [&](const auto& each) {
    const auto is_settled = [&](const std::vector<Nid>& nids) {
      const lnet::Peer* peer = each->peers.find(nids.front());
      return peer == nullptr || std::ranges::all_of(peer->lanes, [](const auto& lane) {
               return lane->backlog() == 0 && lane->held_bytes == 0 && lane->answers_queued == 0 &&
                      std::ranges::all_of(lane->rails(), &bonding::Rail::is_idle);
             });
    };
    return each->is_quiet() && std::ranges::all_of(plan.peers, is_settled);
  });
}

}  // namespace railyard::sim
