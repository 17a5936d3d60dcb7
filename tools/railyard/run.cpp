#include "run.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <cstring>

#include "base/log.hpp"
#include "common/output.hpp"
#include "railyard/node.hpp"
#include "stop_signals.hpp"

namespace railyard::tools {

int run_node(const std::vector<std::filesystem::path>& files) {
  const StopSignals signals;
  const Result<Config> config = Config::load(files);
  if (!config) return refuse(config.error());
  const Result<std::unique_ptr<Node>> node = Node::start(*config);
  if (!node) return refuse(node.error());

  const unsigned partitions = (*node)->partitions();
  log::info("ready: {} on {} CPU partition{}", fmt::join((*node)->nids(), ", "), partitions,
            partitions == 1 ? "" : "s");
  log::info("stopping on SIG{}", sigabbrev_np(signals.wait()));
  return EXIT_SUCCESS;
}

}  // namespace railyard::tools
