#include "lnet/discovery/ping_buffer.hpp"

#include <boost/algorithm/hex.hpp>
#include <gtest/gtest.h>

#include <string>

namespace railyard::lnet {
namespace {

std::vector<std::byte> from_hex(const std::string& text) {
  const std::string raw = boost::algorithm::unhex(text);
  const Bytes bytes = std::as_bytes(std::span(raw));
  return {bytes.begin(), bytes.end()};
}

Nid nid(std::string_view text) {
  return Nid::parse(text).value();
}

// Recorded from Lustre 2.17.0.
std::vector<std::byte> stock_reply() {
  return from_hex(
      "676e69701e0000003930000003000000"
      "00000000000009000300000000000000"
      "02005a0a00000200dec0aa1500000000"
      "02015a0a01000200dec0aa1500000000");
}

PingBuffer stock_node() {
  return {.nids = {nid("10.90.0.2@tcp"), nid("10.90.1.2@tcp1")}, .sequence = 3};
}

PingBuffer ipv6_node() {
  return {.nids = {nid("2001:db8::2@tcp"), nid("10.0.0.2@tcp1"), nid("2001:db8:1::2@tcp2")}};
}

TEST(PingBuffer, ReadsAndWritesWhatStockLustreSends) {
  EXPECT_EQ(PingBuffer::decode(stock_reply()).value(), stock_node());
  EXPECT_EQ(stock_node().encode(), stock_reply());
}

TEST(PingBuffer, ReadsABigEndianNode) {
  const auto bytes = from_hex(
      "70696e670000001e0000303900000003"
      "00090000000000000000000300000000"
      "000200000a5a000215aac0de00000000"
      "000200010a5a010215aac0de00000000");
  EXPECT_EQ(PingBuffer::decode(bytes).value(), stock_node());
}

TEST(PingBuffer, PutsLargeNidsLastAndFlagsALargePrimary) {
  const auto bytes = from_hex(
      "676e69707e0000003930000002000000"
      "00000000000009000100000060000000"
      "0200000a01000200dec0aa1500000000"
      "dec0aa150c02000020010db8000000000000000000000002"
      "dec0aa150c02000220010db8000100000000000000000002");
  EXPECT_EQ(ipv6_node().encode(), bytes);
  EXPECT_EQ(PingBuffer::decode(bytes).value(), ipv6_node());
}

TEST(PingBuffer, CarriesItsFlags) {
  PingBuffer router = stock_node();
  router.is_multi_rail = router.discovers = false;
  router.routes = true;
  EXPECT_EQ(router.encode()[4], std::byte{0x02});
  EXPECT_EQ(PingBuffer::decode(router.encode()).value(), router);
}

TEST(PingBuffer, IgnoresUnknownFeaturesAndWhatFollows) {
  auto bytes = stock_reply();
  bytes[4] |= std::byte{0x80};
  bytes.resize(bytes.size() + 44, std::byte{0xff});
  EXPECT_EQ(PingBuffer::decode(bytes).value(), stock_node());
}

TEST(PingBuffer, SaysHowLargeATruncatedOneIs) {
  for (const auto& bytes : {stock_reply(), ipv6_node().encode()}) {
    for (std::size_t size = 0; size < bytes.size(); ++size) {
      const auto decoded = PingBuffer::decode(Bytes(bytes).first(size));
      ASSERT_FALSE(decoded);
      EXPECT_EQ(decoded.error().needs, size < 32 ? 0 : bytes.size());
    }
  }
}

TEST(PingBuffer, RefusesWhatIsMalformed) {
  const std::vector<std::pair<std::size_t, int>> faults = {
      {0, 0},      // the magic
      {4, 0x7c},   // no statuses
      {12, 0},     // no entries
      {15, 0xff},  // billions of them
      {22, 2},     // the first is not the loopback
      {28, 0x20},  // a size that ends before the small entries do
      {28, 0x5c},  // one that ends inside a large entry
      {30, 1},     // one above the limit
      {38, 0xff},  // a wildcard
      {52, 13},    // an address of 17 bytes
  };
  for (const auto& [offset, value] : faults) {
    auto bytes = ipv6_node().encode();
    bytes[offset] = static_cast<std::byte>(value);
    const auto decoded = PingBuffer::decode(bytes);
    ASSERT_FALSE(decoded) << offset;
    EXPECT_EQ(decoded.error().needs, 0) << offset;
  }
}

TEST(PingBuffer, HoldsAsManyNidsAsANodeMayHave) {
  PingBuffer largest{.nids = std::vector(max_nids_per_node, nid("2001:db8::2@tcp"))};
  EXPECT_EQ(largest.encode().size(), PingBuffer::max_size);
  EXPECT_EQ(PingBuffer::decode(largest.encode()).value(), largest);
  largest.nids.assign(max_nids_per_node + 1, nid("10.0.0.2@tcp"));
  EXPECT_FALSE(PingBuffer::decode(largest.encode()));
}

}  // namespace
}  // namespace railyard::lnet
