// From files to a valid Config, on any host. Config::load and Config::parse do it for this one.
#pragma once

#include <filesystem>
#include <span>
#include <string_view>

#include "config/host.hpp"
#include "railyard/config.hpp"

namespace railyard::config {

Result<Config> load(std::span<const std::filesystem::path> files, const Host& host);
Result<Config> parse(std::string_view toml, const Host& host);

}  // namespace railyard::config
