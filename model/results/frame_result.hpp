#pragma once

#include <array>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "model/experiment/lattice.hpp"
#include "model/results/reflection.hpp"
#include "model/results/spot.hpp"
#include "model/results/stage_times.hpp"

namespace braggd {

enum class FrameStatus { ok, corrupt, skipped, missing };

inline constexpr std::array frame_status_names{"ok", "corrupt", "skipped", "missing"};

constexpr std::string_view name(FrameStatus status) {
  return frame_status_names.at(static_cast<std::size_t>(status));
}

/// What is left out under overload, costliest first. A frame's `shed` counts them from the front.
inline constexpr std::array shed_stage_names{"index", "integrate", "reduce"};
enum class Shed { nothing = 0, indexing = 2, all_but_spots = 3 };

struct IndexedCrystal {
  Lattice lattice;
  std::vector<Reflection> reflections;  // every prediction, by index
};

struct FrameResult {
  std::int64_t number{};
  FrameStatus status{};
  std::string fault;  // why it is `corrupt` or `skipped`
  Clock::time_point arrival;
  StageTimes times;
  Shed shed{};

  double angle_rad{};  // at the start of the exposure
  std::vector<Spot> spots;
  int spots_no_ice{};
  bool shows_ice{};
  double spot_intensity{};
  std::optional<double> resolution;  // angstrom
  std::optional<double> background;  // counts a pixel
  std::uint64_t saturated_pixels{};
  bool blinded{};            // so much of the image is saturated that spots cannot be seen
  float spot_radius_px = 1;  // r.m.s., of the median spot; 1 at least, since pixels blur sharper ones
  bool hit{};
  std::vector<IndexedCrystal> crystals;  // strongest first
  int reflections{};                     // how many were integrated
  std::optional<double> i_over_sigma;

  /// What a grid's box counts. Spots that stray from their rings, where there is little but ice, are ice too.
  [[nodiscard]] int crystal_spots() const {
    return shows_ice && crystals.empty() && 2 * spots_no_ice < std::ssize(spots) ? 0 : spots_no_ice;
  }
};

}  // namespace braggd
