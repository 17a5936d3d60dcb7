// Where the control socket is when nobody says.
#pragma once

#include <filesystem>

#include "railyard/status.hpp"

namespace railyard::control {

/// "node.sock" in the calling user's folder. Further nodes get "node-2.sock" and so on.
std::filesystem::path default_socket_path(unsigned node_number = 1);

/// Refuses that folder if it exists and another user could put a socket there.
Result<> check_default_folder();

}  // namespace railyard::control
