// Scales and post-refines one still crystal against the running merge, by iteratively reweighted Gauss-Newton
// steps.
#pragma once

#include <algorithm>

#include "crystal/serial/crystal_equations.hpp"

namespace braggd {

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

/// A starting log scale, from the ratio of observed to expected total intensity. The estimate is rough, but
/// cannot diverge.
template <class Team, int Size>
BRAGGD_HD float rough_log_scale(std::span<const PartialObservation> observations, const CrystalFit& typical) {
  // The limits keep the logarithm finite, as for a crystal whose total intensity is negative.
  constexpr float least_scale = 1e-4F;
  constexpr float largest_scale = 1e4F;
  const PartialityModel model(typical);
  FloatPack<Size> observed, expected;
  for_each_referenced_pack<Team, Size>(observations, [&](const ObservationPack<Size>& pack) {
    observed += pack.intensity;
    BRAGGD_SLOTWISE
    for (int slot = 0; slot < Size; ++slot)
      add_to(expected, slot, pack.reference[slot] * model.of(pack.q[slot], pack.ewald_offset[slot]).factor());
  });
  return std::log(std::clamp((Team::sum(observed.total()) + 1) / (Team::sum(expected.total()) + 1),
                             least_scale, largest_scale));
}

/// Fits one crystal to its observations' references. Every thread of the team gets the result.
template <class Team, int Size>
BRAGGD_HD CrystalFit fit_crystal(std::span<const PartialObservation> observations,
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
  CrystalVector values{rough_log_scale<Team, Size>(observations, prior.typical) / sigmas[0]};
  float error = starting_error;
  for (int round = 0; round < rounds; ++round) {
    CrystalEquations equations =
        crystal_equations<Team, Size>(observations, shifted_fit(prior, values, error), sigmas);
    const CrystalVector step = equations.step_from(values);
    float longest = longest_step;
    for (int i = 0; i < crystal_parameters; ++i)
      longest = std::max(longest, std::fabs(step[i]) * sigmas[i] / widest[i]);
    for (int i = 0; i < crystal_parameters; ++i) values[i] += step[i] * longest_step / longest;
    // Moves the error towards a chi squared of 1. Adding 1 to both sums holds it steady when data are few.
    error = std::clamp(error * std::sqrt((equations.error_observed + 1) / (equations.error_expected + 1)),
                       least_error, largest_error);
  }
  return shifted_fit(prior, values, error);
}

}  // namespace braggd
