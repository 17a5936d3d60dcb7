// A test in which this node is a client. Each of its units calls one destination, again and again.
#pragma once

#include <atomic>
#include <cstdint>
#include <utility>
#include <vector>

#include "selftest/lst/messages.hpp"

namespace railyard::selftest::lst {

struct TestPlan {
  Service service = Service::ping;
  Direction direction{};
  Check check = Check::none;
  std::uint32_t length = 0;  ///< Of the bulk.
  std::uint32_t features = known_features;
  std::int32_t loops = -1;  ///< For each unit. Negative: until stopped.
  bool stop_on_error = false;
  Duration timeout = rpc_timeout;
  std::uint32_t concurrency = 1;  ///< Units for each destination.
  std::vector<Nid> destinations{};

  std::size_t units() const { return destinations.size() * concurrency; }

  /// The memory that one unit needs for itself.
  std::size_t sink_size() const {
    return direction == Direction::read && check != Check::none ? length : 0;
  }
};

/// Shared by whoever controls the test and the partitions that run its units.
struct Test {
  enum class Order : std::uint8_t {
    run,
    finish,  ///< Start no more RPCs.
    abort,   ///< Give up those in flight, too.
  };

  explicit Test(TestPlan its_plan) : plan(std::move(its_plan)) {}

  /// Call it while the test is idle, then hand the test to the Caller of every partition.
  void arm() {
    order = Order::run;
    active_units = static_cast<std::uint32_t>(plan.units());
  }

  bool is_active() const { return active_units != 0; }

  const TestPlan plan;
  std::atomic<Order> order = Order::run;
  std::atomic<std::uint32_t> active_units = 0;
  std::atomic<std::uint32_t> errors = 0;
};

}  // namespace railyard::selftest::lst
