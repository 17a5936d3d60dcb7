// Views of the caller's memory, in one piece or scattered. They own nothing.
#pragma once

#include <sys/uio.h>

#include <cstddef>
#include <ranges>
#include <span>
#include <type_traits>

namespace railyard {

/// A span, string, array or vector of plain values that outlives the expression naming it.
template <class R>
concept PlainRange = std::ranges::contiguous_range<R> && std::ranges::borrowed_range<R> &&
                     std::is_trivially_copyable_v<std::ranges::range_value_t<R>> &&
                     !std::is_same_v<std::ranges::range_value_t<R>, iovec>;

/// Memory that Railyard only reads.
class ConstMemory {
 public:
  constexpr ConstMemory() = default;

  template <PlainRange R>
  ConstMemory(R&& range)  // NOLINT(bugprone-forwarding-reference-overload): ranges only
      : base_(std::ranges::data(range)), size_(std::span(range).size_bytes()) {}

  /// Scatter-gather. The array of segments must live as long as the bytes that it names.
  explicit ConstMemory(std::span<const iovec> segments)
      : base_(segments.data()), segment_count_(segments.size()) {
    for (const iovec& segment : segments) size_ += segment.iov_len;
  }

  std::size_t size() const { return size_; }
  bool is_scattered() const { return segment_count_ != 0; }

  /// The first byte of memory that is not scattered.
  const std::byte* data() const { return static_cast<const std::byte*>(base_); }

  /// Empty unless the memory is scattered.
  std::span<const iovec> segments() const {
    return {static_cast<const iovec*>(base_), segment_count_};
  }

 private:
  const void* base_ = nullptr;
  std::size_t size_ = 0;
  std::size_t segment_count_ = 0;
};

/// Memory that Railyard may write.
class Memory : public ConstMemory {
 public:
  constexpr Memory() = default;

  template <PlainRange R>
    requires std::ranges::output_range<R, std::ranges::range_value_t<R>>
  Memory(R&& range)  // NOLINT(bugprone-forwarding-reference-overload): ranges only
      : ConstMemory(std::span(range)) {}

  explicit Memory(std::span<const iovec> segments) : ConstMemory(segments) {}
};

}  // namespace railyard
