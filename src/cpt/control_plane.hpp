// Where slow work runs: a TBB arena whose threads stay off the data cores.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "cpt/topology.hpp"

namespace railyard::cpt {

class ControlPlane {
 public:
  ControlPlane(const Topology& topology, std::vector<unsigned> cores);

  /// Waits for the jobs under way.
  ~ControlPlane();

  /// Any thread. The job may block for a moment, but not wait for another job.
  void submit(std::function<void()> job);

  /// Runs `job` on a thread of its own on the control cores, and waits for it. Threads that the job
  /// starts inherit those cores.
  void run_apart(const std::function<void()>& job) const;

 private:
  class Arena;
  std::unique_ptr<Arena> arena_;
};

}  // namespace railyard::cpt
