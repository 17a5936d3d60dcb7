#include "selftest/verifier.hpp"

#include <gtest/gtest.h>

#include <algorithm>

namespace railyard::selftest {
namespace {

class VerifierTest : public testing::Test {
 protected:
  MutableBytes slot(std::uint32_t index) {
    return std::span(landing).subspan(plan.offset_of(index), plan.size);
  }

  void write(Sequence sequence) {
    std::ranges::copy(pattern.payload(plan, sequence), slot(sequence.slot()).begin());
  }

  bool check(Sequence sequence, Time now = {}) {
    return verifier.check(sequence, plan.offset_of(sequence.slot()), plan.size, now, meter);
  }

  bool land(Sequence sequence, Time now = {}) {
    write(sequence);
    return check(sequence, now);
  }

  const Plan plan{.verify = true, .size = 101, .inflight = 4};
  std::vector<std::byte> source = std::vector<std::byte>(Pattern::size);
  std::vector<std::byte> landing = std::vector<std::byte>(plan.landing_size());
  Pattern pattern{source};
  Verifier verifier{plan, pattern, landing};
  DeliveryMeter meter;
};

TEST_F(VerifierTest, AcceptsMessagesThatOvertakeEachOther) {
  for (const Sequence sequence : {Sequence(3, 1), {0, 1}, {3, 2}, {3, 3}, {1, 1}}) {
    EXPECT_TRUE(land(sequence));
  }
  EXPECT_EQ(meter.delivered, 5);
  EXPECT_EQ(meter.duplicates + meter.corrupt, 0);
}

TEST_F(VerifierTest, FindsADuplicateHoweverOld) {
  for (std::uint64_t lap = 1; lap <= 100'000; ++lap) land({2, lap});
  EXPECT_FALSE(land({2, 100'000}));
  EXPECT_FALSE(land({2, 1}));
  EXPECT_EQ(meter.delivered, 100'000);
  EXPECT_EQ(meter.duplicates, 2);
  EXPECT_EQ(meter.corrupt, 0);
}

TEST_F(VerifierTest, DoesNotCountALostMessage) {
  land({0, 1});
  EXPECT_TRUE(land({0, 3}));
  EXPECT_EQ(meter.delivered, 2);
}

TEST_F(VerifierTest, FindsAWrongBitInAnyByte) {
  for (std::size_t at = 0; at < plan.size; ++at) {
    write({1, at + 1});
    slot(1)[at] ^= std::byte{0x10};
    EXPECT_TRUE(check({1, at + 1}));
    EXPECT_EQ(meter.corrupt, at + 1);
  }
}

TEST_F(VerifierTest, FindsThePayloadOfAnotherMessage) {
  land({0, 1});
  check({0, 2});  // Nothing was written since the last lap.
  std::ranges::copy(pattern.payload(plan, {2, 1}), slot(1).begin());
  check({1, 1});
  EXPECT_EQ(meter.corrupt, 2);
}

TEST_F(VerifierTest, CountsImpossibleFieldsAsCorrupt) {
  EXPECT_FALSE(verifier.check({plan.inflight, 1}, 0, plan.size, {}, meter));
  EXPECT_FALSE(verifier.check({0, 0}, 0, plan.size, {}, meter));
  write({0, 1});
  EXPECT_TRUE(verifier.check({0, 1}, 0, plan.size - 1, {}, meter));
  EXPECT_TRUE(verifier.check({1, 1}, 0xffffffff, plan.size, {}, meter));
  EXPECT_EQ(meter.corrupt, 4);
}

TEST_F(VerifierTest, FindsDuplicatesAmongEmptyMessages) {
  Verifier empty({.verify = true, .size = 0, .inflight = 1}, pattern, {});
  EXPECT_TRUE(empty.check({0, 1}, 0, 0, {}, meter));
  EXPECT_FALSE(empty.check({0, 1}, 0, 0, {}, meter));
  EXPECT_EQ(meter.duplicates, 1);
  EXPECT_EQ(meter.corrupt, 0);
}

TEST_F(VerifierTest, MeasuresGapsBetweenDeliveriesOnly) {
  land({0, 1}, Time(Duration(1000)));
  land({0, 1}, Time(Duration(1020)));  // A duplicate does not end a gap.
  land({0, 2}, Time(Duration(1050)));
  land({0, 3}, Time(Duration(1060)));
  EXPECT_EQ(meter.longest_gap, Duration(50));
}

}  // namespace
}  // namespace railyard::selftest
