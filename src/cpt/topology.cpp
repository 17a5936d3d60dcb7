#include "cpt/topology.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <hwloc.h>

#include <algorithm>
#include <iterator>

#include "base/error.hpp"

namespace railyard::cpt {
namespace {

using Bitmap = std::unique_ptr<hwloc_bitmap_s, decltype(&hwloc_bitmap_free)>;

Bitmap empty_bitmap() {
  return {hwloc_bitmap_alloc(), hwloc_bitmap_free};
}

std::vector<unsigned> members(hwloc_const_bitmap_t set) {
  std::vector<unsigned> found;
  for (int bit = hwloc_bitmap_first(set); bit >= 0; bit = hwloc_bitmap_next(set, bit)) {
    found.push_back(static_cast<unsigned>(bit));
  }
  return found;
}

// A claim is a lock on byte `core` of /dev/null: every user and network namespace shares that
// file, and the lock goes when its process does.
bool claim(const Descriptor& claims, unsigned core) {
  flock range{};
  range.l_type = F_WRLCK;
  range.l_start = core;
  range.l_len = 1;
  return fcntl(claims.get(), F_OFD_SETLK, &range) == 0;
}

unsigned claim_best_core(const Topology& topology, const Descriptor& claims,
                         std::optional<unsigned> numa_node) {
  // From the top, since the kernel's own work gathers on the first cores.
  std::vector<unsigned> cores(topology.inherited_cores().rbegin(),
                              topology.inherited_cores().rend());
  std::ranges::stable_partition(
      cores, [&](unsigned core) { return topology.numa_node_of(core) == numa_node; });
  const auto free = std::ranges::find_if(cores, [&](unsigned core) { return claim(claims, core); });
  return free != cores.end() ? *free : cores.front();
}

std::vector<unsigned> without(std::vector<unsigned> cores, std::span<const unsigned> taken) {
  std::erase_if(cores, [&](unsigned core) { return std::ranges::count(taken, core) != 0; });
  return cores;
}

}  // namespace

Topology::Topology(const std::string& synthetic) {
  hwloc_topology_t topology = nullptr;
  hwloc_topology_init(&topology);
  topology_.reset(topology, hwloc_topology_destroy);
  if (!synthetic.empty()) hwloc_topology_set_synthetic(topology, synthetic.c_str());
  hwloc_topology_load(topology);

  const Bitmap bound = empty_bitmap();
  hwloc_get_cpubind(topology, bound.get(), HWLOC_CPUBIND_THREAD);
  hwloc_bitmap_and(bound.get(), bound.get(), hwloc_topology_get_allowed_cpuset(topology));
  inherited_ = members(bound.get());
}

std::vector<unsigned> Topology::usable_cores() const {
  return members(hwloc_topology_get_allowed_cpuset(topology_.get()));
}

unsigned Topology::numa_node_of(unsigned core) const {
  const hwloc_obj* unit = hwloc_get_pu_obj_by_os_index(topology_.get(), core);
  return static_cast<unsigned>(std::max(0, hwloc_bitmap_first(unit->nodeset)));
}

void Topology::bind_thread(std::span<const unsigned> cores) const {
  const Bitmap set = empty_bitmap();
  for (const unsigned core : cores) hwloc_bitmap_set(set.get(), core);
  hwloc_set_cpubind(topology_.get(), set.get(), HWLOC_CPUBIND_THREAD);
  hwloc_set_membind(topology_.get(), set.get(), HWLOC_MEMBIND_BIND, HWLOC_MEMBIND_THREAD);
}

Result<Placement> Placement::choose(const Topology& topology, std::span<const unsigned> wanted,
                                    std::optional<unsigned> numa_node) {
  const std::vector<unsigned> usable = topology.usable_cores();
  Placement placement{
      {wanted.begin(), wanted.end()}, {}, Descriptor(open("/dev/null", O_WRONLY | O_CLOEXEC))};
  if (const auto missing = without(placement.data_cores, usable); !missing.empty()) {
    return failure("core {} is not one that this process may use ({})", missing.front(),
                   fmt::join(usable, ","));
  }
  for (const unsigned core : wanted) claim(placement.claims, core);
  if (wanted.empty()) {
    placement.data_cores = {claim_best_core(topology, placement.claims, numa_node)};
  }

  placement.control_cores = without(topology.inherited_cores(), placement.data_cores);
  if (placement.control_cores.empty())
    placement.control_cores = without(usable, placement.data_cores);
  if (placement.control_cores.empty()) placement.control_cores = usable;
  return placement;
}

}  // namespace railyard::cpt
