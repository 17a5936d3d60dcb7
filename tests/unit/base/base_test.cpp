#include <gtest/gtest.h>

#include <numeric>
#include <vector>

#include "base/bytes.hpp"
#include "base/error.hpp"
#include "base/ranges.hpp"
#include "base/region.hpp"
#include "base/serial.hpp"

namespace railyard {
namespace {

using namespace std::string_view_literals;

std::string respelt(std::string_view text) {
  const Result<Nid> nid = Nid::parse(text);
  return nid ? to_string(*nid) : "refused";
}

TEST(Nid, IsSpeltAsLnetctlSpellsIt) {
  for (const char* text : {"10.0.0.1@tcp", "10.0.0.1@tcp65535", "192.168.0.9@o2ib3", "0@lo",
                           "2001:db8::1@tcp1", "17@gni", "4294967295@kfi2"}) {
    EXPECT_EQ(respelt(text), text);
  }
  EXPECT_EQ(respelt("10.0.0.1"), "10.0.0.1@tcp");
  EXPECT_EQ(respelt("10.0.0.1@tcp0"), "10.0.0.1@tcp");
  EXPECT_EQ(respelt("2001:0DB8:0:0::1@tcp"), "2001:db8::1@tcp");
  EXPECT_EQ(fmt::format("{} {:>5}", Nid{}, Net{}), "<?>   tcp");
  EXPECT_EQ(to_string(Nid(Net{NetType{99}, 2}, 0xabc)), "abc@<99:2>");
}

TEST(Nid, RefusesWhatIsNotOne) {
  for (const auto text :
       {""sv, "@tcp"sv, "10.0.0.1@"sv, "10.0.0@tcp"sv, "10.0.0.256"sv, "10.0.0.1@tcp65536"sv,
        "10.0.0.1@tcp-1"sv, "10.0.0.1@udp"sv, " 10.0.0.1"sv, "10.0.0.1@tcp@tcp"sv, "10.0.0.1\0x"sv,
        "4294967296@gni"sv}) {
    EXPECT_EQ(respelt(text), "refused") << text;
  }
}

TEST(Nid, EqualsOnlyTheSameAddressOnTheSameNet) {
  const Nid nid = Nid::parse("10.0.0.1@tcp1").value();
  const Nid same(Net{NetType::tcp, 1}, 0x0a000001);
  EXPECT_TRUE(nid == same && std::hash<Nid>{}(nid) == std::hash<Nid>{}(same));
  EXPECT_EQ(nid.address32(), 0x0a000001U);
  for (const char* other : {"10.0.0.2@tcp1", "10.0.0.1@tcp2", "10.0.0.1@o2ib1", "a00:1::@tcp1"}) {
    EXPECT_TRUE(nid < Nid::parse(other).value() && nid != Nid::parse(other).value()) << other;
  }
}

TEST(Ranges, ExpandInTheOrderWritten) {
  EXPECT_EQ(expand_ranges("8, 2-4", 4).value(), (std::vector{8U, 2U, 3U, 4U}));
  EXPECT_EQ(expand_ranges("1-6/2", 4).value(), (std::vector{1U, 3U, 5U}));
  EXPECT_EQ(expand_ranges("4294967295", 4).value(), std::vector{4294967295U});
  for (const char* text : {"", "1,", "-1", "1-", "5-2", "1-4/0", "1/2", "1 2", "a", "0-4"}) {
    EXPECT_FALSE(expand_ranges(text, 4)) << text;
  }
}

TEST(Serial, OrderSurvivesTheWrap) {
  EXPECT_TRUE(comes_before(0xffffffff, 0));
  EXPECT_FALSE(comes_before(0, 0xffffffff) || comes_before(7, 7));
}

TEST(Bytes, FieldsHaveTheirByteOrder) {
  std::array<std::byte, 6> wire{};
  Writer<ByteOrder::big> writer(wire.data());
  writer.put<std::uint16_t>(0x0102);
  writer.put<std::uint32_t>(0x03040506);
  Reader<> reader(wire);
  EXPECT_EQ(reader.take<std::uint32_t>(), 0x04030201U);
  EXPECT_TRUE(reader.has(2) && !reader.has(3));
}

constexpr std::uint32_t region_size = 40;

/// The region's bytes are those of `storage` at `places`.
void expect_slice(const Region& slice, std::span<std::byte> storage,
                  std::span<const std::size_t> places) {
  std::vector<std::byte> data(places.size());
  std::vector<std::byte> expected(storage.size());
  for (std::size_t i = 0; i < places.size(); ++i) {
    expected[places[i]] = data[i] = static_cast<std::byte>(i + 1);
    const MutableBytes run = slice.run_at(i);
    ASSERT_TRUE(!run.empty() && i + run.size() <= places.size());
    ASSERT_TRUE(&run.front() == &storage[places[i]] &&
                &run.back() == &storage[places[i + run.size() - 1]]);
  }
  std::ranges::fill(storage, std::byte{0});
  slice.copy_from(data.data());
  ASSERT_TRUE(std::ranges::equal(storage, expected));

  std::vector<std::byte> copy(places.size());
  slice.copy_to(copy.data());
  ASSERT_TRUE(copy == data);
}

void expect_every_slice(const Region& region, std::span<std::byte> storage,
                        std::span<const std::size_t> places) {
  ASSERT_EQ(region.size(), region_size);
  for (std::uint32_t offset = 0; offset <= region_size; ++offset) {
    const Region rest = region.slice(offset, region_size - offset);
    for (std::uint32_t size = 0; size <= rest.size(); ++size) {
      ASSERT_NO_FATAL_FAILURE(
          expect_slice(rest.slice(0, size), storage, places.subspan(offset, size)))
          << size << " bytes at " << offset;
    }
  }
}

TEST(Region, CopiesEverySliceOfContiguousMemory) {
  std::array<std::byte, region_size> storage{};
  std::array<std::size_t, region_size> places{};
  std::iota(places.begin(), places.end(), 0);
  expect_every_slice(Region(Memory(storage)), storage, places);
}

TEST(Region, CopiesEverySliceOfScatteredMemory) {
  std::array<std::byte, 64> storage{};
  std::vector<iovec> segments;
  std::vector<std::size_t> places;
  for (const auto& [start, size] : {std::pair{0U, 0U}, {40, 20}, {30, 1}, {9, 0}, {2, 19}}) {
    segments.push_back({&storage[start], size});
    for (unsigned i = 0; i < size; ++i) places.push_back(start + i);
  }
  expect_every_slice(Region(Memory(segments)), storage, places);
}

}  // namespace
}  // namespace railyard
