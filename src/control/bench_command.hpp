// The `bench` command: the self-test's options and results as JSON.
#pragma once

#include "control/commands.hpp"

namespace railyard::control {

Result<Json> run_bench_command(const Request& request);

}  // namespace railyard::control
