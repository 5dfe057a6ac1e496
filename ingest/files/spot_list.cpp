#include "ingest/files/spot_list.hpp"

#include <fmt/format.h>

#include "ingest/files/read_file.hpp"
#include "ingest/json_values.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

using namespace json_values;

Detector read_panel(const Json& json) {
  refuse_misspelt_keys(
      json, {"size", "pixel_mm", "origin_mm", "fast", "slow", "sensor_material", "sensor_thickness_mm"});
  const std::vector<double> size = read_field(json, "size", [](const Json& v) { return numbers(v, 2); });
  if (!is_plausible_size(std::llround(size[0]), std::llround(size[1])))
    throw InputError("size: expected a width and a height in pixels");
  const auto pixel_size = [](const Json& v) { return static_cast<float>(pixel_size_mm(v)); };
  const auto [fast_mm, slow_mm] = read_field(json, "pixel_mm", [&](const Json& v) {
    return v.is_array() && v.size() == 2 ? std::pair(pixel_size(v[0]), pixel_size(v[1]))
                                         : std::pair(pixel_size(v), pixel_size(v));
  });
  Detector detector{static_cast<int>(size[0]), static_cast<int>(size[1]), fast_mm, slow_mm, pose(json)};
  // These limits are far outside any real detector's values, and catch wrong units.
  constexpr int least_distance_mm = 1, thickest_sensor_mm = 50;
  if (distance_mm(detector) < least_distance_mm)
    throw InputError("origin_mm: the detector's plane runs through the sample");
  if (json.contains("sensor_thickness_mm")) {
    detector.thickness_mm = static_cast<float>(read_field(
        json, "sensor_thickness_mm", [](const Json& v) { return number_within(v, 0, thickest_sensor_mm); }));
  }
  return detector;
}

Goniometer read_rotation(const Json& json) {
  refuse_misspelt_keys(json, {"axis", "start_deg", "step_deg"});
  constexpr double largest_angle_deg = 1e6;  // thousands of turns: only a guard against garbage
  const auto angle = [](const Json& v) {
    return radians(number_within(v, -largest_angle_deg, largest_angle_deg));
  };
  return {read_field(json, "axis", direction), read_field(json, "start_deg", angle),
          read_field(json, "step_deg", angle)};
}

std::vector<SpotCentroid> read_spots(const Json& rows) {
  if (!rows.is_array()) throw InputError("expected a list of rows");
  std::vector<SpotCentroid> spots;
  for (const Json& row : rows) {
    try {
      const std::vector<double> v = numbers(row, 4);
      spots.push_back({{static_cast<float>(v[0]), static_cast<float>(v[1])}, v[2], static_cast<float>(v[3])});
    } catch (const InputError&) {
      throw InputError(fmt::format("row {}: expected x, y, z and intensity", spots.size()));
    }
  }
  return spots;
}

}  // namespace

SpotListFile parse_spot_list(ByteSpan text) try {
  const Json json = Json::parse(text.begin(), text.end(), is_shallow);
  refuse_misspelt_keys(json, {"wavelength", "beam_direction", "detector", "rotation", "spots"});
  SpotListFile file{.is_rotation = !field(json, "rotation").is_null()};
  Experiment& experiment = file.list.experiment;
  experiment.geometry = {read_field(json, "wavelength", wavelength),
                         read_field(json, "beam_direction", direction),
                         read_field(json, "detector", read_panel)};
  if (file.is_rotation) experiment.goniometer = read_field(json, "rotation", read_rotation);
  if (const Json& material = field(json["detector"], "sensor_material"); material.is_string())
    file.sensor_material = material;
  file.list.spots = read_field(json, "spots", read_spots);
  return file;
} catch (const Json::exception& error) {
  throw InputError(std::string("this is not JSON: ") + error.what());
}

SpotListFile read_spot_list(const std::filesystem::path& path) try {
  return parse_spot_list(read_file(path));
} catch (const InputError& error) {
  throw InputError(path.string() + ": " + error.what() +
                   " (the manual's indexing.md has the form of a spot list)");
}

}  // namespace braggd
