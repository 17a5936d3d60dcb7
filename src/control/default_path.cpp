#include "control/default_path.hpp"

#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>

#include "base/error.hpp"

namespace railyard::control {
namespace {

std::filesystem::path default_folder() {
  if (geteuid() == 0) return "/run/railyard";
  const char* runtime = secure_getenv("XDG_RUNTIME_DIR");
  if (runtime != nullptr && runtime[0] == '/') return std::filesystem::path(runtime) / "railyard";
  return fmt::format("/tmp/railyard-{}", geteuid());
}

}  // namespace

std::filesystem::path default_socket_path(unsigned node_number) {
  return default_folder() /
         (node_number == 1 ? "node.sock" : fmt::format("node-{}.sock", node_number));
}

Result<> check_default_folder() {
  const std::filesystem::path folder = default_folder();
  struct stat found {};
  if (lstat(folder.c_str(), &found) != 0) return {};
  if (!S_ISDIR(found.st_mode) || found.st_uid != geteuid() ||
      (found.st_mode & (S_IWGRP | S_IWOTH)) != 0) {
    return failure("{} is for control sockets, so it must be a folder that only you can write to",
                   folder.native());
  }
  return {};
}

}  // namespace railyard::control
