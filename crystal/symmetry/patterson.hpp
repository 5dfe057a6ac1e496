// Finds pseudo-translations, as large peaks of the Patterson function at low resolution.
#pragma once

#include <span>
#include <vector>

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

struct PattersonPeak {
  std::vector<Vec3> copies;  // the fractional vector and its distinct symmetry mates, opposites included
  double length{};           // angstrom, from the nearest lattice point
  double height{};           // as a fraction of the origin peak

  /// The fraction by which the peak and its copies raise the expected intensity of a reflection.
  [[nodiscard]] double modulation(Miller index) const;
};

/// The significant peaks, highest first. `reflections` are unique under `group`, and sorted by resolution.
/// Each is divided by its expected value. The axes of `a_matrix` must be reduced.
std::vector<PattersonPeak> patterson_peaks(std::span<const Normalised> reflections, const Mat3& a_matrix,
                                           const PointGroup& group);

}  // namespace braggd
