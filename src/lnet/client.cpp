#include "lnet/client.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "lnet/engine.hpp"

namespace railyard::lnet {

Client::Client(Engine& engine, bool may_use_portal_0)
    : engine_(engine), first_portal_(may_use_portal_0 ? 0 : 1) {}

Client::~Client() = default;

Result<ExposureId> Client::expose(const Exposure& exposure) {
  if (!may_use(exposure.portal)) {
    return failure("portal {} is not from 1 to {}", exposure.portal, portal_count - 1);
  }
  if (exposure.memory.size() > max_exposure_size) {
    return failure("an exposure has at most {} bytes", max_exposure_size);
  }
  if (exposure.memory.segments().size() > max_segments) {
    return failure("an exposure has at most {} segments", max_segments);
  }
  if (exposure.uses == 0) return failure("an exposure needs at least one use");
  if (exposure.max_size > exposure.memory.size()) {
    return failure("max_size is {}, but the memory has {} bytes", exposure.max_size,
                   exposure.memory.size());
  }
  const ExposureId id = engine_.portals.attach(*this, exposure);
  engine_.matcher.on_new_entry(exposure.portal);
  return id;
}

void Client::withdraw(ExposureId id) {
  Entry* entry = engine_.portals.find(id);
  if (entry != nullptr && &entry->client == this) engine_.portals.withdraw(*entry);
  engine_.note_activity();
}

template <class Request>
std::span<const Request> Client::admit(std::span<const Request> batch) {
  batch = batch.first(std::min(batch.size(), max_outstanding - outstanding_));
  outstanding_ += batch.size();
  return batch;
}

std::size_t Client::put(std::span<const Put> batch) {
  batch = admit(batch);
  engine_.sender.put(*this, batch);
  return batch.size();
}

std::size_t Client::get(std::span<const Get> batch) {
  batch = admit(batch);
  engine_.sender.get(*this, batch);
  return batch.size();
}

bool Client::send_on(bonding::Rail* rail, const Put& request) {
  if (rail == nullptr) return put(request);
  if (admit(std::span(&request, 1)).empty()) return false;
  engine_.sender.put_on(*rail, *this, request);
  return true;
}

bool Client::send_on(bonding::Rail* rail, const Get& request) {
  if (rail == nullptr) return get(request);
  if (admit(std::span(&request, 1)).empty()) return false;
  engine_.sender.get_on(*rail, *this, request);
  return true;
}

void Client::rouse() {
  if (sleeper != nullptr && !cpt::is_listed<cpt::Poller>(*sleeper))
    engine_.partition.add(*sleeper, cpt::Stage::user);
  engine_.note_activity();
}

std::span<const Event> Client::poll() {
  if (event_count_ == 0) return {};
  const std::size_t count = std::exchange(event_count_, 0);
  polled_.swap(events_);
  outstanding_ -= std::exchange(completions_, 0);
  release_held_back();
  return {polled_.data(), count};
}

void Client::grow_events() {
  events_.resize(std::max<std::size_t>(64, 2 * events_.size()));
}

void Client::release_held_back() {
  while (!held_back.empty()) cpt::take_front(held_back).release(engine_);
}

Time Client::now() const {
  return engine_.partition.now();
}

void Client::wake_at(Time time) {
  if (time == Time::max()) return alarm_.cancel();
  engine_.partition.timers().arm(alarm_, std::max(time, now()));
}

void Client::close() {
  // Cancelling one thing can finish others, so each list is emptied from the front and refilled.
  const auto for_each = [](auto& list, const auto& cancel) {
    std::remove_reference_t<decltype(list)> left;
    left.swap(list);
    while (!left.empty()) {
      auto& item = cpt::take_front(left);
      list.push_back(item);
      cancel(item);
    }
  };
  for_each(operations, [&](Operation& each) { engine_.operations.fail(each, Status::cancelled); });
  for_each(parcels, [](Parcel& each) { Lane::abort(each, Status::cancelled); });
  for_each(entries, [&](Entry& each) { engine_.portals.revoke(each); });
  alarm_.cancel();
}

}  // namespace railyard::lnet
