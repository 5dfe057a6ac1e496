// The settings of one series. The header, the options and the user data each supply a Settings.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include <map>
#include <memory>
#include "model/experiment/bitmap.hpp"
#include "model/experiment/geometry.hpp"
#include "model/experiment/grid.hpp"
#include "model/experiment/lattice.hpp"
#include "model/experiment/split.hpp"

namespace braggd {

enum class Mode { stills, grid, rotation };

inline constexpr std::array mode_names{"stills", "grid", "rotation"};

constexpr std::string_view name(Mode mode) { return mode_names.at(static_cast<std::size_t>(mode)); }

/// The default horizontally polarised fraction. A synchrotron's beam is almost wholly polarised.
constexpr float synchrotron_polarisation = 0.999F;

/// The thresholds for warnings, decisions and spots, in the order of `threshold_keys`.
enum class Threshold {
  target_resolution,  // angstrom; 0: as far as the data go, up to the detector's edge
  target_completeness,
  target_multiplicity,
  damage_warning,               // the fraction of the intensity lost at the target resolution
  damage_stop,                  // likewise
  overload_warning,             // the fraction of the spots that are saturated
  overload_limit,               // likewise
  grid_min_spots,               // the fewest spots in a crystal's best box
  grid_share,                   // a crystal's other boxes have at least this fraction of its best box's spots
  target_anomalous_resolution,  // angstrom; 0: enough_data does not wait for anomalous signal
  min_distance,                 // mm; 0: not known
  spot_sigma,                   // this and the rest are the spot finder's
  spot_min_pixels,
  gain,
  read_noise,  // counts; measured from the first frame, unless it is given
  poisson_compression,
  radial_bins,
};

/// The sums of a radial profile's shells must fit a GPU's shared memory.
constexpr int most_radial_shells = 4096;

/// A threshold's name, default value (`usual`), allowed range and help text.
struct ThresholdKey {
  const char* name;
  double usual, least, most;
  const char* help;
};

inline constexpr std::array<ThresholdKey, 17> threshold_keys{{
    {"target_resolution", 0, 0.4, 20, "Where enough_data and damage are judged, in angstrom"},
    {"target_completeness", 0.95, 0, 1, "For enough_data"},
    {"target_multiplicity", 3, 0, 1e6, "For enough_data; 30 for stills, unless it is given"},
    {"damage_warning", 0.5, 0, 1, "The share of intensity lost at that resolution, for radiation_damage"},
    {"damage_stop", 0.85, 0, 1, "The same, for stop_for_damage"},
    {"overload_warning", 0.001, 1e-6, 1, "The share of saturated spots, for overloads"},
    {"overload_limit", 0.005, 1e-6, 1, "The same, for lower_transmission"},
    {"grid_min_spots", 10, 1, 1e6, "The fewest spots in a crystal's best box"},
    {"grid_share", 0.5, 0.01, 1, "The share of those that its other boxes have"},
    {"target_anomalous_resolution", 0, 0.4, 20,
     "enough_data waits for anomalous signal this far, in angstrom"},
    {"min_distance", 0, 1, 1e4, "The nearest that a strategy may bring the detector, in mm"},
    {"spot_sigma", 3, 0.5, 100, "How far a spot's pixels stand above the background, in sigmas"},
    {"spot_min_pixels", 3, 1, 100, "The fewest pixels in a spot"},
    {"gain", 1, 0.01, 1e4, "The detector's counts for each photon"},
    {"read_noise", 0, 0, 1e4, "In counts, r.m.s.; else it is measured from the negative pixels"},
    {"poisson_compression", 0, 0, 16,
     "The pixels are the counts' square roots times this, as from Jungfraujoch"},
    {"radial_bins", 512, 0, most_radial_shells, "The shells of each frame's radial profile; 0 gives none"},
}};

/// Stills need a far higher multiplicity than rotations, because their partialities are only roughly known.
constexpr double stills_target_multiplicity = 30;

struct DetectorLayout;
struct Reference;

/// The content is null for a file that a series' own settings name, until the series reads it.
struct ReferenceFile {
  std::string path;
  std::shared_ptr<const Reference> content;
};

/// A file that holds a series' frames from `first_frame` up to the next such file's.
struct ImageFile {
  std::string path;
  std::int64_t first_frame{};
  std::string dataset;  // the images' path inside an HDF5 file; empty for a CBF file
  int dimensions = 2;   // of that dataset: 3 for a stack of images, and 4 if each has channels
};

/// One axis of a goniometer, as it points when all the axes are at 0.
struct NamedAxis {
  std::string name;  // as in the header, in lower case and without underscores
  Vec3 vector;
};

struct Settings {
  std::optional<Mode> mode;
  std::optional<Grids> grid;
  std::optional<Wedges> wedges;
  std::optional<Cell> cell;
  std::optional<std::string> space_group;
  std::optional<double> oscillation_rad;
  std::optional<float> wavelength;  // angstrom
  std::optional<DetectorPose> detector_pose;
  std::shared_ptr<const DetectorLayout> layout;  // the detector's panels, in place of `detector_pose`
  std::optional<PixelPosition> beam_centre;      // this and `distance_mm` move the detector's pose
  std::optional<float> distance_mm;
  std::optional<float> pixel_mm;
  std::optional<std::string> sensor_material;
  std::optional<float> sensor_thickness_mm;
  std::optional<Vec3> rotation_axis;
  std::optional<std::vector<NamedAxis>> goniometer;  // from the axis that holds the sample to the outermost
  std::optional<Vec3> two_theta_axis;
  std::optional<Vec3> poni_rotations_rad;  // pyFAI's rot1, rot2 and rot3
  std::optional<std::string>
      geometry_file;                  // named by a series' own settings, until it is read into `layout`
  std::optional<float> polarisation;  // the horizontally polarised fraction
  std::optional<std::string> group;
  std::optional<std::string> folder;
  std::optional<std::string> image_file;
  std::optional<std::string> tag;
  std::optional<bool> anomalous;     // enough_data needs both Friedel mates
  std::optional<bool> cell_is_hint;  // if the data have another cell, the series goes on with that one
  std::map<Threshold, double> thresholds;
  std::shared_ptr<const Bitmap> mask;  // pixels to mask, in addition to the detector's own mask
  std::optional<std::vector<ReferenceFile>> references;
  std::optional<double> d_min, d_max;  // angstrom: the limits of the finished data, in place of the estimate
  std::optional<bool> keep_all;        // no frames or members are left out for their intensities
  std::optional<std::int64_t> data_collection_id;             // ISPyB's
  std::shared_ptr<const std::vector<ImageFile>> image_files;  // null for a stream
  std::shared_ptr<const Split> split;
  std::optional<std::string> split_file;  // like `geometry_file`
  std::optional<int> cluster;
  std::optional<std::string> results_folder;  // chosen by a command, and never by the series
  std::optional<std::string> metadata;        // a JSON object, as text
  std::optional<bool> ranks_by_quality;       // a grid's crystals
  std::optional<bool> wants_strategy;

  [[nodiscard]] double threshold(Threshold which) const {
    return thresholds.contains(which) ? thresholds.at(which)
                                      : threshold_keys.at(static_cast<std::size_t>(which)).usual;
  }
};

/// Returns `lower`, with every value that `upper` sets overriding it.
inline Settings overlay(Settings lower, const Settings& upper) {
  // A pose fixes the beam centre, the distance and the tilts, so it also overrides those settings of `lower`.
  if (upper.detector_pose || upper.layout) {
    lower.detector_pose.reset();
    lower.layout.reset();
    lower.beam_centre.reset();
    lower.distance_mm.reset();
    lower.poni_rotations_rad.reset();
  }
  const auto take = [&](auto... members) {
    ((lower.*members = upper.*members ? upper.*members : lower.*members), ...);
  };
  take(&Settings::mode, &Settings::grid, &Settings::wedges, &Settings::cell, &Settings::space_group,
       &Settings::oscillation_rad, &Settings::wavelength, &Settings::detector_pose, &Settings::beam_centre,
       &Settings::distance_mm, &Settings::rotation_axis, &Settings::polarisation, &Settings::group,
       &Settings::folder, &Settings::image_file, &Settings::tag, &Settings::anomalous, &Settings::pixel_mm,
       &Settings::mask, &Settings::cell_is_hint);
  take(&Settings::references, &Settings::d_min, &Settings::d_max, &Settings::keep_all,
       &Settings::data_collection_id, &Settings::image_files, &Settings::layout, &Settings::sensor_material,
       &Settings::sensor_thickness_mm, &Settings::goniometer, &Settings::two_theta_axis,
       &Settings::poni_rotations_rad, &Settings::geometry_file);
  take(&Settings::split, &Settings::split_file, &Settings::cluster, &Settings::results_folder,
       &Settings::metadata, &Settings::ranks_by_quality, &Settings::wants_strategy);
  for (const auto& [which, value] : upper.thresholds) lower.thresholds[which] = value;
  return lower;
}

}  // namespace braggd
