// The duplicate filter's two sets, against plain models.
#include <gtest/gtest.h>

#include <algorithm>
#include <random>
#include <set>

#include "bonding/id_window.hpp"
#include "bonding/range_set.hpp"

namespace railyard::bonding {
namespace {

TEST(IdWindow, AgreesWithASetAcrossTheWrap) {
  std::mt19937_64 random(1);
  std::uint64_t floor = (std::uint64_t{1} << 32) - 20'000;
  std::set<std::uint64_t> model;
  IdWindow window;
  window.raise_floor(static_cast<std::uint32_t>(floor));
  for (int step = 0; step < 50'000; ++step) {
    const std::uint64_t id = floor - 100 + random() % 500;
    const bool is_known = id < floor || model.contains(id);
    ASSERT_EQ(window.contains(static_cast<std::uint32_t>(id)), is_known) << "step " << step;
    if (!is_known) {
      model.insert(id);
      window.insert(static_cast<std::uint32_t>(id));
    }
    if (random() % 100 == 0) {
      const std::uint64_t told = floor - 200 + random() % 900;  // late frames tell of old floors
      floor = std::max(floor, told);
      window.raise_floor(static_cast<std::uint32_t>(told));
    }
  }
  EXPECT_GT(floor, std::uint64_t{1} << 32);
}

TEST(RangeSet, AgreesWithABitmap) {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    RangeSet ranges(std::pmr::get_default_resource());
    std::array<bool, 220> model{};
    for (int step = 0; step < 100; ++step) {
      const auto begin = static_cast<std::uint32_t>(random() % 200);
      const auto end = static_cast<std::uint32_t>(begin + 1 + random() % 12);
      ASSERT_EQ(ranges.contains(begin, end), std::count(&model[begin], &model[end], false) == 0);
      ranges.insert(begin, end);
      std::fill(&model[begin], &model[end], true);
    }
  }
}

}  // namespace
}  // namespace railyard::bonding
