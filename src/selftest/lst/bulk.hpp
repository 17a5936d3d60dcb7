// The data that brw moves: its pattern, its checks, and the memory where it lands.
#pragma once

#include <array>
#include <bit>
#include <memory>
#include <vector>

#include "base/bytes.hpp"
#include "railyard/node.hpp"
#include "selftest/lst/messages.hpp"

namespace railyard::selftest::lst {

inline constexpr std::uint64_t pattern_word = 0xeeb0eeb1eeb2eeb3;

/// Whether lst can move this. A stock node crashes on a length that is not whole words.
bool is_valid_bulk(Direction direction, Check check, std::uint64_t length);

/// Makes sure that `data` passes `check` only if it is overwritten.
void poison(MutableBytes data, Check check);

/// A task poisons about this many bytes before it lets the loop turn.
inline constexpr std::size_t poison_per_turn = 2 << 20;

/// `order` is that of the node that sent the data, which is whole words.
bool is_intact(Bytes data, Check check, ByteOrder order);

/// What all transfers of one partition share.
struct BulkMemory {
  /// Each has room for the largest message.
  BulkMemory(Buffer for_source, Buffer for_unchecked);

  BulkMemory(Node& node, unsigned partition)
      : BulkMemory(node.allocate(max_message_size, partition),
                   node.allocate(max_message_size, partition)) {}

  Buffer source;     ///< The pattern in every word, which passes any check.
  Buffer unchecked;  ///< For data that nobody reads.
};

/// Memory for one transfer that will be checked.
class Sink {
 public:
  Sink() = default;

  /// Its pages are not touched until they are used.
  explicit Sink(std::size_t size) : bytes_(new std::byte[size]), size_(size) {}

  std::size_t size() const { return bytes_ ? size_ : 0; }
  MutableBytes first(std::size_t count) const { return {bytes_.get(), count}; }

 private:
  std::unique_ptr<std::byte[]> bytes_;
  std::size_t size_ = 0;
};

/// Keeps sinks for reuse, and never holds more than its limit, lent and spare together.
class SinkPool {
 public:
  explicit SinkPool(std::size_t limit) : limit_(limit) {}

  bool has_room_for(std::size_t length) const { return lent_ + std::bit_ceil(length) <= limit_; }

  /// Needs room, and a length of at most one message.
  Sink take(std::size_t length);
  void give_back(Sink sink);

  std::size_t lent() const { return lent_; }
  std::size_t spare() const { return spare_; }
  void free_spares();

 private:
  std::size_t limit_;
  std::size_t lent_ = 0;
  std::size_t spare_ = 0;
  std::array<std::vector<Sink>, std::bit_width(max_message_size)> spares_;  // by power of two
};

}  // namespace railyard::selftest::lst
