// Reads and checks values in JSON that a person wrote. Each reader throws InputError, saying what was
// expected. Numbers may also be given as text, such as "1028.5, 1100".
#pragma once

#include <string>
#include <vector>

#include "model/experiment/frame.hpp"
#include "model/experiment/geometry.hpp"
#include "support/errors.hpp"
#include "support/json.hpp"

namespace braggd::json_values {

/// A callback for the JSON parser, which throws InputError beyond 32 levels of nesting. Copying a tree is
/// recursive, so a deeper tree could overflow the stack.
bool is_shallow(int depth, Json::parse_event_t event, Json& parsed);

/// Parses text that may be meant for another program. Returns null unless the text is JSON of at most 1 MiB
/// and 32 levels.
Json parse_or_null(ByteSpan text);
Json parse_or_null(std::string_view text);

/// Shortens a user's text, for quoting in an error message.
std::string excerpt(std::string_view text);

/// Throws if the map has a key that is not among `keys`, and suggests the nearest.
void allow_only(const Json& map, const std::vector<std::string>& keys);

/// For a map that may also hold other programs' keys. Throws only if a key looks like a misspelling of one of
/// `keys` that the map lacks.
void refuse_misspelt_keys(const Json& map, const std::vector<std::string>& keys);

/// All the numbers in a number, a list or a text; empty if anything else is among them.
std::vector<double> any_numbers(const Json& value);
std::vector<double> numbers(const Json& value, std::size_t count);
double number_within(const Json& value, double lowest, double highest);
/// A whole number from 1 to a million.
int count(const Json& value);
bool flag(const Json& value);
std::string text(const Json& value, std::size_t most_bytes = 256);
double pixel_size_mm(const Json& value);
/// In angstrom.
float wavelength(const Json& value);
Vec3 vector(const Json& value);
Vec3 direction(const Json& value);

/// From a map with `origin_mm`, `fast` and `slow`, or from their nine numbers in that order.
DetectorPose pose(const Json& value);

/// Returns `read(map[key])`, and puts the key's name in front of any error message.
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
