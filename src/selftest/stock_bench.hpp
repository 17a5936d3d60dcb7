// The bench against a stock node's lnet_selftest: put is brw write, get is brw read, and latency is
// ping.
#pragma once

#include <stop_token>
#include <vector>

#include "selftest/client.hpp"

namespace railyard::selftest {

/// Whether `peer` is stock LNet with lnet_selftest, and not Railyard. An error if it is silent.
Result<bool> is_stock(Node& node, const Nid& peer, const std::stop_token& stop);

/// Holds an lst session on the peer while the test runs, and returns what each partition saw.
Result<std::vector<Outcome>> run_stock_clients(Node& node, const BenchOptions& options,
                                               const Plan& plan, const std::stop_token& stop);

}  // namespace railyard::selftest
