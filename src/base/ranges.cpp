#include "base/ranges.hpp"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "base/error.hpp"
#include "base/number.hpp"

namespace railyard {
namespace {

struct Range {
  unsigned first;
  unsigned last;
  unsigned stride;
};

std::optional<unsigned> number_among_spaces(std::string_view text) {
  while (text.starts_with(' ')) text.remove_prefix(1);
  while (text.ends_with(' ')) text.remove_suffix(1);
  return parse_number<unsigned>(text);
}

std::optional<Range> parse_range(std::string_view text) {
  const std::size_t dash = text.find('-');
  const auto first = number_among_spaces(text.substr(0, dash));
  if (!first) return std::nullopt;
  if (dash == std::string_view::npos) return Range{*first, *first, 1};

  text.remove_prefix(dash + 1);
  const std::size_t slash = text.find('/');
  const auto last = number_among_spaces(text.substr(0, slash));
  const auto stride =
      slash == std::string_view::npos ? 1U : number_among_spaces(text.substr(slash + 1));
  if (!last || !stride || *last < *first || *stride == 0) return std::nullopt;
  return Range{*first, *last, *stride};
}

}  // namespace

Result<std::vector<unsigned>> expand_ranges(std::string_view text, std::size_t limit) {
  std::vector<unsigned> numbers;
  for (std::size_t start = 0; start <= text.size();) {
    const std::size_t end = std::min(text.find(',', start), text.size());
    const auto range = parse_range(text.substr(start, end - start));
    if (!range) {
      return failure(R"("{}" is not a list of numbers and rising ranges, like "2-5,8" or "0-14/2")",
                     text);
    }
    for (std::uint64_t number = range->first; number <= range->last; number += range->stride) {
      if (numbers.size() == limit) return failure("\"{}\" has more than {} numbers", text, limit);
      numbers.push_back(static_cast<unsigned>(number));
    }
    start = end + 1;
  }
  return numbers;
}

}  // namespace railyard
