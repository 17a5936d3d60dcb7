// A queue that keeps its memory, so that it stops allocating once it has reached its working size.
#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

namespace railyard::cpt {

template <class T>
class Fifo {
 public:
  bool empty() const { return size_ == 0; }
  std::size_t size() const { return size_; }

  T& operator[](std::size_t index) { return slots_[(first_ + index) & mask_]; }
  const T& operator[](std::size_t index) const { return slots_[(first_ + index) & mask_]; }
  T& front() { return (*this)[0]; }
  T& back() { return (*this)[size_ - 1]; }

  void push_back(T value) {
    if (size_ == mask_ + 1) grow();
    (*this)[size_++] = std::move(value);
  }

  T take_front() {
    T value = std::move(front());
    ++first_;
    --size_;
    return value;
  }

  void clear() { size_ = 0; }

 private:
  void grow() {
    std::vector<T> larger(std::max<std::size_t>(4, 2 * size_));
    for (std::size_t i = 0; i < size_; ++i) larger[i] = std::move((*this)[i]);
    slots_.swap(larger);
    first_ = 0;
    mask_ = slots_.size() - 1;
  }

  std::vector<T> slots_;
  std::size_t mask_ = ~std::size_t{0};
  std::size_t first_ = 0;
  std::size_t size_ = 0;
};

}  // namespace railyard::cpt
