// The resolution limit of the finished data, and their statistics within it.
#pragma once

#include <optional>
#include <span>

#include "crystal/symmetry/crystal_symmetry.hpp"
#include "model/results/finished.hpp"

namespace braggd {

/// A merged reflection, with the agreement of its observations.
struct UniqueReflection : MergedReflection {
  Agreement agreement;
};

/// All are in angstrom.
struct ResolutionLimits {
  std::optional<double> d_min, d_max;  // the user's
  double detector_edge{};              // 0 if it is not known
};

/// The overall shell begins no lower than the measured reflections. The user's limits are ignored if
/// they leave no reflection. There must be at least one reflection. The Wilson B is left empty.
TableOne table_one(std::span<const UniqueReflection> reflections, const CrystalSymmetry& symmetry,
                   const ResolutionLimits& limits);

}  // namespace braggd
