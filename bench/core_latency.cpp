// Prints the nanoseconds that a cache line takes from one core to another. A hypervisor moves
// virtual cores about, and every shared-memory figure moves with this one.
#include <sched.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

namespace {

constexpr unsigned rounds = 51;
constexpr unsigned trips_per_round = 2000;

alignas(128) std::atomic<unsigned> ball{0};

void pin_to(int core) {
  cpu_set_t cores;
  CPU_ZERO(&cores);
  CPU_SET(core, &cores);
  if (sched_setaffinity(0, sizeof cores, &cores) == 0) return;
  std::perror("core_latency: cannot use that core");
  std::_Exit(EXIT_FAILURE);
}

/// Waits for the ball to show `count`, and hits it back.
void hit(unsigned count) {
  while (ball.load(std::memory_order_acquire) != count) continue;
  ball.store(count + 1, std::memory_order_release);
}

}  // namespace

int main(int argc, char** argv) {
  if (argc != 3 || std::stoi(argv[1]) == std::stoi(argv[2])) {
    std::fputs("usage: core_latency CORE OTHER_CORE\n", stderr);
    return EXIT_FAILURE;
  }
  const std::jthread partner([&] {
    pin_to(std::stoi(argv[2]));
    for (unsigned trip = 0; trip < rounds * trips_per_round; ++trip) hit(2 * trip + 1);
  });
  pin_to(std::stoi(argv[1]));

  std::array<std::chrono::duration<double, std::nano>, rounds> times{};
  for (unsigned trip = 0; auto& time : times) {
    const auto start = std::chrono::steady_clock::now();
    for (unsigned i = 0; i < trips_per_round; ++i) hit(2 * trip++);
    time = std::chrono::steady_clock::now() - start;
  }
  std::ranges::sort(times);
  std::printf("%.1f\n", times[rounds / 2].count() / (2 * trips_per_round));
}
