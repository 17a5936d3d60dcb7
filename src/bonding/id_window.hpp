// Which of a sender's ids have been delivered: all below a floor, and a bitmap above it.
#pragma once

#include <cstdint>

#include "base/serial.hpp"
#include "cpt/fifo.hpp"

namespace railyard::bonding {

class IdWindow {
 public:
  /// The first call starts the window. A floor that is not higher changes nothing.
  void raise_floor(std::uint32_t floor) {
    if (has_started_ && !comes_before(floor_, floor)) return;
    for (std::uint32_t word = floor_ / 64; word != floor / 64 && !words_.empty();
         word = (word + 1) % word_numbers) {
      words_.take_front();
    }
    floor_ = floor;
    has_started_ = true;
  }

  bool is_below_floor(std::uint32_t id) const { return comes_before(id, floor_); }

  bool contains(std::uint32_t id) const {
    return is_below_floor(id) ||
           (word_of(id) < words_.size() && (words_[word_of(id)] & bit_of(id)) != 0);
  }

  bool is_within(std::uint32_t id, std::uint32_t span) const { return id - floor_ < span; }

  /// The caller keeps `id` within a bounded span above the floor.
  void insert(std::uint32_t id) {
    while (words_.size() <= word_of(id)) words_.push_back(0);
    words_[word_of(id)] |= bit_of(id);
  }

 private:
  static constexpr std::uint32_t word_numbers = 1 << 26;

  std::uint32_t word_of(std::uint32_t id) const { return (id - floor_ / 64 * 64) / 64; }
  static std::uint64_t bit_of(std::uint32_t id) { return std::uint64_t{1} << id % 64; }

  cpt::Fifo<std::uint64_t> words_;
  std::uint32_t floor_ = 0;
  bool has_started_ = false;
};

}  // namespace railyard::bonding
