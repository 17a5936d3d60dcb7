// The text of one configuration file, whatever its format, and errors that point into it.
#pragma once

#include <cstddef>
#include <filesystem>
#include <string>
#include <string_view>

#include "railyard/status.hpp"

namespace railyard::config {

inline constexpr std::size_t max_file_size = 32 << 20;
inline constexpr std::size_t max_line_length = 16 << 10;

class Source {
 public:
  /// Both refuse text that is past a limit above, or is UTF-16.
  static Result<Source> read(const std::filesystem::path& file);
  static Result<Source> from_text(std::string name, std::string text);

  const std::string& name() const { return name_; }
  std::string_view text() const { return text_; }

  /// Counted from 1.
  std::string_view line(std::size_t number) const;

 private:
  Source(std::string name, std::string text) : name_(std::move(name)), text_(std::move(text)) {}

  std::string name_;
  std::string text_;
};

struct Place {
  /// "file:line"
  std::string name() const;

  /// "file:line: cause", with a hint if the line has a character that is not what it looks like.
  Error error(std::string_view cause) const;

  const Source* source;
  std::size_t line;
};

}  // namespace railyard::config
