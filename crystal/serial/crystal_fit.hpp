// Scales and post-refines one still crystal against the running merge, by iteratively reweighted Gauss-Newton
// steps. An observation's reference is its reflection's merged intensity so far.
#pragma once

#include <algorithm>

#include "crystal/serial/partiality.hpp"

namespace braggd {

/// In the order of CrystalFit's fields.
constexpr int crystal_parameters = 13;
using CrystalVector = std::array<float, crystal_parameters>;

/// The prior's sigmas before a run has shown its own. They are empirical: loose enough for real crystals, and
/// tight enough to hold one with few reflections.
BRAGGD_HD inline CrystalFit widest_crystal_sigmas() {
  constexpr float tilt_rad = 5e-4F;  // the error in orientation that indexing leaves
  // These two are in angstrom, since they multiply a product of two components of q.
  constexpr float wavelength = 2e-3F;  // 0.4 % of a wavelength of 1 angstrom
  constexpr float strain = 5e-4F;
  constexpr float log_width = 0.5F;  // a factor of 1.6
  return {.log_scale = 2,            // crystal volumes and pulse energies vary by large factors
          .b_factor = 15,
          .offset_terms = {tilt_rad, tilt_rad, wavelength, strain, strain},
          .log_point_sigma = log_width,
          .log_mosaicity = log_width,
          .log_bandwidth = log_width,
          .log_tails = 0.8F,
          .mosaic_anisotropy = {0.3F, 0.3F}};
}

BRAGGD_HD inline CrystalVector parameters_of(const CrystalFit& fit) {
  const std::array<float, 5>& offsets = fit.offset_terms;
  return {fit.log_scale,
          fit.b_factor,
          offsets[0],
          offsets[1],
          offsets[2],
          offsets[3],
          offsets[4],
          fit.log_point_sigma,
          fit.log_mosaicity,
          fit.log_bandwidth,
          fit.log_tails,
          fit.mosaic_anisotropy[0],
          fit.mosaic_anisotropy[1]};
}

BRAGGD_HD inline CrystalFit fit_from(const CrystalVector& p, float error) {
  return {p[0], p[1], {p[2], p[3], p[4], p[5], p[6]}, p[7], p[8], p[9], p[10], {p[11], p[12]}, error};
}

/// The typical crystal, shifted by `steps`. The fit works in units of the prior's sigmas.
BRAGGD_HD inline CrystalFit shifted_fit(const CrystalPrior& prior, const CrystalVector& steps, float error) {
  CrystalVector parameters = parameters_of(prior.typical);
  const CrystalVector sigmas = parameters_of(prior.sigmas);
  for (int i = 0; i < crystal_parameters; ++i) parameters[i] += steps[i] * sigmas[i];
  return fit_from(parameters, error);
}

/// The derivatives of ln(Partial::factor) by each parameter, in units of the prior sigmas. They neglect the
/// widths' small effect on the tails, and take the anisotropy as small.
BRAGGD_HD inline CrystalVector log_slopes(const Partial& partial, Vec3 q, const CrystalVector& sigmas) {
  const std::array<float, 5> terms = offset_terms(q);
  const float flattening = 1 / (1 + partial.tails * partial.sigmas_squared);
  const float by_offset = -flattening * partial.offset / partial.lattice_point_variance;
  const float by_width = flattening * partial.sigmas_squared - 1;
  const float by_anisotropy = by_width * partial.mosaic_share / (2 * terms[2]);
  CrystalVector slopes{1,
                       -terms[2] / 2,
                       by_offset * terms[0],
                       by_offset * terms[1],
                       by_offset * terms[2],
                       by_offset * terms[3],
                       by_offset * terms[4],
                       by_width * partial.block_share,
                       by_width * partial.mosaic_share,
                       by_width * partial.bandwidth_share,
                       -partial.log_partiality - flattening * partial.sigmas_squared / 2,
                       by_anisotropy * terms[3],
                       by_anisotropy * terms[4]};
  for (int i = 0; i < crystal_parameters; ++i) slopes[i] *= sigmas[i];
  return slopes;
}

/// An observation's Cauchy weight is halved at this chi squared, which is 3.5 sigmas. Ordinary noise then
/// keeps most of its weight.
constexpr float halving_chi_squared = 12;

/// The normal equations of one Gauss-Newton step.
struct CrystalEquations {
  std::array<CrystalVector, crystal_parameters> normal{};  // only the lower triangle is filled
  CrystalVector neg_gradient{};
  float error_observed{},
      error_expected{};  // weighted sums of chi squared and of 1, to rescale the model's error

  BRAGGD_HD void add(const PartialObservation& observation, const Partial& partial, float error,
                     const CrystalVector& sigmas) {
    constexpr float largest_chi_squared = 9.0F;  // 3 sigmas, so that outliers do not inflate the error
    const float expected = observation.reference * partial.factor();
    const float model_variance = partial.model_variance(error, observation.reference);
    const float inverse_variance =
        1 /
        (observation.variance + observation.reference_variance * square(partial.factor()) + model_variance);
    const float residual = observation.intensity - expected;
    const float chi_squared = square(residual) * inverse_variance;
    const float weight = inverse_variance / (1 + chi_squared / halving_chi_squared);
    const CrystalVector slopes = log_slopes(partial, observation.q, sigmas);
    for (int i = 0; i < crystal_parameters; ++i) {
      const float weighted = weight * expected * slopes[i];
      neg_gradient[i] += weighted * residual;
      for (int j = 0; j <= i; ++j) normal[i][j] += weighted * expected * slopes[j];
    }
    error_observed += model_variance * inverse_variance * std::min(chi_squared, largest_chi_squared);
    error_expected += model_variance * inverse_variance;
  }

  /// Sums the equations over the team, adds the priors, and solves for the step by Gaussian elimination. A
  /// `Team` is the threads that share one crystal: a warp on a GPU, and a single thread on the CPU. `present`
  /// holds the current parameters in prior sigmas, so each prior adds 1 to the diagonal.
  template <class Team>
  BRAGGD_HD CrystalVector step_from(const CrystalVector& present) {
    constexpr float diagonal_excess = 1.0001F;  // keeps the matrix positive definite despite rounding
    for (int i = 0; i < crystal_parameters; ++i) {
      neg_gradient[i] = Team::sum(neg_gradient[i]) - present[i];
      for (int j = 0; j <= i; ++j) normal[i][j] = Team::sum(normal[i][j]);
      normal[i][i] = diagonal_excess * normal[i][i] + 1;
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

/// A starting log scale, from the ratio of observed to expected total intensity. The estimate is rough, but
/// cannot diverge.
template <class Team>
BRAGGD_HD float rough_log_scale(const PartialObservation* observations, int count,
                                const CrystalFit& typical) {
  // The limits keep the logarithm finite, as for a crystal whose total intensity is negative.
  constexpr float least_scale = 1e-4F;
  constexpr float largest_scale = 1e4F;
  const PartialityModel model(typical);
  float observed = 0;
  float expected = 0;
  for (int i = Team::rank(); i < count; i += Team::size) {
    if (observations[i].reference <= 0) continue;
    observed += observations[i].intensity;
    expected +=
        observations[i].reference * model.of(observations[i].q, observations[i].ewald_offset).factor();
  }
  return std::log(
      std::clamp((Team::sum(observed) + 1) / (Team::sum(expected) + 1), least_scale, largest_scale));
}

/// Fits one crystal to its observations' references. Every thread of the team gets the result.
template <class Team>
BRAGGD_HD CrystalFit fit_crystal(const PartialObservation* observations, int count,
                                 const CrystalPrior& prior) {
  constexpr int rounds = 7;             // empirical: each is a pass over the observations
  constexpr float longest_step = 0.6F;  // in the widest sigmas; partiality is too nonlinear for longer steps
  // The model's relative error starts large, so that the first steps tolerate wrong partialities. Its limits
  // keep a crystal that fits by luck from dominating the merge, and a bad fit from running away.
  constexpr float starting_error = 0.5F;
  constexpr float least_error = 0.03F;
  constexpr float largest_error = 2.0F;
  const CrystalVector sigmas = parameters_of(prior.sigmas);
  const CrystalVector widest = parameters_of(widest_crystal_sigmas());
  CrystalVector values{rough_log_scale<Team>(observations, count, prior.typical) / sigmas[0]};
  float error = starting_error;
  for (int round = 0; round < rounds; ++round) {
    const PartialityModel model(shifted_fit(prior, values, error));
    CrystalEquations equations;
    for (int i = Team::rank(); i < count; i += Team::size) {
      const PartialObservation& each = observations[i];
      if (each.reference > 0) equations.add(each, model.of(each.q, each.ewald_offset), error, sigmas);
    }
    const CrystalVector step = equations.step_from<Team>(values);
    float longest = longest_step;
    for (int i = 0; i < crystal_parameters; ++i)
      longest = std::max(longest, std::fabs(step[i]) * sigmas[i] / widest[i]);
    for (int i = 0; i < crystal_parameters; ++i) values[i] += step[i] * longest_step / longest;
    // Moves the error towards a chi squared of 1. Adding 1 to both sums holds it steady when data are few.
    error = std::clamp(error * std::sqrt((Team::sum(equations.error_observed) + 1) /
                                         (Team::sum(equations.error_expected) + 1)),
                       least_error, largest_error);
  }
  return shifted_fit(prior, values, error);
}

}  // namespace braggd
