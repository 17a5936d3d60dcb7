#pragma once

#include <cstddef>
#include <vector>

#include "sim/host.hpp"

namespace railyard::sim {

using Frame = std::vector<std::byte>;

/// The frame arrives at a jack that has an ethdev interface.
void inject(Jack& jack, const Frame& frame);

}  // namespace railyard::sim
