#include "railyard/node.hpp"
#include "railyard/status.hpp"

namespace railyard {

std::string_view to_string(Status status) {
  constexpr std::array names = {"ok",          "invalid",         "no_route",
                                "unreachable", "outcome_unknown", "timed_out",
                                "no_match",    "cancelled"};
  static_assert(names.size() == static_cast<std::size_t>(Status::cancelled) + 1);
  return names.at(static_cast<std::size_t>(status));
}

std::string_view to_string(RailState state) {
  constexpr std::array names = {"down", "suspect", "up"};
  return names.at(static_cast<std::size_t>(state));
}

}  // namespace railyard
