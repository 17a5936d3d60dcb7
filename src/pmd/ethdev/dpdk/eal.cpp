#include "pmd/ethdev/dpdk/eal.hpp"

#include <fmt/format.h>
#include <rte_eal.h>
#include <rte_errno.h>
#include <rte_lcore.h>
#include <rte_log.h>
#include <sched.h>

#include <cstdio>
#include <filesystem>
#include <fstream>
#include <utility>
#include <vector>

#include "base/log.hpp"

namespace railyard::ethdev {
namespace {

constexpr std::size_t enough_hugepages_kib = 512 << 10;
constexpr const char* plain_memory_mib = "1024";  // pages that no pool touches cost nothing

thread_local std::string* first_message = nullptr;

ssize_t on_message(void* /*cookie*/, const char* text, std::size_t size) {
  EalMessages::add({text, size});
  return static_cast<ssize_t>(size);
}

std::size_t free_hugepages_kib() {
  std::size_t total = 0;
  std::error_code none;
  for (const auto& pool : std::filesystem::directory_iterator("/sys/kernel/mm/hugepages", none)) {
    const std::string name = pool.path().filename();  // hugepages-2048kB
    std::size_t pages = 0;
    std::ifstream(pool.path() / "free_hugepages") >> pages;
    total += pages * std::stoul(name.substr(name.find('-') + 1));
  }
  return total;
}

std::vector<unsigned> cores_of_this_thread() {
  cpu_set_t set;
  sched_getaffinity(0, sizeof set, &set);
  std::vector<unsigned> cores;
  for (unsigned core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &set)) cores.push_back(core);
  }
  return cores;
}

std::vector<std::string> eal_options() {
  std::vector<std::string> options{
      "railyard", "--no-telemetry", "--log-level=error",
      fmt::format("--lcores=0@({})", fmt::join(cores_of_this_thread(), ",")),
      // Allowing a device that cannot exist keeps EAL off the others; --no-pci would bar hot-plug.
      "--allow=ffff:ff:1f.7"};
  if (free_hugepages_kib() >= enough_hugepages_kib) {
    options.emplace_back("--in-memory");
  } else {
    options.insert(options.end(),
                   {"--no-huge", "--no-shconf", "--iova-mode=va", "-m", plain_memory_mib});
  }
  return options;
}

Result<> initialise() {
  rte_openlog_stream(fopencookie(nullptr, "w", {.write = on_message}));
  std::vector<std::string> options = eal_options();
  std::vector<char*> words;
  words.reserve(options.size() + 1);
  for (std::string& option : options) words.push_back(option.data());
  words.push_back(nullptr);

  const EalMessages messages;
  if (rte_eal_init(static_cast<int>(options.size()), words.data()) >= 0) return {};
  return failure("DPDK did not start ({}); check the limits on memory and hugepages",
                 EalMessages::cause(rte_errno));
}

}  // namespace

Result<> start_eal() {
  static const Result<> started = initialise();
  return started;
}

void register_with_eal() {
  // EAL has room for 127 threads. One that it refuses still works, without the caches.
  struct Registration {
    Registration() { rte_thread_register(); }
    ~Registration() { rte_thread_unregister(); }
  };
  thread_local const Registration registration;
}

EalMessages::EalMessages() : outer_(std::exchange(first_message, &first_)) {}

EalMessages::~EalMessages() {
  first_message = outer_;
}

void EalMessages::add(std::string_view line) {
  line = line.substr(0, line.find_last_not_of(".\n") + 1);
  if (first_message == nullptr) {
    log::warn("DPDK: {}", line);
  } else if (first_message->empty()) {
    *first_message = line;
  }
}

std::string EalMessages::cause(int error) {
  if (first_message != nullptr && !first_message->empty()) return *first_message;
  return rte_strerror(std::abs(error));
}

void EalMessages::clear() {
  if (first_message != nullptr) first_message->clear();
}

}  // namespace railyard::ethdev
