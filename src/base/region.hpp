// A range of the user's memory, which may be scattered, with the copies in and out of it.
#pragma once

#include <algorithm>
#include <cstdint>

#include "base/bytes.hpp"
#include "railyard/memory.hpp"

namespace railyard {

class Region {
 public:
  Region() = default;

  /// Only a region made from a Memory may be written.
  explicit Region(const ConstMemory& memory)
      : base_(memory.data()),
        size_(static_cast<std::uint32_t>(memory.size())),
        scattered_(memory.is_scattered()) {}

  std::uint32_t size() const { return size_; }

  /// The caller keeps the slice within this region.
  Region slice(std::uint32_t offset, std::uint32_t size) const {
    Region part = *this;
    part.start_ += offset;
    part.size_ = size;
    return part;
  }

  /// The contiguous bytes from `offset` on, which is below size().
  MutableBytes run_at(std::uint32_t offset) const {
    const std::size_t left = size_ - offset;
    std::size_t position = std::size_t{start_} + offset;
    if (!scattered_) return {contiguous() + position, left};
    const iovec* segment = static_cast<const iovec*>(base_);
    for (; position >= segment->iov_len; ++segment) position -= segment->iov_len;
    return {static_cast<std::byte*>(segment->iov_base) + position,
            std::min(left, segment->iov_len - position)};
  }

  /// Calls `visit` with each contiguous run, in order.
  void for_each_run(auto&& visit) const {
    if (!scattered_) {
      if (size_ != 0) visit(MutableBytes(contiguous() + start_, size_));
      return;
    }
    std::size_t skip = start_;
    std::size_t left = size_;
    for (const iovec* segment = static_cast<const iovec*>(base_); left != 0; ++segment) {
      if (skip >= segment->iov_len) {
        skip -= segment->iov_len;
        continue;
      }
      const std::size_t size = std::min(left, segment->iov_len - skip);
      visit(MutableBytes(static_cast<std::byte*>(segment->iov_base) + skip, size));
      left -= size;
      skip = 0;
    }
  }

  /// Both copy size() bytes.
  void copy_to(std::byte* to) const {
    for_each_run([&](MutableBytes run) {
      copy_bytes(to, run.data(), run.size());
      to += run.size();
    });
  }

  void copy_from(const std::byte* from) const {
    for_each_run([&](MutableBytes run) {
      copy_bytes(run.data(), from, run.size());
      from += run.size();
    });
  }

 private:
  std::byte* contiguous() const { return static_cast<std::byte*>(const_cast<void*>(base_)); }

  const void* base_ = nullptr;
  std::uint32_t start_ = 0;
  std::uint32_t size_ = 0;
  bool scattered_ = false;
};

}  // namespace railyard
