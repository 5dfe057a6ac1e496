// The Gaussian that models a reciprocal lattice point. Refinement fits this Gaussian and prediction uses it,
// so the predicted reflections agree with the observed spots.
#pragma once

#include "model/results/mixture.hpp"

namespace braggd {

/// The direction in which rotating the crystal moves `q` through the Ewald sphere fastest, with length |q|.
BRAGGD_HD inline Vec3 mosaic_direction(Vec3 q, Vec3 ray) {
  // Guards against division by zero.
  constexpr float least_divisor = 1e-20F;
  const Vec3 across = ray * dot(q, q) - q * dot(q, ray);
  return across * (norm(q) / (norm(across) + least_divisor));
}

/// The covariance that the crystal and the beam cause, without the error of a centroid. `ray` is the unit
/// vector of the diffracted beam, which is the Ewald sphere's normal. The mosaic blocks' finite size widens a
/// lattice point along it, by the same amount at every resolution.
BRAGGD_HD inline Mat3 crystal_covariance(const Spread& spread, Vec3 q, Vec3 ray) {
  const Vec3 mosaic = mosaic_direction(q, ray);
  return outer(ray, ray) * spread.size_variance + outer(mosaic, mosaic) * spread.mosaic_variance +
         outer(q, q) * spread.bandwidth_variance;
}

/// `travel` is how far the rotation moves a lattice point during the exposure, and the point may diffract
/// anywhere along it. A uniform distribution of unit width has a variance of 1/12.
BRAGGD_HD inline Mat3 travel_covariance(Vec3 travel) { return outer(travel, travel) * (1.0F / 12); }

/// The covariance of the residual A h - q, which is G in docs/methods-indexing.md. It sums the centroid's
/// error, the spot's travel (how far the rotation moves q during the exposure; 0 for a still), and the blur
/// from the mosaic blocks' finite size (`size_variance`), the mosaicity and the bandwidth.
BRAGGD_HD inline Mat3 residual_covariance(const Spread& spread, const ReciprocalSpot& reciprocal_spot) {
  return identity() * spread.position_variance + travel_covariance(reciprocal_spot.travel) +
         crystal_covariance(spread, reciprocal_spot.q, reciprocal_spot.ray);
}

/// The scattering vector, with the fit's shift applied.
BRAGGD_HD inline Vec3 shifted_q(const ReciprocalSpot& reciprocal_spot, PixelPosition shift_px) {
  return reciprocal_spot.q + reciprocal_spot.per_fast_px * shift_px.x +
         reciprocal_spot.per_slow_px * shift_px.y;
}

}  // namespace braggd
