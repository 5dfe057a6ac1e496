// The result of analysing one frame.
#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/experiment/lattice.hpp"
#include "model/results/radial_profile.hpp"
#include "model/results/reflection.hpp"
#include "model/results/spot.hpp"
#include "model/results/stage_times.hpp"

namespace braggd {

enum class FrameStatus { ok, corrupt, skipped, missing };

inline constexpr std::array frame_status_names{"ok", "corrupt", "skipped", "missing"};

constexpr std::string_view name(FrameStatus status) {
  return frame_status_names.at(static_cast<std::size_t>(status));
}

/// To shed is to leave out stages of a frame's analysis because the queue is nearly full. These are the
/// stages, costliest first. The value of a Shed is how many of them are left out, counting from the first.
inline constexpr std::array shed_stage_names{"index", "integrate", "reduce"};
enum class Shed { nothing = 0, indexing = 2, all_but_spots = 3 };

struct IndexedCrystal {
  Lattice lattice;
  std::vector<Reflection> reflections;  // every predicted reflection, sorted by index
  Spread spread;
  float max_inverse_d{};  // 1/angstrom: how far the reflections were predicted
};

struct FrameResult {
  std::int64_t number{};
  FrameStatus status{};
  std::string fault;  // why the frame is `corrupt` or `skipped`
  Clock::time_point arrival;
  StageTimes times;
  Shed shed{};

  double angle_rad{};  // at the start of the exposure
  std::vector<Spot> spots;
  int spots_no_ice{};
  bool shows_ice{};
  double spot_intensity{};
  std::optional<double> resolution;  // angstrom
  std::optional<double> background;  // counts per pixel
  RadialProfile radial_profile;      // empty without a geometry
  std::uint64_t saturated_pixels{};
  bool blinded{};            // so much of the image is saturated that spots cannot be seen
  float spot_radius_px = 1;  // the median spot's r.m.s. radius; at least 1, since pixels blur sharper spots
  bool hit{};
  std::vector<IndexedCrystal> crystals;  // strongest first
  int reflections{};                     // how many were integrated
  std::optional<double> i_over_sigma;

  /// The spot count for a grid scan's box. It is 0 if the frame shows ice, has no lattice, and has most of
  /// its spots on ice rings, because the remaining spots are then probably ice too.
  [[nodiscard]] int crystal_spots() const {
    return shows_ice && crystals.empty() && 2 * spots_no_ice < std::ssize(spots) ? 0 : spots_no_ice;
  }
};

}  // namespace braggd
