// Stands between DPDK's memif driver and its peer on the control socket; frames do not pass here.
//
// The driver cannot be left alone with a peer that may die. It unmaps the rings under a running
// burst, and its interrupt thread aborts the process if a client goes away before the greeting.
// Behind the relay, it hears of a disconnection only once the gate is closed.
#pragma once

#include <cstddef>

#include "base/descriptor.hpp"
#include "pmd/ethdev/dpdk/gate.hpp"

namespace railyard::ethdev {

struct MemifRelay {
  /// Passes the handshake along, and keeps the gate open while the peer stays. On return the driver
  /// has let go of the connection. It is an error if either end refused the other.
  Result<> run();

  const Descriptor& peer;
  const Descriptor& driver;
  const Descriptor& stop;  ///< Readable when the port is closing.
  Gate& gate;
  std::size_t max_frame;
};

}  // namespace railyard::ethdev
