#include "selftest/protocol.hpp"

#include <gtest/gtest.h>

namespace railyard::selftest {
namespace {

TEST(Hello, CarriesTheLargestPlans) {
  for (const Plan plan : {Plan{BenchTest::get, false, max_message_size, 1024},
                          Plan{BenchTest::latency, true, 0, max_inflight}}) {
    const auto hello = Hello::decode(Hello{Hello::Stage::leaving, plan}.encode());
    ASSERT_TRUE(hello);
    EXPECT_EQ(hello->stage, Hello::Stage::leaving);
    EXPECT_EQ(hello->plan.test, plan.test);
    EXPECT_EQ(hello->plan.verify, plan.verify);
    EXPECT_EQ(hello->plan.size, plan.size);
    EXPECT_EQ(hello->plan.inflight, plan.inflight);
  }
}

TEST(Hello, RefusesAPlanPastALimit) {
  for (const Plan plan :
       {Plan{.size = max_message_size + 1}, Plan{.inflight = 0}, Plan{.inflight = max_inflight + 1},
        Plan{.size = max_message_size, .inflight = 1025},
        Plan{.verify = true, .size = max_message_size, .inflight = 257},
        Plan{.test = static_cast<BenchTest>(3)}}) {
    EXPECT_FALSE(Hello::decode(Hello{.plan = plan}.encode()));
  }
}

TEST(Hello, RefusesAnotherVersion) {
  EXPECT_FALSE(Hello::decode(0));
  EXPECT_FALSE(Hello::decode(Hello{}.encode() ^ std::uint64_t{1} << 63));
}

TEST(Report, CarriesEveryCount) {
  const Report report = Report::decode(Report{1, {2, 3, 4, Duration(5)}}.encode());
  EXPECT_EQ(report.key, 1);
  EXPECT_EQ(report.deliveries.delivered, 2);
  EXPECT_EQ(report.deliveries.duplicates, 3);
  EXPECT_EQ(report.deliveries.corrupt, 4);
  EXPECT_EQ(report.deliveries.longest_gap, Duration(5));
}

}  // namespace
}  // namespace railyard::selftest
