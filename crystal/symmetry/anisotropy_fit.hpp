// Fits the part of the fall-off with resolution that depends on the direction.
#pragma once

#include <array>
#include <span>

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {

struct AnisotropyFit {
  Mat3 tensor;                        // square angstrom, with no trace; in the frame of the A matrix
  std::array<double, 3> principal{};  // its eigenvalues, ascending
  Vec3 weakest;                       // the unit eigenvector of the largest
  double range_sigma{};               // of the largest eigenvalue less the smallest

  /// The factor on the intensity at a scattering vector.
  [[nodiscard]] float factor_at(Vec3 q) const;
};

/// `reflections` are unique under `group`, and sorted by resolution. The tensor has the group's symmetry, as
/// `a_matrix` must.
AnisotropyFit fit_anisotropy(std::span<const Normalised> reflections, const Mat3& a_matrix,
                             const PointGroup& group);

}  // namespace braggd
