// What may be said about one series. A header, the options and the user data each fill one of these.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "model/geometry.hpp"
#include "model/lattice.hpp"

namespace braggd {

enum class Mode { stills, grid, rotation };

inline constexpr std::array mode_names{"stills", "grid", "rotation"};

constexpr std::string_view name(Mode mode) { return mode_names.at(static_cast<std::size_t>(mode)); }

constexpr float synchrotron_polarisation = 0.999F;

struct Grid {
  int columns{}, rows{};
  bool snake{}, vertical{};
};

struct Settings {
  std::optional<Mode> mode;
  std::optional<Grid> grid;
  std::optional<Wedges> wedges;
  std::optional<Cell> cell;
  std::optional<std::string> space_group;
  std::optional<double> oscillation_rad;
  std::optional<float> wavelength;  // angstrom
  std::optional<DetectorPose> detector_pose;
  std::optional<PixelPosition> beam_centre;  // moves the pose, as does the distance
  std::optional<float> distance_mm;
  std::optional<Vec3> rotation_axis;
  std::optional<float> polarisation;  // the share that is horizontal
  std::optional<std::string> group;
  std::optional<std::string> folder;
  std::optional<std::string> image_file;
  std::optional<std::string> tag;
};

/// `lower`, with whatever `upper` sets put in its place.
inline Settings overlay(Settings lower, const Settings& upper) {
  // A pose says where the beam falls, so it also replaces a centre and distance from below.
  if (upper.detector_pose) {
    lower.beam_centre.reset();
    lower.distance_mm.reset();
  }
  const auto take = [&](auto... members) {
    ((lower.*members = upper.*members ? upper.*members : lower.*members), ...);
  };
  take(&Settings::mode, &Settings::grid, &Settings::wedges, &Settings::cell, &Settings::space_group,
       &Settings::oscillation_rad, &Settings::wavelength, &Settings::detector_pose, &Settings::beam_centre,
       &Settings::distance_mm, &Settings::rotation_axis, &Settings::polarisation, &Settings::group,
       &Settings::folder, &Settings::image_file, &Settings::tag);
  return lower;
}

}  // namespace braggd
