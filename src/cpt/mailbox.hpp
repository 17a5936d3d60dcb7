// Work that one partition asks of another, delivered in order.
#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <new>
#include <type_traits>

#include "cpt/fifo.hpp"
#include "cpt/ring.hpp"

namespace railyard::cpt {

/// A lambda that captures a few pointers or numbers by value, and so needs no allocation.
class Letter {
 public:
  Letter() = default;

  template <class Action>
    requires std::is_invocable_v<const Action&>
  explicit Letter(const Action& action)
      : open_([](const std::byte* captures) {
          (*std::launder(reinterpret_cast<const Action*>(captures)))();
        }) {
    static_assert(std::is_trivially_copyable_v<Action> && sizeof(Action) <= sizeof captures_);
    std::memcpy(captures_.data(), &action, sizeof action);
  }

  void open() const { open_(captures_.data()); }

 private:
  void (*open_)(const std::byte*) = nullptr;
  std::array<std::byte, 24> captures_{};
};

/// From one partition to one other. When the ring is full, letters wait with the sender. Each
/// stands for an object that is limited elsewhere, which bounds them.
class Mailbox {
 public:
  void post(const Letter& letter) {
    if (!waiting_.empty() || !ring_.push(letter)) waiting_.push_back(letter);
  }

  /// True if the receiver has something new.
  bool send() {
    while (!waiting_.empty() && ring_.push(waiting_.front())) waiting_.take_front();
    return ring_.publish();
  }

  bool has_waiting() const { return !waiting_.empty(); }

  /// The receiver's side. True if there was mail.
  bool open_all() {
    const std::span<const Letter> letters = ring_.peek();
    for (const Letter& letter : letters) letter.open();
    ring_.release(letters.size());
    return !letters.empty();
  }

 private:
  Ring<Letter> ring_{256};
  Fifo<Letter> waiting_;
};

}  // namespace railyard::cpt
