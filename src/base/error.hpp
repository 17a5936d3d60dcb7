// Making an Error, and formatting the types that appear in one.
#pragma once

#include <fmt/format.h>

#include <cerrno>
#include <string>
#include <system_error>
#include <utility>

#include "railyard/nid.hpp"
#include "railyard/status.hpp"

namespace railyard {

template <class... Args>
tl::unexpected<Error> failure(fmt::format_string<Args...> format, Args&&... args) {
  return tl::unexpected(Error{fmt::format(format, std::forward<Args>(args)...)});
}

/// Passes on the error of a result of another type.
template <class T>
tl::unexpected<Error> failure(const Result<T>& failed) {
  return tl::unexpected(failed.error());
}

inline std::string errno_text(int number = errno) {
  return std::generic_category().message(number);
}

struct FormatAsText : fmt::formatter<fmt::string_view> {
  auto format(const auto& value, fmt::format_context& context) const {
    return fmt::formatter<fmt::string_view>::format(to_string(value), context);
  }
};

}  // namespace railyard

template <>
struct fmt::formatter<railyard::Nid> : railyard::FormatAsText {};
template <>
struct fmt::formatter<railyard::Net> : railyard::FormatAsText {};
template <>
struct fmt::formatter<railyard::Status> : railyard::FormatAsText {};
