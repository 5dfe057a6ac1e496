#pragma once

#include <span>

#include "crystal/indexing/lattice_fit.hpp"

namespace braggd {

struct DescribedLattice {
  Lattice lattice;       // its `a_matrix` is in the observations' frame
  Mat3 to_conventional;  // from the fit's indices to the conventional cell's
};

/// A refined lattice as users see it: with its symmetry and its conventional cell.
DescribedLattice describe(const LatticeFit& fit, std::span<const Observation> observations);

/// How far a spot lies from where the lattice puts it, in pixels.
PixelPosition miss_px(const LatticeFit& fit, const Observation& observation, Miller index);

}  // namespace braggd
