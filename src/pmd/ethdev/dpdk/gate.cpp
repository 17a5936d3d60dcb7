#include "pmd/ethdev/dpdk/gate.hpp"

#include <linux/membarrier.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "base/error.hpp"

namespace railyard::ethdev {

Result<> Gate::prepare_process() {
  if (syscall(SYS_membarrier, MEMBARRIER_CMD_REGISTER_PRIVATE_EXPEDITED, 0, 0) == 0) return {};
  return failure("membarrier(2) failed ({}); allow that system call", errno_text());
}

void Gate::close() {
  if (!is_open_.exchange(false)) return;
  syscall(SYS_membarrier, MEMBARRIER_CMD_PRIVATE_EXPEDITED, 0, 0);
  for (const Door& door : doors_) {
    while (door.inside.load(std::memory_order_acquire)) {
      std::this_thread::sleep_for(std::chrono::microseconds(50));
    }
  }
}

}  // namespace railyard::ethdev
