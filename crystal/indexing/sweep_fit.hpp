// One refinement over a whole sweep. The geometry and each crystal's cell are the same throughout, while the
// crystal may turn and swell a little from one sector to the next.
#pragma once

#include <array>
#include <span>
#include <vector>

#include "crystal/indexing/geometry_fit.hpp"

namespace braggd {

/// A sample of one crystal's indexed spots, from all over a sweep.
struct SweepSpots {
  std::vector<CrystalSpots> sectors;  // in order of rotation, and all on the same axes

  // The fit sets these.
  Mat3 a_matrix;                        // the mean cell, in the orientation of `typical_sector()`
  std::array<double, 81> covariance{};  // of the cell, with the geometry's uncertainty

  /// Adds a sector at the end. A long sweep's sample is thinned evenly, so that its size is bounded.
  void add(CrystalSpots sector);
  /// The middle sector, unless the crystal has since slipped by degrees; then the last.
  [[nodiscard]] std::size_t typical_sector() const;
};

/// Refines the geometry, each crystal's cell, and each sector's A matrix. Every crystal needs a sector.
GeometryFit fit_sweep(const Experiment& header, const GeometryCorrection& start,
                      std::span<SweepSpots* const> crystals, HeaderTrust trust = HeaderTrust::usual);

}  // namespace braggd
