// What the lst tasks of one node have in common, across its partitions.
#pragma once

#include <memory>
#include <mutex>
#include <utility>
#include <vector>

#include "selftest/lst/bulk.hpp"
#include "selftest/lst/meter.hpp"
#include "selftest/lst/test.hpp"

namespace railyard::selftest::lst {

/// Hands tests from the framework to a partition. It is used once for each `lst run`.
class TestQueue {
 public:
  /// True if the queue was empty, so that the partition must be told.
  bool add(std::shared_ptr<Test> test) {
    const std::lock_guard lock(mutex_);
    tests_.push_back(std::move(test));
    return tests_.size() == 1;
  }

  std::vector<std::shared_ptr<Test>> take_all() {
    const std::lock_guard lock(mutex_);
    return std::exchange(tests_, {});
  }

 private:
  std::mutex mutex_;
  std::vector<std::shared_ptr<Test>> tests_;
};

/// A put to the node itself with these match bits makes a partition look at its TestQueue.
constexpr std::uint64_t doorbell_of(unsigned partition) {
  return 0x100 + partition;
}

struct Station {
  Station(Node& node, unsigned partition) : memory(node, partition) {}

  Meter meter;  ///< Of all the partition's tasks.
  BulkMemory memory;
  TestQueue to_start;
};

/// One for each partition.
using Stations = std::vector<std::shared_ptr<Station>>;

/// Answers a console. A node has one, on partition 0.
std::unique_ptr<Task> make_framework(const Stations& stations);

/// Answers ping and brw.
std::unique_ptr<Task> make_test_server(std::shared_ptr<Station> station);

/// Runs this partition's share of the tests in which the node is a client.
std::unique_ptr<Task> make_test_client(const Stations& stations, unsigned partition);

}  // namespace railyard::selftest::lst
