// The task that runs the tests which a console has started, one on each partition.
#include <algorithm>

#include "selftest/lst/caller.hpp"
#include "selftest/lst/station.hpp"

namespace railyard::selftest::lst {
namespace {

class TestClient final : public Task {
 public:
  TestClient(const Stations& stations, unsigned partition)
      : station_(stations[partition]),
        partition_(partition),
        partitions_(static_cast<unsigned>(stations.size())),
        caller_(station_->memory, station_->meter) {}

  State run(LoopEndpoint& endpoint) override {
    if (!has_doorbell_) {
      has_doorbell_ = endpoint
                          .expose({.portal = framework_portal,
                                   .match_bits = doorbell_of(partition_),
                                   .tag = Caller::foreign_tag})
                          .has_value();
    }
    const std::span<const Event> events = endpoint.poll();
    if (std::ranges::count(events, Caller::foreign_tag, &Event::tag) != 0) start_tests();
    return caller_.run(endpoint, events) ? State::busy : State::idle;
  }

 private:
  void start_tests() {
    for (const auto& test : station_->to_start.take_all()) {
      // Every partition sees the same tests in the same order, so small ones spread out too.
      caller_.start(test, (partition_ + tests_started_++) % partitions_, partitions_);
    }
  }

  std::shared_ptr<Station> station_;
  unsigned partition_;
  unsigned partitions_;
  std::uint64_t tests_started_ = 0;
  bool has_doorbell_ = false;
  Caller caller_;
};

}  // namespace

std::unique_ptr<Task> make_test_client(const Stations& stations, unsigned partition) {
  return std::make_unique<TestClient>(stations, partition);
}

}  // namespace railyard::selftest::lst
