// railyard: the command line. Each command has a file of its own.
#include <CLI/CLI.hpp>

#include "check.hpp"
#include "demo.hpp"
#include "run.hpp"

int main(int argc, char** argv) {
  using namespace railyard::tools;

  CLI::App app("Lustre's LNet as a poll-mode data plane.", "railyard");
  app.require_subcommand(1);
  app.set_version_flag("--version", RAILYARD_VERSION);
  std::vector<std::string> files;
  std::vector<std::string> interfaces;
  bool as_json = false;
  int exit_code = 0;

  app.add_subcommand("run", "Run a node until SIGTERM or SIGINT")
      ->callback([&] {
        exit_code = run_node({files.begin(), files.end()});
      })
      ->add_option("FILE", files, "The files that together describe the node")
      ->required();

  CLI::App* check = app.add_subcommand("check", "Validate files, and show what they mean");
  check->add_option("FILE", files, "The files that together describe the node")->required();
  check->add_option("--interface", interfaces, "Describe another host, one address at a time")
      ->type_name("NAME=ADDR/LEN")
      ->allow_extra_args(false);
  check->add_flag("--json", as_json, "Print JSON");
  check->callback([&] {
    exit_code = check_files({files.begin(), files.end()}, interfaces, as_json);
  });

  app.add_subcommand("demo", "Cut a rail between two bonded nodes on this machine, under load")
      ->callback([&] { exit_code = run_demo(as_json); })
      ->add_flag("--json", as_json, "Print only the result, as JSON");

  CLI11_PARSE(app, argc, argv);
  return exit_code;
}
