// How the tools talk to a running node.
#pragma once

#include <chrono>
#include <filesystem>
#include <string_view>

#include "control/json.hpp"
#include "railyard/status.hpp"

namespace railyard::control {

/// For each NID of `ping` and `discover`.
inline constexpr std::chrono::seconds default_ping_timeout{10};

class Client {
 public:
  /// An empty path means the default one.
  explicit Client(std::filesystem::path socket) : socket_(std::move(socket)) {}

  /// Runs one command and returns its result. `work` is how long the command is meant to take.
  Result<Json> call(std::string_view command, const Json& arguments,
                    std::chrono::duration<double> work = {}) const;

 private:
  std::filesystem::path socket_;
};

}  // namespace railyard::control
