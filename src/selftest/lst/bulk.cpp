#include "selftest/lst/bulk.hpp"

#include <algorithm>
#include <utility>

namespace railyard::selftest::lst {
namespace {

constexpr std::size_t word_size = sizeof pattern_word;

/// A simple check looks at the first and the last word of each page.
void for_each_sample(std::size_t length, const auto& visit) {
  for (std::size_t page = 0; page < length; page += page_size) {
    visit(page);
    visit(std::min<std::size_t>(page + page_size, length) - word_size);
  }
}

}  // namespace

bool is_valid_bulk(Direction direction, Check check, std::uint64_t length) {
  return (direction == Direction::read || direction == Direction::write) && check >= Check::none &&
         check <= Check::full && length != 0 && length <= max_message_size &&
         length % word_size == 0;
}

void poison(MutableBytes data, Check check) {
  if (check == Check::full) std::memset(data.data(), 0xbe, data.size());
  if (check != Check::simple) return;
  for_each_sample(data.size(), [&](std::size_t at) { store<std::uint64_t>(&data[at], 0); });
}

bool is_intact(Bytes data, Check check, ByteOrder order) {
  if (check == Check::none) return true;
  const std::uint64_t expected =
      order == ByteOrder::little ? pattern_word : boost::endian::endian_reverse(pattern_word);
  const auto is_right = [&](std::size_t at) { return load<std::uint64_t>(&data[at]) == expected; };
  if (check == Check::full) {
    // Every word equals the one before it.
    return is_right(0) &&
           std::memcmp(data.data(), data.data() + word_size, data.size() - word_size) == 0;
  }
  bool intact = true;
  for_each_sample(data.size(), [&](std::size_t at) { intact &= is_right(at); });
  return intact;
}

BulkMemory::BulkMemory(Buffer for_source, Buffer for_unchecked)
    : source(std::move(for_source)), unchecked(std::move(for_unchecked)) {
  for (std::byte* word = source.begin(); word != source.end(); word += word_size) {
    store<std::uint64_t>(word, pattern_word);
  }
}

Sink SinkPool::take(std::size_t length) {
  const std::size_t size = std::bit_ceil(length);
  lent_ += size;
  std::vector<Sink>& spares = spares_[std::countr_zero(size)];
  if (spares.empty()) {
    if (lent_ + spare_ > limit_) free_spares();
    return Sink(size);
  }
  Sink sink = std::move(spares.back());
  spares.pop_back();
  spare_ -= size;
  return sink;
}

void SinkPool::give_back(Sink sink) {
  const std::size_t size = sink.size();
  lent_ -= size;
  spare_ += size;
  spares_[std::countr_zero(size)].push_back(std::move(sink));
}

void SinkPool::free_spares() {
  for (std::vector<Sink>& spares : spares_) spares.clear();
  spare_ = 0;
}

}  // namespace railyard::selftest::lst
