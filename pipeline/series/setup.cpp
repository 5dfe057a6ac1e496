#include "pipeline/series/setup.hpp"

#include <fmt/chrono.h>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <random>

#include "crystal/indexing/given_cell.hpp"
#include "crystal/integration/edge_resolution.hpp"
#include "crystal/integration/ewald_crossings.hpp"
#include "pipeline/series/panel_setup.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// The direction of a stream's scanned axis, once the axes that carry it have turned it.
void take_named_axes(std::span<const NamedAxis> axes, const SeriesHeader& header, Settings& settings) {
  std::optional<Vec3> scanned;
  for (const auto& [name, vector] : axes) {
    if (scanned && header.axis_angles_rad.contains(name))
      scanned = rotation(vector, header.axis_angles_rad.at(name)) * *scanned;
    if (name == header.scan_axis) scanned = vector;
  }
  if (scanned) settings.rotation_axis = scanned;
}

/// A geometry file's wavelength and gain count only if nothing else states them, since the file outlives
/// them.
Settings settings_of(const SeriesHeader& header) {
  Settings settings = overlay(header.stated, header.user);
  if (settings.goniometer) take_named_axes(*settings.goniometer, header, settings);
  if (header.two_theta_rad != 0 && !settings.two_theta_axis && header.why_no_pose.empty())
    settings.two_theta_axis = settings.rotation_axis.value_or(default_rotation_axis);
  if (!settings.layout) return settings;
  if (!settings.wavelength) settings.wavelength = settings.layout->wavelength;
  if (settings.layout->gain) settings.thresholds.try_emplace(Threshold::gain, *settings.layout->gain);
  if (settings.layout->gain_per_ev > 0 && settings.wavelength)
    settings.thresholds.try_emplace(
        Threshold::gain, settings.layout->gain_per_ev * electronvolt_angstroms / *settings.wavelength);
  return settings;
}

std::optional<Mat3> mount_of(const SeriesHeader& header, const Settings& settings) {
  if (!settings.goniometer || header.axis_angles_rad.empty()) return header.mount;
  Mat3 mount = identity();
  for (const auto& [name, vector] : *settings.goniometer) {
    if (name != header.scan_axis && header.axis_angles_rad.contains(name))
      mount = rotation(vector, header.axis_angles_rad.at(name)) * mount;
  }
  return mount;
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

RadialShells radial_shells_of(const Geometry& geometry, const Settings& settings) {
  const auto count = static_cast<int>(settings.threshold(Threshold::radial_bins));
  return {count, max_inverse_d_of(geometry) / static_cast<float>(std::max(count, 1)),
          settings.polarisation.value_or(synchrotron_polarisation)};
}

/// What the stored values of floats are multiplied by, as they are decoded; 1 for integers.
float float_scale(const SeriesHeader& header, const Settings& settings) {
  return header.has_float_pixels
             ? counts_per_float_photon / static_cast<float>(settings.threshold(Threshold::gain))
             : 1;
}

SpotThresholds spot_thresholds(const SeriesHeader& header, const Settings& settings) {
  const auto counts = [&](Threshold which) {
    return static_cast<float>(settings.threshold(which)) * float_scale(header, settings);
  };
  return {static_cast<float>(settings.threshold(Threshold::spot_sigma)),
          static_cast<int>(std::ceil(settings.threshold(Threshold::spot_min_pixels))),
          {counts(Threshold::gain), counts(Threshold::read_noise)}};
}

/// Records a problem if the cell and the space group, each valid alone, are incompatible.
std::optional<KnownCrystal> checked_cell(const Settings& settings, std::vector<std::string>& problems) try {
  return given_crystal(settings);
} catch (const InputError& error) {
  problems.push_back(std::string("cell: ") + error.what());
  return std::nullopt;
}

}  // namespace

void describe_values(const SeriesHeader& header, const Settings& settings, Frame& frame) {
  // Counting detectors have no read noise, and no gain to speak of.
  const bool integrates =
      settings.threshold(Threshold::read_noise) > 0 || settings.threshold(Threshold::gain) > 1;
  if (integrates && frame.format.negatives == Negatives::flags && frame.encoding != Encoding::byte_offset)
    frame.format.negatives = Negatives::noise;
  if (frame.values == StoredValues::floats) {
    frame.value_scale = float_scale(header, settings);
  } else if (const double factor = settings.threshold(Threshold::poisson_compression); factor > 0) {
    frame.values = StoredValues::square_roots;
    frame.value_scale = static_cast<float>(factor);
  }
}

std::vector<std::string> bad_settings(const SeriesHeader& header, const Settings& settings) {
  std::vector<std::string> problems = header.bad_settings;
  checked_cell(settings, problems);
  if (settings.split && mode_of(settings) != Mode::stills)
    problems.emplace_back("split: only stills can be split into states");
  if (settings.mask && header.size && settings.mask->size != header.size) {
    problems.push_back(fmt::format("mask: it is {} x {}, and the images are {} x {}",
                                   settings.mask->size.width, settings.mask->size.height, header.size->width,
                                   header.size->height));
  }
  return problems;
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
  if (missing_geometry(header, settings).empty()) {
    info.geometry = place_detector(header, settings);
    info.radial_shells = radial_shells_of(*info.geometry, settings);
  }
  return info;
}

Snapshot initial_snapshot(const SeriesHeader& header, const SeriesInfo& info, bool reduce_stills) {
  Snapshot snapshot{.geometry = info.geometry,
                    .goniometer = {info.settings.rotation_axis.value_or(default_rotation_axis),
                                   header.start_angle_rad, info.settings.oscillation_rad.value_or(0),
                                   info.settings.wedges, mount_of(header, info.settings)},
                    .thresholds = spot_thresholds(header, info.settings),
                    .wants_read_noise = !info.settings.thresholds.contains(Threshold::read_noise),
                    .radial_shells = info.radial_shells,
                    .wants_background = info.geometry.has_value()};
  round_stated_geometry(snapshot);
  snapshot.keep = what_to_keep(info, snapshot.goniometer, reduce_stills);
  snapshot.provisional = snapshot.wants_crystal_spots = snapshot.keep == Keep::stills;
  std::vector<std::string> reported_elsewhere;
  snapshot.given_cell = checked_cell(info.settings, reported_elsewhere);
  if (header.saturation) snapshot.saturation = *header.saturation;
  if (info.settings.layout)
    snapshot.saturation = info.settings.layout->saturation.value_or(snapshot.saturation);
  snapshot.saturation = static_cast<std::uint32_t>(std::min<double>(
      static_cast<double>(snapshot.saturation) * float_scale(header, info.settings), Snapshot().saturation));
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
                      .anomalous = settings.anomalous.value_or(false)},
          .keep_all = settings.keep_all.value_or(false),
          .cluster = settings.cluster,
          .split = settings.split};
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
