#include "control/bench_command.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/error.hpp"
#include "selftest/bench.hpp"

namespace railyard::control {
namespace {

// `names` are those of the enumerators, in their order.
template <class Enum>
Enum to_enum(const std::string& name, std::initializer_list<std::string_view> names) {
  const auto* found = std::ranges::find(names, name);
  if (found == names.end()) throw std::invalid_argument(fmt::format("unknown choice '{}'", name));
  return static_cast<Enum>(found - names.begin());
}

// The JSON library would wrap a number that does not fit.
unsigned to_count(const Json& number) {
  if (!number.is_number_unsigned() || number > std::numeric_limits<unsigned>::max()) {
    throw std::invalid_argument("size and inflight must be whole numbers below 2^32");
  }
  return number.get<unsigned>();
}

Result<selftest::BenchOptions> read_options(const Request& request) {
  const Result<Nid> to = request.nid("to");
  if (!to) return failure(to);

  const Json& given = request.arguments;
  selftest::BenchOptions options{.to = *to};
  options.test =
      to_enum<selftest::BenchTest>(given.value("test", "put"), {"put", "get", "latency"});
  options.plant = to_enum<selftest::Plant>(given.value("plant", "none"),
                                           {"none", "lost", "duplicate", "corrupt"});
  options.seconds = given.value("seconds", options.seconds);
  options.verify = given.value("verify", options.verify);
  if (given.contains("size")) options.size = to_count(given.at("size"));
  if (given.contains("inflight")) options.inflight = to_count(given.at("inflight"));
  const Result<Duration> timeout = request.timeout(options.timeout);
  if (!timeout) return failure(timeout);
  options.timeout = *timeout;
  return options;
}

double rounded(double value) {
  return std::round(value * 1000) / 1000;
}

Json to_json(const selftest::BenchResult& result) {
  Json rails = Json::array();
  for (const selftest::BenchRail& rail : result.rails) {
    rails.push_back({{"local", to_string(rail.local)},
                     {"remote", to_string(rail.remote)},
                     {"bytes", rail.bytes}});
  }
  return {{"messages_per_second", rounded(result.messages_per_second)},
          {"bytes_per_second", rounded(result.bytes_per_second)},
          {"latency_us",
           {{"p50", rounded(result.latency_us.p50)},
            {"p99", rounded(result.latency_us.p99)},
            {"p999", rounded(result.latency_us.p999)}}},
          {"longest_gap_ms", rounded(result.longest_gap_ms)},
          {"sent", result.sent},
          {"delivered", result.delivered},
          {"lost", result.lost},
          {"duplicates", result.duplicates},
          {"corrupt", result.corrupt},
          {"failed", result.failed},
          {"failures", result.failures},
          {"rails", std::move(rails)},
          {"peer_lost", result.peer_lost},
          {"passed", result.passed()}};
}

}  // namespace

Result<Json> run_bench_command(const Request& request) {
  const auto options = read_options(request);
  if (!options) return failure(options);
  const auto result = selftest::run_bench(request.node, *options, request.stop);
  if (!result) return failure(result);
  return to_json(*result);
}

}  // namespace railyard::control
