#include "config/spelling.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <numeric>
#include <utility>
#include <vector>

namespace railyard::config {
namespace {

struct Lookalike {
  std::array<std::string_view, 3> forms;
  std::string_view name;
  std::string_view fix;
};

constexpr std::array lookalikes = {
    Lookalike{{"\u201c", "\u201d", "\u201e"}, "a curly quote", "type a plain \""},
    Lookalike{{"\u2018", "\u2019", "\u201a"}, "a curly quote", "type a plain '"},
    Lookalike{{"\u2013", "\u2014", "\u2212"}, "a typographic dash", "type a plain -"},
    Lookalike{{"\u00a0", "\u202f", "\u2007"}, "a no-break space", "type a plain space"},
    Lookalike{{"\u200b", "\u2060", "\ufeff"}, "an invisible character", "type the line again"},
};

std::size_t edit_distance(std::string_view from, std::string_view to) {
  std::vector<std::size_t> row(to.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char letter : from) {
    std::size_t diagonal = row[0]++;
    for (std::size_t i = 0; i < to.size(); ++i) {
      const bool same = std::tolower(letter) == std::tolower(static_cast<unsigned char>(to[i]));
      const std::size_t best = std::min({diagonal + (same ? 0 : 1), row[i] + 1, row[i + 1] + 1});
      diagonal = std::exchange(row[i + 1], best);
    }
  }
  return row.back();
}

}  // namespace

std::string_view nearest(std::string_view word, std::span<const std::string_view> choices) {
  return std::ranges::min(choices, {},
                          [&](std::string_view choice) { return edit_distance(word, choice); });
}

std::string find_lookalike(std::string_view text) {
  for (const auto& [forms, name, fix] : lookalikes) {
    for (const std::string_view form : forms) {
      if (text.find(form) != std::string_view::npos) return fmt::format("{}: {}", name, fix);
    }
  }
  return {};
}

}  // namespace railyard::config
