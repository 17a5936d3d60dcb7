#include "demo_view.hpp"

#include <fmt/color.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <cstdio>
#include <cstdlib>

namespace railyard::tools {
namespace {

constexpr long bar_width = 40;

double gigabits(double bytes) {
  return bytes * 8 / 1e9;
}

double total_rate(std::span<const RailRate> rails) {
  double total = 0;
  for (const RailRate& rail : rails) total += rail.bytes_per_second;
  return total;
}

std::string bar(double fraction, fmt::terminal_color colour) {
  const long filled = std::lround(fraction * bar_width);
  return fmt::format(fg(colour), "{:█<{}}", "", filled) +
         fmt::format(fmt::emphasis::faint, "{:·<{}}", "", bar_width - filled);
}

std::string as_line(double seconds, std::span<const RailRate> rails) {
  std::string line = fmt::format("{:4.1f} s", seconds);
  for (unsigned number = 0; const RailRate& rail : rails) {
    line += fmt::format("   rail {} {:6.2f} Gb/s {:7}", number++, gigabits(rail.bytes_per_second),
                        rail.state);
  }
  return line + fmt::format("   total {:6.2f} Gb/s\n", gigabits(total_rate(rails)));
}

void write_now(std::string_view text) {
  std::fwrite(text.data(), 1, text.size(), stdout);
  std::fflush(stdout);
}

}  // namespace

DemoView::Style DemoView::best_style() {
  const char* terminal = std::getenv("TERM");
  const bool can_redraw =
      isatty(STDOUT_FILENO) != 0 && terminal != nullptr && std::string_view(terminal) != "dumb";
  return can_redraw ? Style::terminal : Style::lines;
}

void DemoView::say(std::string_view text) {
  if (style_ == Style::hidden) return;
  write_now(fmt::format("{}{}\n", lines_drawn_ != 0 ? "\n" : "", text));
  lines_drawn_ = 0;
}

void DemoView::show(double seconds, std::span<const RailRate> rails) {
  if (style_ == Style::lines) write_now(as_line(seconds, rails));
  if (style_ == Style::terminal) write_now(as_bars(seconds, rails));
}

std::string DemoView::as_bars(double seconds, std::span<const RailRate> rails) {
  using enum fmt::terminal_color;
  const double total = total_rate(rails);
  full_scale_ = std::max(full_scale_, total);

  std::string picture = lines_drawn_ != 0 ? fmt::format("\033[{}F", lines_drawn_) : "";
  const auto add_row = [&](std::string_view label, double rate, fmt::terminal_color colour,
                           std::string_view note) {
    picture += fmt::format("  {:7} {} {:6.2f} Gb/s  {}\033[K\n", label,
                           bar(rate / full_scale_, colour), gigabits(rate), note);
  };
  for (unsigned number = 0; const RailRate& rail : rails) {
    const fmt::terminal_color colour = rail.state == "up" ? green : red;
    add_row(fmt::format("rail {}", number++), rail.bytes_per_second, colour,
            fmt::format(fg(colour), "{}", rail.state));
  }
  add_row("total", total, cyan, fmt::format("at {:.1f} s", seconds));
  lines_drawn_ = rails.size() + 1;
  return picture;
}

}  // namespace railyard::tools
