// Numbered records that stay in place and are used again, so that a number can be an event's tag.
#pragma once

#include <cstdint>
#include <memory>
#include <vector>

namespace railyard::selftest::lst {

/// `T` has a `number`. A record keeps its other fields from its last use.
template <class T>
class Slots {
 public:
  T& take() {
    if (free_.empty()) {
      free_.push_back(all_.emplace_back(std::make_unique<T>()).get());
      free_.back()->number = static_cast<std::uint32_t>(all_.size() - 1);
    }
    T& record = *free_.back();
    free_.pop_back();
    return record;
  }

  void give_back(T& record) { free_.push_back(&record); }

  T& operator[](std::size_t number) { return *all_[number]; }
  std::size_t size() const { return all_.size(); }
  std::size_t in_use() const { return all_.size() - free_.size(); }

 private:
  std::vector<std::unique_ptr<T>> all_;
  std::vector<T*> free_;
};

}  // namespace railyard::selftest::lst
