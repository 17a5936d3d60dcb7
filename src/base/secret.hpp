// Numbers that a peer cannot guess. The same key gives the same numbers, so simulations replay.
#pragma once

#include <array>
#include <cstdint>

#include "base/bytes.hpp"

namespace railyard {

class Secret {
 public:
  using Key = std::array<std::uint64_t, 2>;

  explicit Secret(const Key& key) : key_(key) {}

  /// With a key from the operating system.
  static Secret random();

  /// SipHash of `bytes` under the key.
  std::uint64_t sign(Bytes bytes) const;

  /// The next of an unpredictable sequence. Never zero.
  std::uint64_t next();

  Secret derive() { return Secret({next(), next()}); }

 private:
  Key key_;
  std::uint64_t drawn_ = 0;
};

}  // namespace railyard
