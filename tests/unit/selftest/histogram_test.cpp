#include "selftest/histogram.hpp"

#include <gtest/gtest.h>

namespace railyard::selftest {
namespace {

TEST(Histogram, IsZeroWhenEmpty) {
  EXPECT_EQ(Histogram().percentile(0.5), Duration(0));
}

TEST(Histogram, RanksSmallValuesExactly) {
  Histogram histogram;
  for (int value = 1; value <= 200; ++value) histogram.record(Duration(value));
  EXPECT_EQ(histogram.percentile(0), Duration(1));
  EXPECT_EQ(histogram.percentile(0.5), Duration(100));
  EXPECT_EQ(histogram.percentile(0.99), Duration(198));
  EXPECT_EQ(histogram.percentile(1), Duration(200));
}

TEST(Histogram, KeepsAnyValueToHalfAPercent) {
  for (std::int64_t value = 255; value < Duration::max().count() / 2; value += value / 3) {
    Histogram histogram;
    histogram.record(Duration(value));
    EXPECT_LE(std::abs(histogram.percentile(0.5).count() - value), value / 200) << value;
  }
}

TEST(Histogram, TakesTheExtremes) {
  Histogram histogram;
  histogram.record(Duration(-5));
  histogram.record(Duration::max());
  EXPECT_EQ(histogram.percentile(0.5), Duration(0));
  EXPECT_GT(histogram.percentile(1), Duration::max() / 100 * 99);
}

TEST(Histogram, MergesByWeight) {
  Histogram many;
  for (int i = 0; i < 995; ++i) many.record(Duration(10));
  Histogram few;
  for (int i = 0; i < 5; ++i) few.record(Duration(90));
  many.merge(few);
  EXPECT_EQ(many.percentile(0.99), Duration(10));
  EXPECT_EQ(many.percentile(0.999), Duration(90));
}

}  // namespace
}  // namespace railyard::selftest
