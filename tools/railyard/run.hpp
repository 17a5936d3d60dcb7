// `railyard run`: one node, in the foreground.
#pragma once

#include <filesystem>
#include <vector>

namespace railyard::tools {

/// Returns the exit code, once a signal has stopped the node.
int run_node(const std::vector<std::filesystem::path>& files);

}  // namespace railyard::tools
