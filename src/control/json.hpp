// Requests and answers are JSON. Keys keep their order, since people read the answers too.
#pragma once

#include <nlohmann/json_fwd.hpp>

namespace railyard::control {

using Json = nlohmann::ordered_json;

}  // namespace railyard::control
