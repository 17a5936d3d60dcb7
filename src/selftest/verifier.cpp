#include "selftest/verifier.hpp"

#include <cstring>
#include <random>

namespace railyard::selftest {

Pattern::Pattern(MutableBytes memory) : bytes_(memory) {
  std::mt19937_64 random;  // The standard fixes what it yields from the default seed.
  for (std::size_t at = 0; at < size; at += sizeof(std::uint64_t)) {
    store<std::uint64_t>(&memory[at], random());
  }
}

Verifier::Verifier(const Plan& plan, Pattern pattern, Bytes landing)
    : plan_(plan), pattern_(pattern), landing_(landing), last_laps_(plan.inflight) {}

bool Verifier::check(Sequence sequence, std::uint32_t offset, std::uint32_t length, Time now,
                     DeliveryMeter& meter) {
  if (sequence.slot() >= plan_.inflight || sequence.lap() == 0) {
    ++meter.corrupt;
    return false;
  }
  std::uint64_t& last_lap = last_laps_[sequence.slot()];
  if (sequence.lap() <= last_lap) {
    ++meter.duplicates;
    return false;
  }
  last_lap = sequence.lap();
  meter.deliver(1, now);
  if (!is_intact(sequence, offset, length)) ++meter.corrupt;
  return true;
}

bool Verifier::is_intact(Sequence sequence, std::uint32_t offset, std::uint32_t length) const {
  if (offset != plan_.offset_of(sequence.slot()) || length != plan_.size) return false;
  if (!plan_.verify || length == 0) return true;
  return std::memcmp(&landing_[offset], pattern_.payload(plan_, sequence).data(), length) == 0;
}

}  // namespace railyard::selftest
