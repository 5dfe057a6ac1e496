// Plans a rotation from screening shots. docs/strategy.md has the rules.
#pragma once

#include <vector>

#include "model/experiment/bitmap.hpp"
#include "model/results/frame_result.hpp"
#include "model/results/merge_options.hpp"
#include "model/results/observation.hpp"
#include "model/results/strategy.hpp"

namespace braggd {

/// What the screening shots show.
struct Screening {
  Experiment experiment;  // refined
  double header_distance_mm{};
  Bitmap masked;
  Lattice lattice;                       // from all the shots together
  std::vector<IndexedCrystal> crystals;  // the strongest of each indexed frame; at least one
  double spot_resolution{};              // angstrom
  double spot_radius_px{};
  double gain{};
};

struct StrategyOptions {
  MergeOptions merging;                    // the targets, and any space group and cell
  double nearest_distance_mm{};            // 0 if it is not known
  double most_exposure_factor = INFINITY;  // for each degree, from the overloads
  std::vector<Dataset> earlier;            // of the crystal's group
};

/// Throws NotMerged if the lattice does not allow the given space group.
Strategy plan_strategy(const Screening& screening, const StrategyOptions& options);

}  // namespace braggd
