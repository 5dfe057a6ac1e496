// The JSON type, and safe ways to read and write it.
#pragma once

#include <cmath>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>

namespace braggd {

using Json = nlohmann::ordered_json;

/// Rounds to the digits that mean something, so that 0.075 is not written 0.07500000298023224.
inline double tidy(double value, int decimals = 6) {
  const double scale = std::pow(10.0, decimals);
  return std::round(value * scale) / scale + 0.0;  // adding 0.0 turns -0 into 0
}

template <class T>
Json or_null(const std::optional<T>& value) {
  return value ? Json(*value) : Json();
}

inline const Json& nothing() {
  static const Json null;
  return null;
}

/// An object's member; null if it is absent, or if `json` is not an object.
inline const Json& field(const Json& json, const char* key) {
  const auto found = json.find(key);
  return found == json.end() ? nothing() : *found;
}

/// An array's element; null if it is absent, or if `json` is not an array.
inline const Json& element(const Json& json, std::size_t index) {
  return json.is_array() && index < json.size() ? json[index] : nothing();
}

/// Valid UTF-8, whatever bytes a detector put into the strings. By default the text is a single line.
inline std::string to_text(const Json& json, int indent = -1) {
  return json.dump(indent, ' ', /*ensure_ascii=*/false, Json::error_handler_t::replace);
}

}  // namespace braggd
