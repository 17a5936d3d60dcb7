// One line on standard error for each thing that an administrator should know. Never per message.
#pragma once

#include <string_view>
#include <utility>

#include "base/error.hpp"

namespace railyard::log {

enum class Level { info, warning };

/// Hands the line to a writer thread without waiting for it, so a poll loop may call it.
void write(Level level, std::string_view line);

template <class... Args>
void info(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::info, fmt::format(format, std::forward<Args>(args)...));
}

template <class... Args>
void warn(fmt::format_string<Args...> format, Args&&... args) {
  write(Level::warning, fmt::format(format, std::forward<Args>(args)...));
}

}  // namespace railyard::log
