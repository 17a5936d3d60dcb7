#include "base/log.hpp"

#include <spdlog/async.h>
#include <spdlog/sinks/stdout_sinks.h>

namespace railyard::log {

void write(Level level, std::string_view line) {
  static const auto logger = [] {
    auto made = spdlog::create_async_nb<spdlog::sinks::stderr_sink_mt>("railyard");
    made->set_pattern("%Y-%m-%d %H:%M:%S.%e %l: %v");
    return made;
  }();
  logger->log(level == Level::info ? spdlog::level::info : spdlog::level::warn, line);
}

}  // namespace railyard::log
