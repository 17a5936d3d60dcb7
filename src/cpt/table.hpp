// A hash table that grows one bucket at a time (linear hashing), so no insertion stalls the loop.
// Values never move.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

#include "cpt/pool.hpp"

namespace railyard::cpt {

template <class Key, class Value, class Hash = std::hash<Key>>
class Table {
 public:
  std::size_t size() const { return nodes_.in_use(); }

  Value* find(const Key& key) {
    if (size() == 0) return nullptr;
    Node* node = *place_of(key);
    return node != nullptr ? &node->value : nullptr;
  }

  /// The value under `key`, made from `args` if there was none.
  template <class... Args>
  Value& obtain(const Key& key, Args&&... args) {
    if (size() >= round_size_ + next_split_ || segments_.empty()) add_bucket();
    Node*& node = *place_of(key);
    if (node == nullptr) node = &nodes_.create(key, std::forward<Args>(args)...);
    return node->value;
  }

  void erase(const Key& key) {
    if (size() == 0) return;
    Node*& place = *place_of(key);
    if (place != nullptr) nodes_.destroy(*std::exchange(place, place->next));
  }

 private:
  static constexpr std::size_t segment_size = 256;

  struct Node {
    template <class... Args>
    explicit Node(const Key& its_key, Args&&... args)
        : key(its_key), value(std::forward<Args>(args)...) {}

    Node* next = nullptr;
    Key key;
    Value value;
  };

  // Folding a wide product spreads keys that differ only in their high or their low bits.
  static std::size_t hash_of(const Key& key) {
    const auto product = static_cast<__uint128_t>(Hash{}(key)) * 0x9e3779b97f4a7c15;
    return static_cast<std::size_t>(product >> 64 ^ product);
  }

  Node*& bucket(std::size_t index) {
    return (*segments_[index / segment_size])[index % segment_size];
  }

  /// Where the pointer to the key's node is, or would be.
  Node** place_of(const Key& key) {
    const std::size_t hash = hash_of(key);
    std::size_t index = hash & (round_size_ - 1);
    if (index < next_split_) index = hash & (2 * round_size_ - 1);
    Node** place = &bucket(index);
    while (*place != nullptr && !((*place)->key == key)) place = &(*place)->next;
    return place;
  }

  void add_bucket() {
    if (round_size_ + next_split_ >= segments_.size() * segment_size) {
      segments_.push_back(std::make_unique<std::array<Node*, segment_size>>());
    }
    for (Node* node = std::exchange(bucket(next_split_), nullptr); node != nullptr;) {
      Node*& target = bucket(hash_of(node->key) & (2 * round_size_ - 1));
      Node* next = std::exchange(node->next, target);
      target = node;
      node = next;
    }
    if (++next_split_ == round_size_) {
      round_size_ *= 2;
      next_split_ = 0;
    }
  }

  Pool<Node> nodes_;
  std::vector<std::unique_ptr<std::array<Node*, segment_size>>> segments_;
  std::size_t round_size_ = segment_size / 2;
  std::size_t next_split_ = 0;
};

}  // namespace railyard::cpt
