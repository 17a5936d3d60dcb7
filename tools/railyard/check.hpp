// `railyard check`: what some files mean, without starting a node.
#pragma once

#include <filesystem>
#include <string>
#include <vector>

namespace railyard::tools {

/// `interfaces` describe the host, as "eth0=10.2.0.5/16"; without any, it is this one. Returns the
/// exit code.
int check_files(const std::vector<std::filesystem::path>& files,
                const std::vector<std::string>& interfaces, bool as_json);

}  // namespace railyard::tools
