// The demo's live picture: bars redrawn in place on a terminal, and plain lines anywhere else.
#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

namespace railyard::tools {

struct RailRate {
  std::string state;
  double bytes_per_second = 0;
};

class DemoView {
 public:
  enum class Style : std::uint8_t { hidden, lines, terminal };

  /// What suits standard output.
  static Style best_style();

  explicit DemoView(Style style) : style_(style) {}

  /// Prints text that stays. The next picture goes below it.
  void say(std::string_view text);

  void show(double seconds, std::span<const RailRate> rails);

 private:
  std::string as_bars(double seconds, std::span<const RailRate> rails);

  Style style_;
  std::size_t lines_drawn_ = 0;
  double full_scale_ = 1;  ///< The highest total so far.
};

}  // namespace railyard::tools
