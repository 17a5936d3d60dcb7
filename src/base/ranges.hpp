// Lists of numbers as LNet and cpusets write them: "2-5,8", or "0-14/2" for every second one.
#pragma once

#include <cstddef>
#include <string_view>
#include <vector>

#include "railyard/status.hpp"

namespace railyard {

/// The numbers in the order written. More than `limit` of them are refused.
Result<std::vector<unsigned>> expand_ranges(std::string_view text, std::size_t limit);

}  // namespace railyard
