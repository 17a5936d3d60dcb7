// railctl: turns a command line into one request to a running node, and prints the answer.
#include <CLI/CLI.hpp>
#include <nlohmann/json.hpp>

#include <cmath>

#include "common/output.hpp"
#include "control/client.hpp"

namespace railyard::tools {
namespace {

// What the command line asks for. The node checks the values.
struct Call {
  std::string command;
  Json arguments = Json::object();

  // Adds a command whose name, on the socket, is the words that lead to it.
  CLI::App& add_command(CLI::App& parent, const std::string& word, const std::string& help) {
    std::string name = parent.get_parent() != nullptr ? parent.get_name() + " " + word : word;
    return *parent.add_subcommand(word, help)->callback([this, name] { command = name; });
  }

  // Adds an option that becomes the argument of the same name.
  template <class T>
  CLI::Option* add_option(CLI::App& to, const std::string& name, const std::string& help) {
    const std::string key = name.substr(name.find_first_not_of('-'));
    return to.add_option_function<T>(
        name,
        [this, name, key](const T& value) {
          if constexpr (std::is_floating_point_v<T>) {
            if (!std::isfinite(value)) throw CLI::ValidationError(name, "not a finite number");
          }
          arguments[key] = value;
        },
        help);
  }

  std::chrono::duration<double> expected_time() const {
    using Seconds = std::chrono::duration<double>;
    if (arguments.contains("nids")) {
      const Seconds each(
          arguments.value("timeout", Seconds(control::default_ping_timeout).count()));
      return each * arguments.at("nids").size();
    }
    return Seconds(arguments.value("seconds", 0.0) + arguments.value("timeout", 0.0));
  }
};

CLI::App& add_group(CLI::App& app, const std::string& word, const std::string& help) {
  return *app.add_subcommand(word, help)->require_subcommand(1);
}

void add_bench(CLI::App& app, Call& call) {
  CLI::App& bench = call.add_command(app, "bench", "Drive traffic to a peer, and measure it");
  call.add_option<std::string>(bench, "--to", "A peer with selftest = true, or lnet_selftest")
      ->type_name("NID")
      ->required();
  call.add_option<std::string>(bench, "--test", "What to send (default: put)")
      ->check(CLI::IsMember({"put", "get", "latency"}));
  call.add_option<std::uint64_t>(bench, "--size", "Of a message, such as 0, 4K or 1M (default: 8)")
      ->transform(CLI::AsSizeValue(/*kb_is_1000=*/false).description(""))
      ->type_name("BYTES");
  call.add_option<double>(bench, "--seconds", "How long to send for (default: 5)");
  call.add_option<unsigned>(bench, "--inflight", "Messages under way on each partition");
  call.add_option<double>(bench, "--timeout", "Seconds until a message fails (default: 10)");
  CLI::Option* verify = bench.add_flag_callback(
      "--verify", [&call] { call.arguments["verify"] = true; },
      "Check every byte, and that each message arrives once");
  call.add_option<std::string>(bench, "--plant", "Spoil one message, to see --verify report it")
      ->check(CLI::IsMember({"lost", "duplicate", "corrupt"}))
      ->needs(verify);
}

void add_stats(CLI::App& app, Call& call) {
  CLI::App& stats = add_group(app, "stats", "The node's counters");
  call.add_command(stats, "show", "Show traffic, and drops by reason, since the start");
}

void add_rails(CLI::App& app, Call& call) {
  CLI::App& rails = call.add_command(app, "rails", "Show the rails to a peer");
  call.add_option<std::string>(rails, "nid", "Any NID of the peer")->type_name("NID")->required();
}

void add_discovery(CLI::App& app, Call& call) {
  for (CLI::App* query : {&call.add_command(app, "ping", "Ask nodes for their NIDs"),
                          &call.add_command(app, "discover", "Learn peers afresh")}) {
    call.add_option<std::vector<std::string>>(*query, "nids", "Whom to ask")
        ->type_name("NID")
        ->required();
    call.add_option<double>(*query, "--timeout", "Seconds to wait for each (default: 10)");
  }
  CLI::App& set = add_group(app, "set", "Change a setting until the node stops");
  CLI::App& discovery = call.add_command(set, "discovery", "Learn peers' NIDs, or do not");
  call.add_option<int>(discovery, "value", "0 or 1")->required();
}

void add_fault(CLI::App& app, Call& call) {
  CLI::App& fault = add_group(app, "fault", "Failure drills");
  for (CLI::App* drill :
       {&call.add_command(fault, "silence", "Discard an interface's frames, as a cut cable would"),
        &call.add_command(fault, "restore", "End the silence")}) {
    call.add_option<std::string>(*drill, "--nid", "One of this node's NIDs")
        ->type_name("NID")
        ->required();
  }
}

int railctl(int argc, char** argv) {
  CLI::App app("Inspects and controls a running Railyard node.", "railctl");
  app.require_subcommand(1)->fallthrough();
  app.footer("--socket and --json may come before or after a command.");
  std::string socket;
  bool as_json = false;
  app.add_option("--socket", socket, "The node's control socket")->type_name("PATH");
  app.add_flag("--json", as_json, "Print JSON, not YAML");
  app.set_version_flag("--version", RAILYARD_VERSION);

  Call call;
  for (const auto add : {add_bench, add_stats, add_rails, add_discovery, add_fault}) add(app, call);
  CLI11_PARSE(app, argc, argv);

  const Result<Json> result =
      control::Client(socket).call(call.command, call.arguments, call.expected_time());
  if (!result) return refuse(result.error());
  print(*result, as_json);
  if (result->contains("manage")) {
    return refuse({result->at("manage").front().at(call.command).at("descr")});
  }
  if (result->contains("passed") && result->at("passed") != true) {
    return refuse({call.command + " failed: not every message arrived once and intact"});
  }
  return EXIT_SUCCESS;
}

}  // namespace
}  // namespace railyard::tools

int main(int argc, char** argv) {
  return railyard::tools::railctl(argc, argv);
}
