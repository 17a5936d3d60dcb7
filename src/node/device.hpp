// What a node needs of a driver for one configured interface, outside the poll loops.
#pragma once

#include <memory>
#include <optional>
#include <vector>

#include "cpt/control_plane.hpp"
#include "lnet/engine.hpp"
#include "railyard/config.hpp"

namespace railyard::node {

class Device {
 public:
  /// Takes hold of the port or the address of each interface. No loop runs yet.
  static Result<std::vector<std::unique_ptr<Device>>> open_all(const Config& config,
                                                               unsigned partitions,
                                                               cpt::ControlPlane& control_plane);

  /// Outlives the interfaces that it has made.
  virtual ~Device() = default;

  /// Called once on each partition's own thread.
  virtual std::unique_ptr<lnet::Interface> attach(lnet::Engine& engine) = 0;
};

/// Where the node's first interface that has such a place is.
std::optional<unsigned> nearest_numa_node(const Config& config);

}  // namespace railyard::node
