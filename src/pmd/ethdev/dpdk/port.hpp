// A DPDK port, shared out among the partitions as wires. docs/dpdk.md describes the devices.
#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "cpt/control_plane.hpp"
#include "cpt/partition.hpp"
#include "pmd/ethdev/wire.hpp"
#include "railyard/config.hpp"
#include "railyard/node.hpp"

namespace railyard::ethdev {

class Port {
 public:
  /// Starts EAL if this is the first port of the process. The peer need not be up. Not for a poll
  /// loop. `control` outlives the port.
  static Result<std::unique_ptr<Port>> open(const InterfaceConfig& config, unsigned partitions,
                                            cpt::ControlPlane& control);

  /// The loops have stopped and the wires are gone by now. The device can then be opened again.
  virtual ~Port() = default;

  /// Once for each partition, on its own thread. Other partitions may already be turning. The wire
  /// is no Poller: its user calls receive() and flush() on each turn, and needs polling.
  virtual std::unique_ptr<Wire> make_wire(cpt::Partition& partition) = 0;
};

/// Where the device is attached, if the kernel knows. It does not start EAL.
std::optional<unsigned> numa_node_of_device(const std::string& device);

/// Zeroed memory that NICs can send from in place. Nothing if no open port would gain from it, or
/// if there is no room.
std::optional<Buffer> allocate_for_dma(std::size_t size, unsigned numa_node);

}  // namespace railyard::ethdev
