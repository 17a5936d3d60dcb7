// What the engine needs of discovery.
#pragma once

#include <cstdint>

#include "bonding/rail.hpp"

namespace railyard::lnet {

/// Who answers at the far end of a rail, and does it know that the near end is ours?
struct Question {
  /// In place of a connection: ask even though the rail is down. No verdict is expected.
  static constexpr std::uint32_t probe = 0;

  bonding::Rail* rail;  ///< Other partitions may read only its two NIDs.
  std::uint32_t connection;
  unsigned partition;

  friend bool operator==(const Question&, const Question&) = default;
};

enum class Verdict : std::uint8_t {
  knows_us,  ///< It has acknowledged our NIDs.
  aloof,     ///< It takes no interest in them, or discovery is off.
  no_answer,
};

/// Belongs to partition 0.
class Scout {
 public:
  /// Ends in Lane::on_verdict(), after the directory has been brought up to date.
  virtual void ask(const Question& question) = 0;

 protected:
  ~Scout() = default;
};

}  // namespace railyard::lnet
