// Guessing what a person meant to type.
#pragma once

#include <span>
#include <string>
#include <string_view>

namespace railyard::config {

/// The choice that the fewest edits make of `word`, whatever its case. There must be a choice.
std::string_view nearest(std::string_view word, std::span<const std::string_view> choices);

/// Names a character that a word processor has put in place of a plain one. Empty if there is none.
std::string find_lookalike(std::string_view text);

}  // namespace railyard::config
