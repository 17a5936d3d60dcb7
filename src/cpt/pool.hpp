// Objects of one type for one partition. The pool grows a chunk at a time and never shrinks.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace railyard::cpt {

template <class T>
class Pool {
 public:
  /// Slot and generation: it names one object, and finds nothing once that is destroyed.
  using Handle = std::uint64_t;

  Pool() = default;
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;

  template <class... Args>
  T& create(Args&&... args) {
    if (free_ == nullptr) grow();
    Slot& slot = *std::exchange(free_, free_->next_free);
    ++slot.generation;
    ++in_use_;
    return *new (&slot.value) T(std::forward<Args>(args)...);
  }

  void destroy(T& object) {
    Slot& slot = slot_of(object);
    object.~T();
    ++slot.generation;
    --in_use_;
    slot.next_free = std::exchange(free_, &slot);
  }

  static Handle handle_of(T& object) {
    const Slot& slot = slot_of(object);
    return Handle{slot.generation} << 32 | slot.index;
  }

  T* find(Handle handle) {
    T* object = at(static_cast<std::uint32_t>(handle));
    return object != nullptr && handle_of(*object) == handle ? object : nullptr;
  }

  /// Whichever object is in the slot that the low half of a handle names.
  T* at(std::uint32_t index) {
    if (index / chunk_size >= chunks_.size()) return nullptr;
    Slot& slot = (*chunks_[index / chunk_size])[index % chunk_size];
    return slot.is_live() ? &slot.value : nullptr;
  }

  std::size_t in_use() const { return in_use_; }

 private:
  static constexpr std::uint32_t chunk_size = 16;

  struct Slot {
    Slot() {}  // `value` is made by create()
    Slot(const Slot&) = delete;
    Slot& operator=(const Slot&) = delete;
    ~Slot() {
      if (is_live()) value.~T();
    }
    bool is_live() const { return generation % 2 == 1; }

    union {
      T value;
    };
    Slot* next_free = nullptr;
    std::uint32_t index = 0;
    std::uint32_t generation = 0;
  };

  static Slot& slot_of(T& object) { return reinterpret_cast<Slot&>(object); }

  void grow() {
    auto index = static_cast<std::uint32_t>(chunks_.size() * chunk_size);
    for (Slot& slot : *chunks_.emplace_back(std::make_unique<std::array<Slot, chunk_size>>())) {
      slot.index = index++;
      slot.next_free = std::exchange(free_, &slot);
    }
  }

  std::vector<std::unique_ptr<std::array<Slot, chunk_size>>> chunks_;
  Slot* free_ = nullptr;
  std::size_t in_use_ = 0;
};

}  // namespace railyard::cpt
