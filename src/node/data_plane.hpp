// A node's poll loops, each with its engine and its users' tasks.
#pragma once

#include <memory>
#include <vector>

#include "cpt/poll_loop.hpp"
#include "cpt/topology.hpp"
#include "lnet/discovery/discovery.hpp"
#include "lnet/engine.hpp"
#include "node/hosted_task.hpp"
#include "railyard/config.hpp"

namespace railyard::node {

class DataPlane {
 public:
  /// Starts a loop on each of `cores`.
  DataPlane(const Config& config, const cpt::Topology& topology,
            const std::vector<unsigned>& cores);
  ~DataPlane();

  unsigned size() const { return static_cast<unsigned>(cores_.size()); }
  cpt::Partition& partition(unsigned index) { return *partitions_[index]; }

  /// Calls `job` with each engine in turn, on that engine's own loop, and waits.
  void for_each_engine(const auto& job) {
    for (const auto& core : cores_) core->loop.call([&] { job(*core->engine); });
  }

  /// Calls `job` with the node's discovery, on its loop, and waits.
  void with_discovery(const auto& job) {
    cores_.front()->loop.call([&] { job(*discovery_); });
  }

  /// Returns after the task's first turn.
  void spawn(std::unique_ptr<Task> task, unsigned index);

 private:
  struct Core {
    Core(cpt::Partition& partition, bool spin) : loop(partition, spin) {}

    cpt::PollLoop loop;
    std::unique_ptr<lnet::Engine> engine;
    cpt::Pool<HostedTask> tasks;
  };

  lnet::Shared shared_;
  std::vector<std::unique_ptr<cpt::Partition>> partitions_;
  std::vector<std::unique_ptr<Core>> cores_;
  std::unique_ptr<lnet::Discovery> discovery_;
};

}  // namespace railyard::node
