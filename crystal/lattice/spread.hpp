// The Gaussian that stands for a reciprocal lattice point. Refinement fits it and prediction uses it,
// so a spot is predicted where the spots that were seen say it should be.
#pragma once

#include "model/results/reflection.hpp"

namespace braggd {

/// The way in which a turn of the crystal moves `q` through the Ewald sphere fastest, scaled by |q|.
BRAGGD_HD inline Vec3 mosaic_direction(Vec3 q, Vec3 ray) {
  const Vec3 across = ray * dot(q, q) - q * dot(q, ray);
  return across * (norm(q) / (norm(across) + 1e-20F));
}

/// The covariance that the crystal and the beam cause, without the error of a centroid.
BRAGGD_HD inline Mat3 crystal_covariance(const Spread& spread, Vec3 q, Vec3 ray) {
  const Vec3 mosaic = mosaic_direction(q, ray);
  return outer(ray, ray) * spread.size_variance + outer(mosaic, mosaic) * spread.mosaic_variance +
         outer(q, q) * spread.bandwidth_variance;
}

/// A lattice point may be anywhere along its sweep when it diffracts.
BRAGGD_HD inline Mat3 travel_covariance(Vec3 travel) { return outer(travel, travel) * (1.0F / 12); }

}  // namespace braggd
