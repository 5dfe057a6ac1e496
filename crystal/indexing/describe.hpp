// Turns a refined lattice into the figures that users see: its cells and its positional residuals.
#pragma once

#include <span>

#include "crystal/indexing/indexer.hpp"

namespace braggd {

/// A refined lattice as users see it: with its symmetry imposed, on its conventional cell.
Lattice describe(const FoundLattice& lattice, std::span<const ReciprocalSpot> reciprocal_spots);

/// Like `describe`, but without the number of indexed spots and the r.m.s.d.
Lattice describe_cell(const KnownCrystal& crystal, const std::array<double, 81>& covariance);

/// Each spot's observed position on the detector minus its predicted position, in pixels.
std::vector<PixelPosition> misses_px(const LatticeFit& fit, std::span<const IndexedSpot> spots,
                                     std::span<const ReciprocalSpot> reciprocal_spots);

/// The `misses_px`, each less the mean of the others on its panel. That takes out the error
/// of a panel that has not been refined yet, which says nothing against the lattice.
std::vector<PixelPosition> misses_within_panels(const LatticeFit& fit, std::span<const IndexedSpot> spots,
                                                std::span<const ReciprocalSpot> reciprocal_spots);

/// The r.m.s. distance on the detector between the indexed spots and their lattice points.
double rmsd_px(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots);

}  // namespace braggd
