// lnet_selftest, so that a stock `lst` console can use this node as a client or as a server.
#pragma once

#include "railyard/node.hpp"

namespace railyard::selftest::lst {

/// Serves until the node stops.
Result<> serve(Node& node);

}  // namespace railyard::selftest::lst
