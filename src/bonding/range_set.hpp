// Which bytes of a body have arrived. Pieces are cut anew when they change rails, so they can
// overlap.
#pragma once

#include <algorithm>
#include <cstdint>
#include <memory_resource>
#include <vector>

namespace railyard::bonding {

class RangeSet {
 public:
  explicit RangeSet(std::pmr::memory_resource* memory) : ranges_(memory) {}

  std::size_t range_count() const { return ranges_.size(); }

  bool contains(std::uint32_t begin, std::uint32_t end) const {
    const auto range = std::ranges::lower_bound(ranges_, end, {}, &Range::end);
    return range != ranges_.end() && range->begin <= begin;
  }

  void insert(std::uint32_t begin, std::uint32_t end) {
    const auto first = std::ranges::lower_bound(ranges_, begin, {}, &Range::end);
    const auto last = std::ranges::upper_bound(ranges_, end, {}, &Range::begin);
    if (first == last) {
      ranges_.insert(first, {begin, end});
      return;
    }
    *first = {std::min(begin, first->begin), std::max(end, std::prev(last)->end)};
    ranges_.erase(std::next(first), last);
  }

 private:
  struct Range {
    std::uint32_t begin;
    std::uint32_t end;
  };

  std::pmr::vector<Range> ranges_;  // in order, and not touching
};

}  // namespace railyard::bonding
