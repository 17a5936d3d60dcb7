// One partition's share of a port. Queue q belongs to partition q modulo their number, and lane L
// is sent on queue L modulo theirs. A frame on the wrong side of either rule is handed off.
#pragma once

#include <memory>

#include "pmd/ethdev/dpdk/device.hpp"
#include "pmd/ethdev/dpdk/exchange.hpp"

namespace railyard::ethdev {

std::unique_ptr<Wire> make_port_wire(Device& device, Exchange& exchange, cpt::Partition& partition);

}  // namespace railyard::ethdev
