// What the control socket can be asked. To add a command, write a handler and add a row to the
// table in commands.cpp.
#pragma once

#include <stop_token>
#include <string_view>

#include "control/json.hpp"
#include "railyard/node.hpp"

namespace railyard::control {

struct Request {
  Node& node;
  const Json& arguments;  ///< An object. A handler lets the JSON library throw if one is wrong.
  std::stop_token stop;   ///< The client has gone, or the node is stopping.

  Result<Nid> nid(const char* argument) const;
  Result<Duration> timeout(Duration usual) const;
};

struct Command {
  std::string_view name;
  Result<Json> (*handler)(const Request&);
  bool is_long = false;  ///< It runs on a thread of its own, and must heed `stop`.

  /// Calls the handler, and turns what it throws into an error.
  Result<Json> run(const Request& request) const;
};

/// Null if there is no such command.
const Command* find_command(std::string_view name);

}  // namespace railyard::control
