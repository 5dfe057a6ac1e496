#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace braggd {

/// The fewest insertions, deletions and replacements that turn one into the other, whatever their case.
std::size_t edit_distance(std::string_view typed, std::string_view name);

/// The nearest of `names`, which are not empty.
std::string nearest_name(std::string_view typed, const std::vector<std::string>& names);

/// Such as "; did you mean distance?", to end an error with.
inline std::string suggestion(std::string_view typed, const std::vector<std::string>& names) {
  return "; did you mean " + nearest_name(typed, names) + "?";
}

}  // namespace braggd
