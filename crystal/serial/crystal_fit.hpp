// Scales and post-refines one still crystal against the running merge, by iteratively reweighted
// Gauss-Newton steps. A lattice point is a Gaussian, and a reflection's partiality is its height at the
// sphere.
#pragma once

#include <algorithm>

#include "model/results/still.hpp"

namespace braggd {

/// How a crystal's fit sees one of its reflections.
struct Partial {
  float width_squared{};  // of its lattice point, through the sphere
  float size_share{};     // of that; the rest is mosaic
  float offset{};
  float sigmas_squared{};
  float peak{};  // what the merged intensity would be multiplied by, if the offset were 0
  float partiality{};

  [[nodiscard]] BRAGGD_HD float factor() const { return peak * partiality; }

  /// Of an observation whose merged intensity is `merged`. The tails are less sure than the peak.
  [[nodiscard]] BRAGGD_HD float model_variance(float error, float merged) const {
    return square(error * merged * peak) * (square(partiality) * (1 + sigmas_squared) + 0.01F);
  }
};

BRAGGD_HD inline std::array<float, 5> bend_terms(Vec3 q) {
  return {q.x, q.y, q.x * q.x, q.y * q.y, q.x * q.y};
}

/// A fit, with what its reflections share worked out once.
class PartialityModel {
 public:
  BRAGGD_HD explicit PartialityModel(const CrystalFit& fit)
      : fit_(fit),
        size_squared_(std::exp(2 * fit.log_point_sigma)),
        mosaic_squared_(std::exp(2 * fit.log_mosaic)) {}

  [[nodiscard]] BRAGGD_HD Partial of(Vec3 q, float ewald_offset) const {
    constexpr float usual_width = 3e-4F;
    Partial partial{size_squared_ + mosaic_squared_ * dot(q, q)};
    const float per_width_squared = 1 / partial.width_squared;
    const std::array<float, 5> terms = bend_terms(q);
    partial.size_share = size_squared_ * per_width_squared;
    partial.offset = ewald_offset;
    for (int i = 0; i < 5; ++i) partial.offset += fit_.curvature[i] * terms[i];
    partial.sigmas_squared = square(partial.offset) * per_width_squared;
    partial.peak = std::exp(std::clamp(fit_.log_scale - fit_.b_factor * dot(q, q) / 2, -15.0F, 15.0F)) *
                   usual_width * std::sqrt(per_width_squared);
    partial.partiality = std::exp(-partial.sigmas_squared / 2);
    return partial;
  }

 private:
  CrystalFit fit_;
  float size_squared_, mosaic_squared_;
};

constexpr int crystal_parameters = 9;
using CrystalVector = std::array<float, crystal_parameters>;

/// How far a crystal is expected to lie from the typical one. Steps are in these units.
BRAGGD_HD inline CrystalVector crystal_priors() {
  return {2, 15, 5e-4F, 5e-4F, 1e-3F, 1e-3F, 1e-3F, 0.5F, 0.5F};
}

BRAGGD_HD inline CrystalFit moved(CrystalFit fit, const CrystalVector& steps) {
  const CrystalVector priors = crystal_priors();
  fit.log_scale += steps[0] * priors[0];
  fit.b_factor += steps[1] * priors[1];
  for (int i = 0; i < 5; ++i) fit.curvature[i] += steps[2 + i] * priors[2 + i];
  fit.log_point_sigma += steps[7] * priors[7];
  fit.log_mosaic += steps[8] * priors[8];
  return fit;
}

/// Of the logarithm of the factor.
BRAGGD_HD inline CrystalVector log_slopes(const Partial& partial, Vec3 q) {
  const std::array<float, 5> terms = bend_terms(q);
  const float by_offset = -partial.offset / partial.width_squared;
  const float by_width = partial.sigmas_squared - 1;
  CrystalVector slopes{1,
                       -dot(q, q) / 2,
                       by_offset * terms[0],
                       by_offset * terms[1],
                       by_offset * terms[2],
                       by_offset * terms[3],
                       by_offset * terms[4],
                       by_width * partial.size_share,
                       by_width * (1 - partial.size_share)};
  const CrystalVector priors = crystal_priors();
  for (int i = 0; i < crystal_parameters; ++i) slopes[i] *= priors[i];
  return slopes;
}

/// Where Cauchy's weight has fallen to a half.
constexpr float halving_chi_squared = 12;

struct CrystalEquations {
  std::array<CrystalVector, crystal_parameters> normal{};  // its lower half
  CrystalVector neg_gradient{};
  float error_seen{}, error_expected{};

  BRAGGD_HD void add(const PartialObservation& observation, const Partial& partial, float error) {
    const float expected = observation.reference * partial.factor();
    const float of_model = partial.model_variance(error, observation.reference);
    const float per_variance =
        1 / (observation.variance + observation.reference_variance * square(partial.factor()) + of_model);
    const float residual = observation.intensity - expected;
    const float chi_squared = square(residual) * per_variance;
    const float weight = per_variance / (1 + chi_squared / halving_chi_squared);
    const CrystalVector slopes = log_slopes(partial, observation.q);
    for (int i = 0; i < crystal_parameters; ++i) {
      neg_gradient[i] += weight * residual * expected * slopes[i];
      for (int j = 0; j <= i; ++j) normal[i][j] += weight * square(expected) * slopes[i] * slopes[j];
    }
    error_seen += of_model * per_variance * std::min(chi_squared, 9.0F);
    error_expected += of_model * per_variance;
  }

  /// By elimination, with the priors added.
  template <class Team>
  BRAGGD_HD CrystalVector step_from(const CrystalVector& present) {
    for (int i = 0; i < crystal_parameters; ++i) {
      neg_gradient[i] = Team::sum(neg_gradient[i]) - present[i];
      for (int j = 0; j <= i; ++j) normal[i][j] = Team::sum(normal[i][j]);
      normal[i][i] = 1.0001F * normal[i][i] + 1;  // the excess outweighs rounding
    }
    for (int k = 0; k < crystal_parameters; ++k) {
      for (int i = k + 1; i < crystal_parameters; ++i) {
        const float share = normal[i][k] / normal[k][k];
        neg_gradient[i] -= share * neg_gradient[k];
        for (int j = k + 1; j <= i; ++j) normal[i][j] -= share * normal[j][k];
      }
    }
    for (int k = crystal_parameters - 1; k >= 0; --k) {
      for (int i = k + 1; i < crystal_parameters; ++i) neg_gradient[k] -= normal[i][k] * neg_gradient[i];
      neg_gradient[k] /= normal[k][k];
    }
    return neg_gradient;
  }
};

/// The logarithm of the ratio of the sums, which is rough, but cannot diverge.
template <class Team>
BRAGGD_HD float rough_log_scale(const PartialObservation* observations, int count,
                                const CrystalFit& typical) {
  const PartialityModel model(typical);
  float seen = 0;
  float expected = 0;
  for (int i = Team::rank(); i < count; i += Team::size) {
    if (observations[i].reference <= 0) continue;
    seen += observations[i].intensity;
    expected +=
        observations[i].reference * model.of(observations[i].q, observations[i].ewald_offset).factor();
  }
  return std::log(std::clamp((Team::sum(seen) + 1) / (Team::sum(expected) + 1), 1e-4F, 1e4F));
}

/// Every member of the team gets the result.
template <class Team>
BRAGGD_HD CrystalFit fit_crystal(const PartialObservation* observations, int count,
                                 const CrystalFit& typical) {
  constexpr int rounds = 7;
  constexpr float longest_step = 0.6F;
  CrystalVector values{rough_log_scale<Team>(observations, count, typical) / crystal_priors()[0]};
  float error = 0.5F;
  for (int round = 0; round < rounds; ++round) {
    const PartialityModel model(moved(typical, values));
    CrystalEquations equations;
    for (int i = Team::rank(); i < count; i += Team::size) {
      const PartialObservation& each = observations[i];
      if (each.reference > 0) equations.add(each, model.of(each.q, each.ewald_offset), error);
    }
    const CrystalVector step = equations.step_from<Team>(values);
    float longest = longest_step;
    for (const float each : step) longest = std::max(longest, std::fabs(each));
    for (int i = 0; i < crystal_parameters; ++i) values[i] += step[i] * longest_step / longest;
    error = std::clamp(
        error * std::sqrt((Team::sum(equations.error_seen) + 1) / (Team::sum(equations.error_expected) + 1)),
        0.04F, 2.0F);
  }
  CrystalFit fit = moved(typical, values);
  fit.error = error;
  return fit;
}

}  // namespace braggd
