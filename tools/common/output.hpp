// What the programs print: results on standard output, refusals on standard error.
#pragma once

#include <string>

#include "control/json.hpp"
#include "railyard/status.hpp"

namespace railyard::tools {

using control::Json;

/// Laid out as lnetctl does it. A string stays a string, whatever it looks like.
std::string to_yaml(const Json& value);

void print(const Json& value, bool as_json);

/// Prints the error, and returns the exit code for it.
int refuse(const Error& error);

}  // namespace railyard::tools
