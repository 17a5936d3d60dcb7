// What each message of a verified test must hold, and the check where it lands.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "base/bytes.hpp"
#include "selftest/protocol.hpp"

namespace railyard::selftest {

/// Names a message by its slot, and by how often that slot has been used. A slot is used again only
/// after its message has been checked, so within a slot messages cannot overtake each other.
class Sequence {
 public:
  explicit Sequence(std::uint64_t bits) : bits_(bits) {}
  Sequence(std::uint32_t slot, std::uint64_t lap) : bits_(lap * max_inflight + slot) {}

  std::uint64_t bits() const { return bits_; }
  std::uint32_t slot() const { return bits_ % max_inflight; }
  std::uint64_t lap() const { return bits_ / max_inflight; }  ///< From 1.

 private:
  std::uint64_t bits_;
};

/// Pseudo-random bytes that are the same on every node. Each payload is a different window on them,
/// so every byte depends on message and position, yet sending writes nothing.
class Pattern {
 public:
  static constexpr std::size_t windows = 65536;
  static constexpr std::size_t size = max_message_size + windows;

  /// Fills `memory`, which has `size` bytes and outlives the pattern.
  explicit Pattern(MutableBytes memory);

  /// It differs between the laps of a slot and, as the stride is odd, between the slots of a lap.
  static std::uint32_t window_of(Sequence sequence) {
    constexpr std::uint32_t slot_stride = 40503;
    return (sequence.slot() * slot_stride + sequence.lap()) % windows;
  }

  /// Without `verify`, every message has the same.
  Bytes payload(const Plan& plan, Sequence sequence) const {
    return bytes_.subspan(plan.verify ? window_of(sequence) : 0, plan.size);
  }

  MutableBytes bytes() const { return bytes_; }

 private:
  MutableBytes bytes_;
};

/// Checks the messages that land in one set of slots, with one word of memory for each slot.
/// Without `verify`, it looks at no payload.
class Verifier {
 public:
  /// `landing` has `plan.landing_size()` bytes.
  Verifier(const Plan& plan, Pattern pattern, Bytes landing);

  /// Counts a message that has landed, whatever a peer has put in its fields. True if it is a new
  /// message, intact or not, so that its slot is free again.
  bool check(Sequence sequence, std::uint32_t offset, std::uint32_t length, Time now,
             DeliveryMeter& meter);

 private:
  bool is_intact(Sequence sequence, std::uint32_t offset, std::uint32_t length) const;

  Plan plan_;
  Pattern pattern_;
  Bytes landing_;
  std::vector<std::uint64_t> last_laps_;
};

}  // namespace railyard::selftest
