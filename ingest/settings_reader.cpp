#include "ingest/settings_reader.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <sstream>

#include "model/errors.hpp"

namespace braggd {
namespace {

std::vector<double> numbers_in_text(std::string text) {
  std::ranges::replace_if(
      text, [](char c) { return c == ',' || c == 'x'; }, ' ');
  std::istringstream stream(text);
  std::vector<double> numbers;
  for (double number = 0; stream >> number;) numbers.push_back(number);
  return stream.eof() ? numbers : std::vector<double>{};
}

std::vector<float> numbers(const Json& value, std::size_t count) {
  std::vector<double> found;
  if (value.is_string()) {
    found = numbers_in_text(value.get<std::string>());
  } else if (!value.is_object() && std::ranges::all_of(value, &Json::is_number)) {
    for (const Json& each : value) found.push_back(each.get<double>());
  }
  if (found.size() != count ||
      !std::ranges::all_of(found, [](double each) { return std::fabs(each) < 1e9; })) {
    throw InputError(count == 1 ? "expected a number" : fmt::format("expected {} numbers", count));
  }
  return {found.begin(), found.end()};
}

float number_within(const Json& value, float lowest, float highest) {
  const float number = numbers(value, 1)[0];
  if (number < lowest || number > highest)
    throw InputError(fmt::format("expected a number from {} to {}", lowest, highest));
  return number;
}

std::string text(const Json& value) {
  if (!value.is_string()) throw InputError("expected text");
  return value.get<std::string>();
}

Vec3 vector(const Json& value) {
  const std::vector<float> v = numbers(value, 3);
  return {v[0], v[1], v[2]};
}

Vec3 direction(const Json& value) {
  if (norm(vector(value)) < 1e-6F) throw InputError("a direction cannot be zero");
  return unit(vector(value));
}

const Json& member(const Json& value, const char* key) {
  if (!value.is_object() || !value.contains(key))
    throw InputError(fmt::format("expected a map with '{}'", key));
  return value[key];
}

bool flag(const Json& map, const char* key) {
  if (map.contains(key) && !map[key].is_boolean())
    throw InputError(fmt::format("'{}' must be true or false", key));
  return map.value(key, false);
}

Mode mode(const Json& value) {
  const auto* found = std::ranges::find(mode_names, text(value));
  if (found == mode_names.end()) throw InputError("expected stills, grid or rotation");
  return static_cast<Mode>(found - mode_names.begin());
}

int box_count(const Json& value) {
  const float count = number_within(value, 1, 1e6F);
  if (count != std::floor(count)) throw InputError("expected a whole number of boxes");
  return static_cast<int>(count);
}

Grid grid(const Json& value) {
  if (value.is_object()) {
    return {box_count(member(value, "columns")), box_count(member(value, "rows")), flag(value, "snake"),
            flag(value, "vertical")};
  }
  const std::vector<float> size = numbers(value, 2);
  return {box_count(size[0]), box_count(size[1])};
}

DetectorPose pose(const Json& value) {
  const DetectorPose read{vector(member(value, "origin_mm")), direction(member(value, "fast")),
                          direction(member(value, "slow"))};
  if (std::fabs(dot(read.fast, read.slow)) > 1e-3F)
    throw InputError("'fast' and 'slow' must be at right angles");
  return read;
}

PixelPosition position(const Json& value) {
  const std::vector<float> xy = numbers(value, 2);
  return {xy[0], xy[1]};
}

using Setter = void (*)(Settings&, const Json&);

constexpr std::array<std::pair<std::string_view, Setter>, 10> setters{{
    {"mode", [](Settings& s, const Json& v) { s.mode = mode(v); }},
    {"grid", [](Settings& s, const Json& v) { s.grid = grid(v); }},
    {"oscillation",
     [](Settings& s, const Json& v) { s.oscillation_rad = radians(tidy(number_within(v, -180, 180))); }},
    {"wavelength", [](Settings& s, const Json& v) { s.wavelength = number_within(v, 0.01F, 20); }},
    {"detector_pose", [](Settings& s, const Json& v) { s.detector_pose = pose(v); }},
    {"beam_centre", [](Settings& s, const Json& v) { s.beam_centre = position(v); }},
    {"distance", [](Settings& s, const Json& v) { s.distance_mm = number_within(v, 1, 100000); }},
    {"rotation_axis", [](Settings& s, const Json& v) { s.rotation_axis = direction(v); }},
    {"folder", [](Settings& s, const Json& v) { s.folder = text(v); }},
    {"tag", [](Settings& s, const Json& v) { s.tag = text(v); }},
}};

/// Null unless the text is JSON. What is nested absurdly deep is left out.
Json parse_text(const Json& text) {
  constexpr int deepest = 32;
  const auto keep = [](int depth, Json::parse_event_t, Json&) { return depth < deepest; };
  Json parsed = Json::parse(text.get_ref<const std::string&>(), keep, false);
  return parsed.is_discarded() ? Json() : parsed;
}

}  // namespace

void apply_setting(Settings& settings, std::string_view key, const Json& value) {
  const auto* setter = std::ranges::find(setters, key, &std::pair<std::string_view, Setter>::first);
  if (setter == setters.end()) throw InputError(fmt::format("{}: there is no such setting", key));
  try {
    setter->second(settings, value);
  } catch (const InputError& error) {
    throw InputError(fmt::format("{}: {}", key, error.what()));
  }
}

void read_user_data(const Json& user_data, SeriesHeader& header) {
  const Json map = user_data.is_string() ? parse_text(user_data) : user_data;
  if (!map.contains("braggd")) return;
  const Json ours = map["braggd"].is_string() ? parse_text(map["braggd"]) : map["braggd"];
  if (!ours.is_object()) {
    header.bad_settings.emplace_back("braggd: expected a map of settings");
    return;
  }
  for (const auto& item : ours.items()) {
    try {
      apply_setting(header.user, item.key(), item.value());
    } catch (const InputError& error) {
      header.bad_settings.emplace_back(error.what());
    }
  }
}

}  // namespace braggd
