// Reading a decimal number that fills its text.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>

namespace railyard {

template <class T>
std::optional<T> parse_number(std::string_view text) {
  T value{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), value);
  if (error != std::errc{} || end != text.end()) return std::nullopt;
  return value;
}

}  // namespace railyard
