#include "demo_pair.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <fstream>
#include <sstream>

#include "base/descriptor.hpp"
#include "base/error.hpp"

namespace railyard::tools {
namespace {

namespace fs = std::filesystem;

constexpr std::array sides = {DemoPair::receiver, DemoPair::sender};

const char* name(DemoPair::Side side) {
  return side == DemoPair::sender ? "sender" : "receiver";
}

std::string address(DemoPair::Side side, unsigned rail) {
  return fmt::format("10.0.{}.{}", rail, side + 1);
}

[[noreturn]] void become_node(pid_t parent, const fs::path& program, const fs::path& config,
                              const Descriptor& log) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // In a group of its own, so that Ctrl-C reaches only the demo, which then stops its nodes.
  if (getppid() == parent && setpgid(0, 0) == 0 && chdir(config.parent_path().c_str()) == 0 &&
      dup2(log.get(), STDOUT_FILENO) >= 0 && dup2(log.get(), STDERR_FILENO) >= 0) {
    execl(program.c_str(), "railyard", "run", config.c_str(), nullptr);
  }
  std::perror(program.c_str());
  _exit(EXIT_FAILURE);
}

}  // namespace

std::string DemoPair::nid(Side side, unsigned rail) {
  return address(side, rail) + "@tcp";
}

Result<std::unique_ptr<DemoPair>> DemoPair::start() {
  std::error_code error;
  const fs::path temporary = fs::temp_directory_path(error);
  if (error) return failure("no temporary folder: {}", error.message());
  std::string folder = fs::absolute(temporary) / "railyard-demo-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) {
    return failure("cannot make a folder in {}: {}", temporary.native(), errno_text());
  }

  auto pair = std::make_unique<DemoPair>(folder);
  for (const Side side : sides) {
    if (const auto launched = pair->launch(side); !launched) return failure(launched);
  }
  return pair;
}

DemoPair::~DemoPair() {
  stop();
  std::error_code ignored;
  fs::remove_all(folder_, ignored);
}

Result<> DemoPair::check_running() {
  for (const Side side : sides) {
    if (processes_[side] != 0 && waitpid(processes_[side], nullptr, WNOHANG) == 0) continue;
    processes_[side] = 0;
    std::ostringstream log;
    log << std::ifstream(file(side, ".log")).rdbuf();
    return failure("the {} has ended. Its log:\n{}", name(side), log.str());
  }
  return {};
}

void DemoPair::stop() {
  for (const pid_t process : processes_) {
    if (process != 0) kill(process, SIGTERM);
  }
  for (pid_t& process : processes_) {
    if (process != 0) waitpid(std::exchange(process, 0), nullptr, 0);
  }
}

fs::path DemoPair::file(Side side, const char* extension) const {
  return folder_ / (std::string(name(side)) + extension);
}

// The sockets are files in the folder, which is the nodes' working directory.
std::string DemoPair::config(Side side) const {
  std::string interfaces;
  std::string peer_nids;
  for (unsigned rail = 0; rail < rail_count; ++rail) {
    interfaces += fmt::format(
        "  {{ device = 'net_memif{0},role={1},socket=rail{0}.sock', address = '{2}/24' }},\n", rail,
        side == receiver ? "server" : "client", address(side, rail));
    peer_nids += fmt::format("'{}', ", nid(side == sender ? receiver : sender, rail));
  }
  return fmt::format(
      "[node]\ncontrol = '{}'\nselftest = true\n\n"
      "[[net]]\nname = 'tcp'\ndriver = 'dpdk'\ninterfaces = [\n{}]\n\n"
      "[[peer]]\nnids = [{}]\n",
      file(side, ".sock").filename().native(), interfaces, peer_nids);
}

Result<> DemoPair::launch(Side side) {
  const fs::path config_file = file(side, ".toml");
  const Descriptor log(open(file(side, ".log").c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0600));
  if (!log || !(std::ofstream(config_file) << config(side) << std::flush)) {
    return failure("cannot write to {}: {}", folder_.native(), errno_text());
  }

  const fs::path program = fs::read_symlink("/proc/self/exe");
  const pid_t parent = getpid();
  const pid_t child = fork();
  if (child < 0) return failure("cannot start the {}: {}", name(side), errno_text());
  if (child == 0) become_node(parent, program, config_file, log);
  processes_[side] = child;
  return {};
}

}  // namespace railyard::tools
