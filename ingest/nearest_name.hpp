// Suggests the name that a user meant to type.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace braggd {

/// The fewest insertions, deletions and replacements that turn `typed`, in lower case, into `name`.
std::size_t edit_distance(std::string_view typed, std::string_view name);

/// The name that is most like `typed`. `names` must not be empty.
std::string nearest_name(std::string_view typed, const std::vector<std::string>& names);

/// Such as "; did you mean distance?", to end an error with; empty if no name is near. `prefix` goes before
/// the name.
std::string suggestion(std::string_view typed, const std::vector<std::string>& names,
                       const std::string& prefix = "");

}  // namespace braggd
