#include "config/source.hpp"

#include <fcntl.h>

#include <algorithm>
#include <array>

#include "base/descriptor.hpp"
#include "base/error.hpp"
#include "config/spelling.hpp"

namespace railyard::config {
namespace {

constexpr std::string_view byte_order_mark = "\ufeff";

std::string_view take_line(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(line.size() + 1, text.size()));
  return line;
}

}  // namespace

Result<Source> Source::read(const std::filesystem::path& file) {
  const Descriptor input(open(file.c_str(), O_RDONLY | O_CLOEXEC));
  if (!input) return failure("{}: {}", file.string(), errno_text());

  // A pipe has no size to ask for, so read until the limit is passed.
  std::string text;
  std::array<char, 1 << 16> block;
  while (text.size() <= max_file_size) {
    const ssize_t size = ::read(input.get(), block.data(), block.size());
    if (size < 0) return failure("{}: {}", file.string(), errno_text());
    if (size == 0) break;
    text.append(block.data(), static_cast<std::size_t>(size));
  }
  return from_text(file.string(), std::move(text));
}

Result<Source> Source::from_text(std::string name, std::string text) {
  if (text.size() > max_file_size) {
    return failure("{}: the file is larger than the limit of {} MiB", name, max_file_size >> 20);
  }
  if (text.starts_with(byte_order_mark)) text.erase(0, byte_order_mark.size());

  std::string_view rest = text;
  for (std::size_t number = 1; !rest.empty(); ++number) {
    const std::string_view line = take_line(rest);
    if (line.find('\0') != std::string_view::npos) {
      return failure("{}:{}: the file is UTF-16 or binary; save it as UTF-8 text", name, number);
    }
    if (line.size() > max_line_length) {
      return failure("{}:{}: the line is longer than the limit of {} KiB", name, number,
                     max_line_length >> 10);
    }
  }
  return Source(std::move(name), std::move(text));
}

std::string_view Source::line(std::size_t number) const {
  std::string_view rest = text_;
  for (; number > 1; --number) take_line(rest);
  return take_line(rest);
}

std::string Place::name() const {
  return fmt::format("{}:{}", source->name(), line);
}

Error Place::error(std::string_view cause) const {
  const std::string_view text = source->line(line);
  const std::string lookalike = find_lookalike(text.substr(0, text.find('#')));
  if (lookalike.empty()) return {fmt::format("{}: {}", name(), cause)};
  return {fmt::format("{}: {} (the line has {})", name(), cause, lookalike)};
}

}  // namespace railyard::config
