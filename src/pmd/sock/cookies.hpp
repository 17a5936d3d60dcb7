// The zero-copy acks that a peer owes us. It may send them in any order, on any connection.
#pragma once

#include <cstdint>

#include "cpt/fifo.hpp"
#include "pmd/sock/frame.hpp"

namespace railyard::sock {

class Cookies {
 public:
  std::uint64_t issue() {
    owed_.push_back(1);
    return first_ + owed_.size() - 1;
  }

  bool is_owed(std::uint64_t cookie) const {
    return cookie - first_ < owed_.size() && owed_[cookie - first_] != 0;
  }

  bool was_issued(std::uint64_t cookie) const { return cookie < first_ + owed_.size(); }

  /// False if it was not owed.
  bool redeem(std::uint64_t cookie) {
    if (!is_owed(cookie)) return false;
    owed_[cookie - first_] = 0;
    for (; !owed_.empty() && owed_.front() == 0; ++first_) owed_.take_front();
    return true;
  }

  void clear() {
    first_ += owed_.size();
    owed_.clear();
  }

 private:
  cpt::Fifo<std::uint8_t> owed_;
  std::uint64_t first_ = FramePrefix::keepalive + 1;
};

}  // namespace railyard::sock
