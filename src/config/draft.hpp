// A configuration while its files are being read: not yet validated, and traceable to its lines.
#pragma once

#include <string>
#include <unordered_map>

#include "config/source.hpp"
#include "railyard/config.hpp"

namespace railyard::config {

struct Draft {
  Config config;

  /// Where each setting was written, under the name that a Violation has for it.
  std::unordered_map<std::string, Place> places;
};

}  // namespace railyard::config
