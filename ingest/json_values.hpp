// Checked values out of JSON that a person wrote. Each throws InputError, saying what was expected.
// Numbers may also be given as text, such as "1028.5, 1100".
#pragma once

#include <string>
#include <vector>

#include "model/experiment/frame.hpp"
#include "support/errors.hpp"
#include "support/json.hpp"

namespace braggd::json_values {

/// A parser's callback that throws InputError for what is nested absurdly deep, since copying a tree
/// recurses.
bool is_shallow(int depth, Json::parse_event_t event, Json& parsed);

/// For text that may be someone else's. Null unless it is JSON, of 1 MiB and 32 levels at most.
Json parse_or_null(ByteSpan text);
Json parse_or_null(std::string_view text);

/// No more of someone's text than an error should repeat.
std::string excerpt(std::string_view text);

/// Throws for a key that is not one of these, and suggests the nearest.
void allow_only(const Json& map, const std::vector<std::string>& keys);

/// For a map that may also have other people's keys: throws for one that looks like a slip for one of these.
void refuse_slips(const Json& map, const std::vector<std::string>& keys);

/// As many as there are; none if anything else is among them.
std::vector<double> any_numbers(const Json& value);
std::vector<double> numbers(const Json& value, std::size_t count);
double number_within(const Json& value, double lowest, double highest);
int count(const Json& value);
bool flag(const Json& value);
std::string text(const Json& value, std::size_t most_bytes = 256);
float wavelength(const Json& value);
Vec3 vector(const Json& value);
Vec3 direction(const Json& value);

/// From a map with `origin_mm`, `fast` and `slow`, or from their nine numbers in that order.
DetectorPose pose(const Json& value);

/// Puts the key in front of any error.
template <class Read>
auto read_field(const Json& map, const char* key, Read read) {
  try {
    if (!map.contains(key)) throw InputError("it is missing");
    return read(map[key]);
  } catch (const InputError& error) {
    throw InputError(key + std::string(": ") + error.what());
  }
}

}  // namespace braggd::json_values
