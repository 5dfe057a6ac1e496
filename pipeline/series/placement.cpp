#include "pipeline/series/placement.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <algorithm>
#include <cmath>
#include <optional>
#include <vector>

#include "crystal/integration/sensor_absorption.hpp"
#include "crystal/numerics/rounding.hpp"
#include "model/experiment/detector_layout.hpp"
#include "pipeline/series/panel_setup.hpp"

namespace braggd {
namespace {

bool is_within(float value, float lowest, float highest) { return value >= lowest && value <= highest; }

Sensor sensor_of(const SeriesHeader& header, const Settings& settings) {
  Sensor sensor = header.sensor;
  if (settings.pixel_mm) sensor.pixel_fast_mm = sensor.pixel_slow_mm = *settings.pixel_mm;
  if (const DetectorLayout* layout = settings.layout.get()) {
    sensor.pixel_fast_mm = layout->pixel_fast_mm;
    sensor.pixel_slow_mm = layout->pixel_slow_mm;
    if (sensor.thickness_mm == 0) sensor.thickness_mm = layout->sensor_thickness_mm;
  }
  sensor.material = settings.sensor_material.value_or(sensor.material);
  sensor.thickness_mm = settings.sensor_thickness_mm.value_or(sensor.thickness_mm);
  return sensor;
}

/// The layout's distance, in mm. It is 0 if the layout leaves it to a data file that does not have it.
float distance_of(const DetectorLayout& layout, const SeriesHeader& header) {
  if (!layout.paths.camera_length.empty() && !header.camera_length_mm) return 0;
  Detector plane = layout.plane_of(central_panel(layout));
  plane.pose.origin_mm.z += header.camera_length_mm.value_or(0);
  return distance_mm(plane);
}

/// pyFAI turns the detector about its slow edge, its fast edge and the beam, in that order. Its frame is
/// left-handed where ours is right-handed, which reverses each sense.
Mat3 poni_rotation(Vec3 angles_rad) {
  const DetectorPose facing;
  return rotation({0, 0, 1}, -angles_rad.z) * rotation(facing.fast, angles_rad.y) *
         rotation(facing.slow, angles_rad.x);
}

}  // namespace

Geometry place_detector(const SeriesHeader& header, const Settings& settings) {
  const Sensor sensor = sensor_of(header, settings);
  const ImageSize size = header.size.value_or(ImageSize{});
  const float wavelength = settings.wavelength.value_or(0);
  Geometry geometry{.wavelength = wavelength,
                    .detector = {.width = size.width,
                                 .height = size.height,
                                 .pixel_fast_mm = sensor.pixel_fast_mm,
                                 .pixel_slow_mm = sensor.pixel_slow_mm,
                                 .pose = settings.detector_pose.value_or(DetectorPose{{0, 0, 1}}),
                                 .thickness_mm = sensor.thickness_mm,
                                 .attenuation_per_mm = attenuation_per_mm(sensor.material, wavelength)}};
  Detector& detector = geometry.detector;
  Vec3& origin = detector.pose.origin_mm;
  if (settings.layout) {
    DetectorLayout layout{settings.layout->panels, sensor.pixel_fast_mm, sensor.pixel_slow_mm,
                          settings.layout->rigid_groups};
    for (StatedPanel& panel : layout.panels) panel.pose.origin_mm.z += header.camera_length_mm.value_or(0);
    place_panels(layout, geometry);
    if (sensor.material.empty()) detector.attenuation_per_mm = settings.layout->sensor_attenuation_per_mm;
  }
  if (settings.distance_mm) {
    const Vec3 outward = normal(detector) * std::copysign(1.0F, dot(origin, normal(detector)));
    origin = origin + outward * (*settings.distance_mm - distance_mm(detector));
  }
  if (settings.beam_centre) {
    const PixelPosition centre = beam_centre(geometry);
    origin =
        lab_position_mm(detector, {centre.x - settings.beam_centre->x, centre.y - settings.beam_centre->y});
  }
  const auto turn = [&](const Mat3& by) {
    detector.pose = {by * origin, by * detector.pose.fast, by * detector.pose.slow};
  };
  if (settings.poni_rotations_rad) turn(poni_rotation(*settings.poni_rotations_rad));
  if (header.two_theta_rad != 0) turn(rotation(*settings.two_theta_axis, header.two_theta_rad));
  return geometry;
}

void round_stated_geometry(Snapshot& snapshot) {
  const auto rounded_to = [](Vec3 v, float steps) { return nearest_whole(v * steps) / steps; };
  const auto whole_microdegrees = [](double angle_rad) {
    return radians(std::round(degrees(angle_rad) * 1e6) / 1e6);
  };
  constexpr float steps_per_unit = 16384;  // of a unit vector: about 0.0035 degrees
  constexpr float steps_per_mm = 512;      // about 2 micrometres; powers of two divide exactly
  Goniometer& goniometer = snapshot.goniometer;
  goniometer = {unit(rounded_to(goniometer.axis, steps_per_unit)), whole_microdegrees(goniometer.start_rad),
                whole_microdegrees(goniometer.step_rad), goniometer.wedges, goniometer.mount};
  if (!snapshot.geometry) return;
  DetectorPose& pose = snapshot.geometry->detector.pose;
  pose = {rounded_to(pose.origin_mm, steps_per_mm), unit(rounded_to(pose.fast, steps_per_unit)),
          unit(rounded_to(pose.slow, steps_per_unit))};
}

std::string why_no_pose(const SeriesHeader& header, const Settings& settings) {
  const std::string fault = settings.layout && header.size ? fault_of(*settings.layout, *header.size) : "";
  return fault.empty() ? header.why_no_pose : "The geometry is impossible: " + fault + ".";
}

std::string missing_geometry(const SeriesHeader& header, const Settings& settings) {
  const std::optional<DetectorPose>& pose = settings.detector_pose;
  float pose_distance = pose ? distance_mm({.pose = *pose}) : 0;
  if (settings.layout) pose_distance = distance_of(*settings.layout, header);
  const PixelPosition centre = settings.beam_centre.value_or(PixelPosition{});
  // A value outside these wide limits is taken as not stated. Values that are merely unlikely are used, and
  // raise `implausible_header`.
  constexpr float min_wavelength = 0.01F;  // angstrom
  constexpr float max_wavelength = 20;
  constexpr float min_distance_mm = 1;
  constexpr float max_distance_mm = 1e5F;
  constexpr float max_beam_centre_px = 1e6F;
  constexpr float min_pixel_mm = 1e-3F;
  constexpr float max_pixel_mm = 10;
  std::vector<std::string> missing;
  if (!is_within(settings.wavelength.value_or(0), min_wavelength, max_wavelength))
    missing.emplace_back("wavelength");
  if (!is_within(settings.distance_mm.value_or(pose_distance), min_distance_mm, max_distance_mm))
    missing.emplace_back("distance");
  if ((!pose && !settings.layout && !settings.beam_centre) ||
      !is_within(std::hypot(centre.x, centre.y), 0, max_beam_centre_px))
    missing.emplace_back("beam centre");
  if (const Sensor sensor = sensor_of(header, settings);
      !is_within(sensor.pixel_fast_mm, min_pixel_mm, max_pixel_mm) ||
      !is_within(sensor.pixel_slow_mm, min_pixel_mm, max_pixel_mm)) {
    missing.emplace_back("pixel size");
  }
  if (!why_no_pose(header, settings).empty()) missing.emplace_back("the detector's pose");
  if (!header.size) missing.emplace_back("image size");
  return fmt::to_string(fmt::join(missing, ", "));
}

bool lacks_only_size(const SeriesHeader& header, const Settings& settings) {
  return missing_geometry(header, settings) == "image size";
}

}  // namespace braggd
