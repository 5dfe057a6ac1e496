// The partiality of a still's reflection. A reciprocal lattice point has a width w across the Ewald sphere,
// which is due to the size of the mosaic blocks, to their spread of orientations and to the beam's bandwidth.
// The partiality is the relative height of its profile at the sphere. The equations are in
// docs/methods-scaling.md.
#pragma once

#include <algorithm>
#include <array>
#include <span>
#include <vector>

#include "crystal/numerics/exponential.hpp"
#include "model/results/still.hpp"

namespace braggd {

/// How strongly a still shows one reflection.
struct Excitation {
  float peak{};  // what the merged intensity would be multiplied by, if the offset were 0
  float partiality{};

  /// The expected intensity over the merged intensity.
  [[nodiscard]] BRAGGD_HD float factor() const { return peak * partiality; }

  /// The variance that the model's relative `error` adds to an observation whose merged intensity is
  /// `merged`. A crystal has a finite number of blocks, so this is like the variance of counting those that
  /// diffract.
  [[nodiscard]] BRAGGD_HD float model_variance(float error, float merged) const {
    constexpr float tail_error = 0.003F;  // empirical: far tails are uncertain by at least this
    return square(error * merged * peak) * (partiality + tail_error);
  }
};

/// The partiality model's values for one reflection.
struct Partial : Excitation {
  float lattice_point_variance{};                          // w^2, in 1/angstrom^2
  float block_share{}, mosaic_share{}, bandwidth_share{};  // of w^2
  float offset{};          // r: the post-refined distance from the Ewald sphere, in 1/angstrom
  float sigmas_squared{};  // (r / w)^2
  float tails{};           // 0 for a Gaussian profile
  float log_partiality{};
};

/// The terms that correct an Ewald offset, as in CrystalFit. The beam is along z.
BRAGGD_HD inline std::array<float, 5> offset_terms(Vec3 q) {
  return {q.x, q.y, dot(q, q), q.x * q.x - q.y * q.y, 2 * q.x * q.y};
}

/// A crystal's fit, with the values that all its reflections share computed once.
class PartialityModel {
 public:
  BRAGGD_HD explicit PartialityModel(const CrystalFit& fit)
      : fit_(fit),
        point_variance_(std::exp(2 * fit.log_point_sigma)),
        mosaic_variance_(std::exp(2 * fit.log_mosaicity)),
        bandwidth_variance_(std::exp(2 * fit.log_bandwidth)),
        tails_(std::exp(fit.log_tails)) {}

  [[nodiscard]] BRAGGD_INLINE Partial of(Vec3 q, float ewald_offset) const {
    constexpr float reference_sigma = 3e-4F;     // w_ref, in 1/angstrom; a convention that sets the scale
    constexpr float largest_log_scale = 15.0F;   // keeps a diverging fit finite
    constexpr float largest_scale = 3269017.4F;  // its exponential
    constexpr float least_tails = 1e-3F;         // as good as a Gaussian, and safe to divide by
    const std::array<float, 5> terms = offset_terms(q);
    const float q_squared = terms[2];
    // Half of the anisotropy's logarithm, whose exponential is taken to first order.
    const float stretch =
        1 + (fit_.mosaic_anisotropy[0] * terms[3] + fit_.mosaic_anisotropy[1] * terms[4]) / (2 * q_squared);
    const float mosaic = mosaic_variance_ * q_squared * square(stretch);
    const float bandwidth = bandwidth_variance_ * square(q.z);  // on the sphere, |qz| is wavelength * q^2 / 2
    Partial partial;
    partial.lattice_point_variance = point_variance_ + mosaic + bandwidth;
    const float per_width_squared = 1 / partial.lattice_point_variance;
    partial.block_share = point_variance_ * per_width_squared;
    partial.mosaic_share = mosaic * per_width_squared;
    partial.bandwidth_share = bandwidth * per_width_squared;
    partial.offset = ewald_offset;
    for (int i = 0; i < 5; ++i) partial.offset += fit_.offset_terms[i] * terms[i];
    partial.sigmas_squared = square(partial.offset) * per_width_squared;
    const float log_scale =
        std::max(fit_.log_scale - fit_.b_factor * q_squared / 2, float{-largest_log_scale});
    partial.peak = largest_scale * exp_of_minus(largest_log_scale - log_scale) * reference_sigma *
                   std::sqrt(per_width_squared);
    // The spectrum is taken as Gaussian, so it dilutes the crystal's tails as it would dilute a kurtosis.
    partial.tails = tails_ * square(1 - partial.bandwidth_share) + least_tails;
    partial.log_partiality = -plain_log(1 + partial.tails * partial.sigmas_squared) / (2 * partial.tails);
    partial.partiality = exp_of_minus(-partial.log_partiality);
    return partial;
  }

 private:
  CrystalFit fit_;
  float point_variance_, mosaic_variance_, bandwidth_variance_, tails_;
};

/// The same as `PartialityModel::of` gives for each observation, but several times sooner.
std::vector<Excitation> excitations_of(std::span<const PartialObservation> observations,
                                       const CrystalFit& fit);

}  // namespace braggd
