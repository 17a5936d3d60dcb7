// The `ping`, `discover` and `set discovery` commands, with lnetctl's keys.
#pragma once

#include "control/commands.hpp"

namespace railyard::control {

Result<Json> run_ping_command(const Request& request);
Result<Json> run_discover_command(const Request& request);
Result<Json> set_discovery(const Request& request);

}  // namespace railyard::control
