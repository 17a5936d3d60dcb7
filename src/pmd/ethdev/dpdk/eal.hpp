// DPDK's environment: started once per process, and never stopped.
#pragma once

#include <string>
#include <string_view>

#include "railyard/status.hpp"

namespace railyard::ethdev {

/// Starts EAL unless it is running. Its threads get the cores of the calling thread.
Result<> start_eal();

/// Gives the calling thread mbuf caches for as long as it lives.
void register_with_eal();

/// Keeps what DPDK says on this thread, which would otherwise go to the log.
class EalMessages {
 public:
  EalMessages();
  EalMessages(const EalMessages&) = delete;
  ~EalMessages();

  /// Takes a message from DPDK, or from a library beneath it.
  static void add(std::string_view line);

  /// The first message is the cause, and the rest its echoes. Without any, the text of `error`.
  static std::string cause(int error);

  /// Forgets a failure that has been worked around.
  static void clear();

 private:
  std::string first_;
  std::string* outer_;
};

}  // namespace railyard::ethdev
