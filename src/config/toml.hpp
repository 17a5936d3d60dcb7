// Railyard's own file format. The reader checks keys and types, and leaves the rest to the rules.
#pragma once

#include "config/draft.hpp"
#include "config/host.hpp"

namespace railyard::config {

/// Adds what `source` says to `draft`, which points into it from then on.
Result<> read_toml(const Source& source, const Host& host, Draft& draft);

}  // namespace railyard::config
