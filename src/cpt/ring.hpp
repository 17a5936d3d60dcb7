// A bounded queue from one thread to one other. Each side shows its position once per batch, and
// looks at the other's only when it has run out, so few cache lines cross cores.
#pragma once

#include <algorithm>
#include <atomic>
#include <bit>
#include <cstddef>
#include <span>
#include <vector>

namespace railyard::cpt {

inline constexpr std::size_t cache_line = 64;

template <class T>
class Ring {
 public:
  explicit Ring(std::size_t capacity) : slots_(std::bit_ceil(capacity)), mask_(slots_.size() - 1) {}

  // The producer's side.

  bool is_full() {
    if (written_ - seen_released_ <= mask_) return false;
    seen_released_ = released_.load(std::memory_order_acquire);
    return written_ - seen_released_ > mask_;
  }

  /// False if the ring is full. The consumer sees nothing until publish().
  bool push(const T& value) {
    if (is_full()) return false;
    slots_[written_++ & mask_] = value;
    return true;
  }

  /// True if there was something new.
  bool publish() {
    if (written_ == last_published_) return false;
    published_.store(last_published_ = written_, std::memory_order_release);
    return true;
  }

  // The consumer's side.

  /// The oldest values, as far as they are contiguous. They stay until release().
  std::span<const T> peek() {
    if (read_ == seen_published_) seen_published_ = published_.load(std::memory_order_acquire);
    const std::size_t first = read_ & mask_;
    return {&slots_[first], std::min(seen_published_ - read_, mask_ + 1 - first)};
  }

  void release(std::size_t count) {
    if (count != 0) released_.store(read_ += count, std::memory_order_release);
  }

 private:
  std::vector<T> slots_;
  std::size_t mask_;

  alignas(cache_line) std::size_t written_ = 0;
  std::size_t last_published_ = 0;
  std::size_t seen_released_ = 0;
  alignas(cache_line) std::atomic<std::size_t> published_ = 0;

  alignas(cache_line) std::size_t read_ = 0;
  std::size_t seen_published_ = 0;
  alignas(cache_line) std::atomic<std::size_t> released_ = 0;
};

}  // namespace railyard::cpt
