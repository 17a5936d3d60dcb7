#include "selftest/lst/bulk.hpp"

#include <gtest/gtest.h>

namespace railyard::selftest::lst {
namespace {

TEST(LstBulk, AFullCheckSeesEveryWordAndASimpleOneTheEndsOfPages) {
  std::vector<std::uint64_t> words(512 + 100, boost::endian::native_to_little(pattern_word));
  const Bytes data = std::as_bytes(std::span(words));
  EXPECT_TRUE(is_intact(data, Check::full, ByteOrder::little));
  for (std::size_t i = 0; i < words.size(); ++i) {
    words[i] ^= 1;
    const bool is_sampled = i == 0 || i == 511 || i == 512 || i == 611;
    EXPECT_FALSE(is_intact(data, Check::full, ByteOrder::little)) << i;
    EXPECT_EQ(is_intact(data, Check::simple, ByteOrder::little), !is_sampled) << i;
    EXPECT_TRUE(is_intact(data, Check::none, ByteOrder::little)) << i;
    words[i] ^= 1;
  }
}

TEST(LstBulk, ThePatternIsInTheSendersOrderUntilPoisoned) {
  for (const Check check : {Check::simple, Check::full}) {
    std::vector<std::uint64_t> words(1, boost::endian::native_to_big(pattern_word));
    const MutableBytes data = std::as_writable_bytes(std::span(words));
    EXPECT_TRUE(is_intact(data, check, ByteOrder::big));
    EXPECT_FALSE(is_intact(data, check, ByteOrder::little));
    poison(data, check);
    EXPECT_FALSE(is_intact(data, check, ByteOrder::big));
  }
}

TEST(LstSinkPool, ReusesSinksAndStaysWithinItsLimit) {
  SinkPool pool(8192);
  Sink first = pool.take(4000);
  const std::byte* memory = first.first(1).data();
  EXPECT_TRUE(pool.has_room_for(4096));
  EXPECT_FALSE(pool.has_room_for(4104));
  pool.give_back(std::move(first));
  Sink again = pool.take(4096);
  EXPECT_EQ(again.first(1).data(), memory);
  pool.give_back(std::move(again));

  const Sink large = pool.take(8192);
  EXPECT_EQ(pool.lent() + pool.spare(), 8192);
}

}  // namespace
}  // namespace railyard::selftest::lst
