#include "pipeline/series/setup.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "crystal/indexing/given_cell.hpp"
#include "crystal/integration/sensor_absorption.hpp"
#include "crystal/numerics/rounding.hpp"
#include "pipeline/series/panel_setup.hpp"
#include "support/errors.hpp"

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

/// A geometry file's wavelength and gain count only if nothing else states them, since the file outlives
/// them.
Settings settings_of(const SeriesHeader& header) {
  Settings settings = overlay(header.stated, header.user);
  if (!settings.layout) return settings;
  if (!settings.wavelength) settings.wavelength = settings.layout->wavelength;
  if (settings.layout->gain) settings.thresholds.try_emplace(Threshold::gain, *settings.layout->gain);
  if (settings.layout->gain_per_ev > 0 && settings.wavelength)
    settings.thresholds.try_emplace(
        Threshold::gain, settings.layout->gain_per_ev * electronvolt_angstroms / *settings.wavelength);
  return settings;
}

/// The layout's distance, in mm. It is 0 if the layout leaves it to a data file that does not have it.
float distance_of(const DetectorLayout& layout, const SeriesHeader& header) {
  if (!layout.paths.camera_length.empty() && !header.camera_length_mm) return 0;
  Detector plane = layout.plane_of(central_panel(layout));
  plane.pose.origin_mm.z += header.camera_length_mm.value_or(0);
  return distance_mm(plane);
}

/// Takes the stated detector pose, or else a pose normal to the beam, and moves it to the stated distance and
/// beam centre.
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
    DetectorLayout layout{settings.layout->panels, sensor.pixel_fast_mm, sensor.pixel_slow_mm};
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
  return geometry;
}

/// A file and a stream state the same experiment in different terms, which round differently. Rounding the
/// geometry to steps far finer than any header's accuracy makes the two identical to the bit, and their
/// results too.
void round_stated_geometry(Snapshot& snapshot) {
  const auto rounded_to = [](Vec3 v, float steps) { return nearest_whole(v * steps) / steps; };
  const auto whole_microdegrees = [](double angle_rad) {
    return radians(std::round(degrees(angle_rad) * 1e6) / 1e6);
  };
  constexpr float steps_per_unit = 16384;  // of a unit vector: about 0.0035 degrees
  constexpr float steps_per_mm = 512;      // about 2 micrometres; powers of two divide exactly
  Goniometer& goniometer = snapshot.goniometer;
  goniometer = {unit(rounded_to(goniometer.axis, steps_per_unit)), whole_microdegrees(goniometer.start_rad),
                whole_microdegrees(goniometer.step_rad), goniometer.wedges};
  if (!snapshot.geometry) return;
  DetectorPose& pose = snapshot.geometry->detector.pose;
  pose = {rounded_to(pose.origin_mm, steps_per_mm), unit(rounded_to(pose.fast, steps_per_unit)),
          unit(rounded_to(pose.slow, steps_per_unit))};
}

/// The resolution at the detector edge nearest to the beam, in angstrom. It is 0 if the beam misses the
/// detector, because no resolution shell is then complete.
double edge_resolution(const Geometry& geometry) {
  if (geometry.table) return covered_resolution(geometry);
  const Detector& detector = geometry.detector;
  const PixelPosition beam = beam_centre(geometry);
  if (!contains(detector, beam)) return 0;
  double spacing = 0;
  for (const PixelPosition edge : {PixelPosition{0, beam.y},
                                   {static_cast<float>(detector.width), beam.y},
                                   {beam.x, 0},
                                   {beam.x, static_cast<float>(detector.height)}})
    spacing = std::max<double>(spacing, 1 / norm(scattering_vector(geometry, ray_to(detector, edge))));
  return spacing;
}

Mode mode_of(const Settings& settings) {
  if (settings.mode) return *settings.mode;
  if (settings.grid) return Mode::grid;
  return settings.oscillation_rad.value_or(0) != 0 || settings.wedges ? Mode::rotation : Mode::stills;
}

Keep what_to_keep(const SeriesInfo& series, const Goniometer& goniometer, bool reduce_stills) {
  if (!series.geometry) return Keep::nothing;
  if (series.mode != Mode::rotation) return reduce_stills ? Keep::stills : Keep::nothing;
  return goniometer.step_rad != 0 && !goniometer.wedges ? Keep::rotation_frames : Keep::nothing;
}

/// Records a problem if the cell and the space group, each valid alone, are incompatible.
std::optional<KnownCrystal> given_cell(const Settings& settings, std::vector<std::string>& problems) try {
  return settings.cell ? std::optional(crystal_from(*settings.cell, settings.space_group)) : std::nullopt;
} catch (const InputError& error) {
  problems.push_back(std::string("cell: ") + error.what());
  return std::nullopt;
}

}  // namespace

std::vector<std::string> bad_settings(const SeriesHeader& header, const Settings& settings) {
  std::vector<std::string> problems = header.bad_settings;
  given_cell(settings, problems);
  if (settings.mask && header.size && settings.mask->size != header.size) {
    problems.push_back(fmt::format("mask: it is {} x {}, and the images are {} x {}",
                                   settings.mask->size.width, settings.mask->size.height, header.size->width,
                                   header.size->height));
  }
  return problems;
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

SeriesInfo describe_series(const SeriesHeader& header, std::int64_t first_frame, const SeriesInfo* revises,
                           const SeriesInfo* continues) {
  const auto now = std::chrono::system_clock::now();
  const Settings settings = settings_of(header);
  SeriesInfo info{
      .id = fmt::format("{:%Y%m%d-%H%M%S}-{:08x}", fmt::gmtime(std::chrono::system_clock::to_time_t(now)),
                        std::random_device{}()),
      .mode = mode_of(settings),
      .frames_expected = header.frames_expected,
      .first_frame = first_frame,
      .detector_series_id = header.detector_series_id,
      .acquisition_id = header.acquisition_id,
      .start_time = now,
      .settings = settings,
      .mode_is_guessed = header.start_missed && !settings.mode && !settings.grid && !settings.wedges &&
                         !settings.oscillation_rad};
  if (continues != nullptr) info.continues = continues->id;
  if (revises != nullptr)
    std::tie(info.id, info.start_time, info.revised) = std::tuple(revises->id, revises->start_time, true);
  if (missing_geometry(header, settings).empty()) info.geometry = place_detector(header, settings);
  return info;
}

Snapshot initial_snapshot(const SeriesHeader& header, const SeriesInfo& info, bool reduce_stills) {
  Snapshot snapshot{
      .geometry = info.geometry,
      .goniometer = {info.settings.rotation_axis.value_or(default_rotation_axis), header.start_angle_rad,
                     info.settings.oscillation_rad.value_or(0), info.settings.wedges},
      .thresholds = {static_cast<float>(info.settings.threshold(Threshold::spot_sigma)),
                     static_cast<int>(std::ceil(info.settings.threshold(Threshold::spot_min_pixels))),
                     static_cast<float>(info.settings.threshold(Threshold::gain))},
      .wants_background = info.geometry.has_value()};
  round_stated_geometry(snapshot);
  snapshot.keep = what_to_keep(info, snapshot.goniometer, reduce_stills);
  snapshot.provisional = snapshot.wants_crystal_spots = snapshot.keep == Keep::stills;
  std::vector<std::string> reported_elsewhere;
  snapshot.given_cell = given_cell(info.settings, reported_elsewhere);
  if (header.saturation) snapshot.saturation = *header.saturation;
  if (info.settings.layout)
    snapshot.saturation = info.settings.layout->saturation.value_or(snapshot.saturation);
  if (header.size) snapshot.mask = initial_mask(header, info.settings);
  return snapshot;
}

MergeOptions merge_options(const SeriesInfo& series) {
  Settings settings = series.settings;
  if (series.mode != Mode::rotation)
    settings.thresholds.try_emplace(Threshold::target_multiplicity, stills_target_multiplicity);
  return {.space_group = settings.space_group,
          .cell = settings.cell,
          .targets = {.resolution = settings.threshold(Threshold::target_resolution),
                      .edge_resolution = series.geometry ? edge_resolution(*series.geometry) : 0,
                      .completeness = settings.threshold(Threshold::target_completeness),
                      .multiplicity = settings.threshold(Threshold::target_multiplicity),
                      .anomalous = settings.anomalous.value_or(false)}};
}

std::shared_ptr<const PixelMask> initial_mask(const SeriesHeader& header, const Settings& settings) {
  const ImageSize size = *header.size;
  const Bitmap* const stated = header.mask.get();
  PixelMask mask{Bitmap::cleared(size), Bitmap::cleared(size)};
  if (stated != nullptr && stated->size == size && *stated != mask.masked) {
    mask.masked = *stated;
    Bitmap doubtful = *stated;
    if (header.annotated && header.annotated->size == size) doubtful.add(*header.annotated);
    std::ranges::transform(doubtful.words, mask.working.words.begin(), std::bit_not{});
    // Clears the padding bits at the end of each row, which are not pixels.
    const std::uint32_t last_word = 0xFFFFFFFFU >> (words_per_row(size) * word_bits - size.width);
    for (int y = 0; y < size.height; ++y)
      mask.working.words[word_index(size, size.width - 1, y)] &= last_word;
  }
  if (settings.mask && settings.mask->size == size) mask.masked.add(*settings.mask);
  if (settings.layout && fault_of(*settings.layout, size).empty())
    mask.masked.add(unused_pixels(*settings.layout, size));
  return std::make_shared<const PixelMask>(std::move(mask));
}

}  // namespace braggd
