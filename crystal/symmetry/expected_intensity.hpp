// What to expect of a normalised intensity, given the crystal's anisotropy and pseudo-translations.
#pragma once

#include <span>
#include <vector>

#include "crystal/symmetry/anisotropy_fit.hpp"
#include "crystal/symmetry/patterson.hpp"

namespace braggd {

struct IntensityTrends {
  AnisotropyFit anisotropy;
  std::vector<PattersonPeak> translations;  // highest first
};

/// Sets each intensity's `expected` value, and returns the trends that it follows. The intensities are on
/// `reduced_axes`, are on one scale, and may repeat. Axial reflections have no say.
IntensityTrends set_expected(std::span<Normalised> intensities, const Mat3& reduced_axes,
                             const PointGroup& group);

}  // namespace braggd
