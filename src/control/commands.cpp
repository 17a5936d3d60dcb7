#include "control/commands.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <array>

#include "base/error.hpp"
#include "control/bench_command.hpp"
#include "control/ping_command.hpp"

namespace railyard::control {
namespace {

Result<Json> show_stats(const Request& request) {
  return Json{{"statistics", request.node.counters()}};
}

Result<Json> show_rails(const Request& request) {
  const Result<Nid> peer = request.nid("nid");
  if (!peer) return failure(peer);
  Json rails = Json::array();
  for (const RailReport& rail : request.node.rails(*peer)) {
    rails.push_back({{"local", to_string(rail.local)},
                     {"remote", to_string(rail.remote)},
                     {"state", to_string(rail.state)},
                     {"bytes_sent", rail.bytes_sent},
                     {"bytes_received", rail.bytes_received}});
  }
  return Json{{"rails", std::move(rails)}};
}

template <bool silent>
Result<Json> set_silence(const Request& request) {
  const Result<Nid> local = request.nid("nid");
  if (!local) return failure(local);
  if (const auto done = request.node.silence(*local, silent); !done) return failure(done);
  return Json{{"fault", {{"nid", to_string(*local)}, {"silent", silent}}}};
}

constexpr std::array commands = {
    Command{"bench", run_bench_command, /*is_long=*/true},
    Command{"discover", run_discover_command, /*is_long=*/true},
    Command{"fault restore", set_silence<false>},
    Command{"fault silence", set_silence<true>},
    Command{"ping", run_ping_command, /*is_long=*/true},
    Command{"rails", show_rails},
    Command{"set discovery", set_discovery},
    Command{"stats show", show_stats},
};

}  // namespace

Result<Nid> Request::nid(const char* argument) const {
  return Nid::parse(arguments.at(argument).get<std::string>());
}

Result<Duration> Request::timeout(Duration usual) const {
  using Seconds = std::chrono::duration<double>;
  if (!arguments.contains("timeout")) return usual;
  const Seconds given(arguments.at("timeout").get<double>());
  if (given <= Seconds::zero() || given > max_timeout) {
    return failure("the timeout must be above 0 and at most {} s", Seconds(max_timeout).count());
  }
  return std::chrono::ceil<Duration>(given);
}

Result<Json> Command::run(const Request& request) const {
  try {
    return handler(request);
  } catch (const Json::exception& error) {
    return failure("{}: wrong arguments: {}", name, error.what());
  } catch (const std::exception& error) {
    return failure("{}: {}", name, error.what());
  }
}

const Command* find_command(std::string_view name) {
  const auto* found = std::ranges::find(commands, name, &Command::name);
  return found != commands.end() ? found : nullptr;
}

}  // namespace railyard::control
