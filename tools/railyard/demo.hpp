// `railyard demo`: two nodes on two rails, one of which is cut under verified load.
#pragma once

namespace railyard::tools {

/// Returns the exit code.
int run_demo(bool as_json);

}  // namespace railyard::tools
