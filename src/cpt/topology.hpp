// Which cores the poll loops get, and which are left for everything else.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/descriptor.hpp"
#include "railyard/status.hpp"

struct hwloc_topology;

namespace railyard::cpt {

/// The machine as this process may use it. Cores are numbered as the kernel numbers CPUs.
class Topology {
 public:
  /// This machine or, for tests, one in hwloc's synthetic notation.
  explicit Topology(const std::string& synthetic = {});

  /// The cores in the process's cpuset.
  std::vector<unsigned> usable_cores() const;

  /// The cores that the process was started on, which `taskset` may have narrowed.
  const std::vector<unsigned>& inherited_cores() const { return inherited_; }

  unsigned numa_node_of(unsigned core) const;

  /// Binds the calling thread to `cores`, and its new memory to their NUMA nodes.
  void bind_thread(std::span<const unsigned> cores) const;

 private:
  std::shared_ptr<hwloc_topology> topology_;
  std::vector<unsigned> inherited_;
};

/// The cores of one node. While it lives, other nodes on the machine choose different ones.
struct Placement {
  /// Takes `wanted`, or else one core: a free one, on `numa_node` if there is such a core.
  static Result<Placement> choose(const Topology& topology, std::span<const unsigned> wanted,
                                  std::optional<unsigned> numa_node);

  std::vector<unsigned> data_cores;
  std::vector<unsigned> control_cores;  ///< All the others; or all, if no other is left.
  Descriptor claims;
};

}  // namespace railyard::cpt
