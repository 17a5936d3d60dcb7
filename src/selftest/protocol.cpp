#include "selftest/protocol.hpp"

#include "base/bytes.hpp"
#include "base/error.hpp"

namespace railyard::selftest {
namespace {

constexpr std::uint64_t protocol_version = 1;

/// Some of the 64 bits of a Hello.
struct Field {
  unsigned shift;
  unsigned width;

  std::uint64_t holding(auto value) const { return static_cast<std::uint64_t>(value) << shift; }
  std::uint32_t of(std::uint64_t bits) const { return (bits >> shift) & ((1U << width) - 1); }
};

constexpr Field size_field{0, 24};
constexpr Field inflight_field{24, 20};
constexpr Field test_field{44, 4};
constexpr Field stage_field{48, 4};
constexpr Field verify_field{52, 1};
constexpr Field version_field{56, 8};

}  // namespace

Result<> Plan::check() const {
  if (size > max_message_size) {
    return failure("size is {} bytes, but a message holds at most {}", size, max_message_size);
  }
  if (inflight == 0 || inflight > max_inflight) {
    return failure("inflight is {}, but must be from 1 to {}", inflight, max_inflight);
  }
  const std::size_t limit = verify ? max_verified_window : max_window;
  if (size * inflight > limit) {
    return failure("inflight x size is limited to {} MiB{}, so inflight to {} at this size",
                   limit >> 20, verify ? " with verify" : "", limit / size);
  }
  return {};
}

std::uint64_t Hello::encode() const {
  return version_field.holding(protocol_version) | stage_field.holding(stage) |
         test_field.holding(plan.test) | verify_field.holding(plan.verify) |
         size_field.holding(plan.size) | inflight_field.holding(plan.inflight);
}

Result<Hello> Hello::decode(std::uint64_t bits) {
  const Hello hello{.stage = static_cast<Stage>(stage_field.of(bits)),
                    .plan = {.test = static_cast<BenchTest>(test_field.of(bits)),
                             .verify = verify_field.of(bits) != 0,
                             .size = size_field.of(bits),
                             .inflight = inflight_field.of(bits)}};
  // Encoding it again checks the version, and that no unknown bit is set.
  if (hello.encode() != bits || hello.stage > Stage::leaving ||
      hello.plan.test > BenchTest::latency) {
    return failure("not a hello of this version");
  }
  return hello.plan.check().map([&] { return hello; });
}

Report::Encoded Report::encode() const {
  Encoded bytes{};
  Writer out(bytes.data());
  out.put<std::uint64_t>(key);
  out.put<std::uint64_t>(deliveries.delivered);
  out.put<std::uint64_t>(deliveries.duplicates);
  out.put<std::uint64_t>(deliveries.corrupt);
  out.put<std::int64_t>(deliveries.longest_gap.count());
  return bytes;
}

Report Report::decode(const Encoded& bytes) {
  Reader in(bytes);
  return {.key = in.take<std::uint64_t>(),
          .deliveries = {.delivered = in.take<std::uint64_t>(),
                         .duplicates = in.take<std::uint64_t>(),
                         .corrupt = in.take<std::uint64_t>(),
                         .longest_gap = Duration(in.take<std::int64_t>())}};
}

}  // namespace railyard::selftest
