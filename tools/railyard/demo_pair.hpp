// The demo's two nodes: child processes, joined by memif rails, with their files in a temporary
// folder. They end with this object, or with this process.
#pragma once

#include <sys/types.h>

#include <array>
#include <filesystem>
#include <memory>
#include <string>

#include "control/client.hpp"

namespace railyard::tools {

class DemoPair {
 public:
  enum Side { sender, receiver };
  static constexpr unsigned rail_count = 2;

  static std::string nid(Side side, unsigned rail);

  /// Returns once the processes exist. Call it from the main thread, before there is any other.
  static Result<std::unique_ptr<DemoPair>> start();

  explicit DemoPair(std::filesystem::path folder) : folder_(std::move(folder)) {}
  DemoPair(const DemoPair&) = delete;
  DemoPair& operator=(const DemoPair&) = delete;
  ~DemoPair();

  control::Client client(Side side) const { return control::Client(file(side, ".sock")); }

  /// An error, with the node's log, if either has ended.
  Result<> check_running();

  /// Ends both, and so any call to them that is under way.
  void stop();

 private:
  std::filesystem::path file(Side side, const char* extension) const;
  std::string config(Side side) const;
  Result<> launch(Side side);

  std::filesystem::path folder_;
  std::array<pid_t, 2> processes_{};  ///< Zero when not running.
};

}  // namespace railyard::tools
