// A map's highest peaks, placed beside the model.
#pragma once

#include <span>

#include "crystal/maps/fourier.hpp"
#include "model/results/first_map.hpp"

namespace braggd {

/// Lists each peak once, however many symmetry mates it has. `density` is the 2mFo - DFc map, which the
/// views of the highest peak show too.
MapPeaks peaks_of_map(const DensityMap& map, const DensityMap& density, std::span<const ModelAtom> atoms,
                      const CrystalSymmetry& symmetry);

}  // namespace braggd
