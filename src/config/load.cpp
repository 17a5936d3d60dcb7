#include "config/load.hpp"

#include <vector>

#include "base/error.hpp"
#include "config/toml.hpp"
#include "config/validate.hpp"

namespace railyard {
namespace config {
namespace {

/// Where the setting was written or, if it was left out, the entry that holds it.
Place place_of(std::string setting, const Draft& draft) {
  while (!draft.places.contains(setting)) setting.resize(setting.find_last_of(".["));
  return draft.places.at(setting);
}

Error locate(const Violation& violation, const Draft& draft) {
  const Place place = place_of(violation.setting, draft);
  if (violation.first_use.empty()) return place.error(violation.cause);
  const Place first = place_of(violation.first_use, draft);
  return place.error(fmt::format("{}, first at {}", violation.cause, first.name()));
}

Result<Config> combine(std::span<const Source> sources, const Host& host) {
  Draft draft;
  for (const Source& source : sources) {
    if (const Result<> read = read_toml(source, host, draft); !read) return failure(read);
  }
  if (draft.places.empty()) {
    return failure("{}:1: nothing is configured; start with a [[net]]", sources.front().name());
  }
  if (const auto violation = first_violation(draft.config)) {
    return tl::unexpected(locate(*violation, draft));
  }
  for (const auto& [setting, place] : draft.places) {
    if (!setting.starts_with("peer")) draft.config.origins[setting] = place.name();
  }
  return std::move(draft.config);
}

}  // namespace

Result<Config> load(std::span<const std::filesystem::path> files, const Host& host) {
  if (files.empty()) return failure("no configuration file was given");
  std::vector<Source> sources;
  for (const std::filesystem::path& file : files) {
    Result<Source> source = Source::read(file);
    if (!source) return failure(source);
    sources.push_back(*std::move(source));
  }
  return combine(sources, host);
}

Result<Config> parse(std::string_view toml, const Host& host) {
  const Result<Source> source = Source::from_text("<text>", std::string(toml));
  if (!source) return failure(source);
  return combine({&*source, 1}, host);
}

}  // namespace config

Result<Config> Config::load(std::span<const std::filesystem::path> files) {
  const Result<config::Host> host = config::this_host();
  return host ? config::load(files, *host) : failure(host);
}

Result<Config> Config::parse(std::string_view toml) {
  const Result<config::Host> host = config::this_host();
  return host ? config::parse(toml, *host) : failure(host);
}

}  // namespace railyard
