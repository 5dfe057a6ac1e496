// The weighted least squares of one still crystal's parameters against its observations' references. A
// reference is the reflection's merged intensity so far.
#pragma once

#include <algorithm>

#include "crystal/numerics/packs.hpp"
#include "crystal/serial/partiality.hpp"

namespace braggd {

/// In the order of CrystalFit's fields.
constexpr int crystal_parameters = 13;
using CrystalVector = std::array<float, crystal_parameters>;

/// The derivatives of ln(Partial::factor) by each parameter, in units of the prior sigmas. They neglect the
/// widths' small effect on the tails, and take the anisotropy as small.
BRAGGD_INLINE CrystalVector log_slopes(const Partial& partial, Vec3 q, const CrystalVector& sigmas) {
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

template <int Size>
struct ObservationPack {
  Vec3Pack<Size> q;
  FloatPack<Size> ewald_offset, intensity, variance, reference, reference_variance;

  BRAGGD_INLINE void set(int slot, const PartialObservation& each) {
    q.set(slot, each.q);
    ewald_offset.set(slot, each.ewald_offset);
    intensity.set(slot, each.intensity);
    variance.set(slot, each.variance);
    reference.set(slot, each.reference);
    reference_variance.set(slot, each.reference_variance);
  }
};

/// Visits the observations that have a positive reference, in packs. A `Team` is the threads that share one
/// crystal: a warp on a GPU, and a single thread on the CPU.
template <class Team, int Size, class Visit>
BRAGGD_INLINE void for_each_referenced_pack(std::span<const PartialObservation> observations, Visit visit) {
  ObservationPack<Size> pack;
  int slot = 0;
  for (int i = Team::rank(); i < static_cast<int>(observations.size()); i += Team::size) {
    if (!(observations[i].reference > 0)) continue;
    pack.set(slot, observations[i]);
    slot = (slot + 1) % Size;
    if (slot == 0) visit(pack);
  }
  if (slot == 0) return;
  // An observation with no intensity and no reference adds nothing to any sum.
  for (; slot < Size; ++slot) pack.set(slot, {.q = pack.q[0], .variance = 1});
  visit(pack);
}

/// The normal equations of one Gauss-Newton step.
struct CrystalEquations {
  std::array<CrystalVector, crystal_parameters> normal{};  // only the lower triangle is filled
  CrystalVector neg_gradient{};
  float error_observed{}, error_expected{};  // weighted sums of chi squared and of 1

  /// Adds the priors, and solves for the step by Gaussian elimination. `present` holds the current parameters
  /// in prior sigmas, so each prior adds 1 to the diagonal.
  BRAGGD_HD CrystalVector step_from(const CrystalVector& present) {
    constexpr float diagonal_excess = 1.0001F;  // keeps the matrix positive definite despite rounding
    for (int i = 0; i < crystal_parameters; ++i) {
      neg_gradient[i] -= present[i];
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

/// One thread's part of the `CrystalEquations`, by slot.
template <int Size>
struct CrystalSums {
  using Row = std::array<FloatPack<Size>, crystal_parameters>;
  std::array<Row, crystal_parameters> normal;
  Row neg_gradient;
  FloatPack<Size> error_observed, error_expected;

  BRAGGD_INLINE void add(const ObservationPack<Size>& pack, const PartialityModel& model, float error,
                         const CrystalVector& sigmas) {
    constexpr float largest_chi_squared = 9.0F;  // 3 sigmas, so that outliers do not inflate the error
    Row slopes;                                  // of the expected intensity
    FloatPack<Size> weight, residual;
    BRAGGD_SLOTWISE
    for (int slot = 0; slot < Size; ++slot) {
      const Partial partial = model.of(pack.q[slot], pack.ewald_offset[slot]);
      const float expected = pack.reference[slot] * partial.factor();
      const float model_variance = partial.model_variance(error, pack.reference[slot]);
      const float inverse_variance =
          1 /
          (pack.variance[slot] + pack.reference_variance[slot] * square(partial.factor()) + model_variance);
      residual.set(slot, pack.intensity[slot] - expected);
      const float chi_squared = square(residual[slot]) * inverse_variance;
      weight.set(slot, inverse_variance / (1 + chi_squared / halving_chi_squared));
      const CrystalVector own = log_slopes(partial, pack.q[slot], sigmas);
      for (int i = 0; i < crystal_parameters; ++i) slopes[i].set(slot, expected * own[i]);
      add_to(error_observed, slot,
             model_variance * inverse_variance * std::min(chi_squared, float{largest_chi_squared}));
      add_to(error_expected, slot, model_variance * inverse_variance);
    }
    BRAGGD_UNROLL
    for (int i = 0; i < crystal_parameters; ++i) {
      const FloatPack<Size> weighted = weight * slopes[i];
      neg_gradient[i] += weighted * residual;
      BRAGGD_UNROLL
      for (int j = 0; j <= i; ++j) normal[i][j] += weighted * slopes[j];
    }
  }
};

/// The equations at `fit`, summed over the team.
template <class Team, int Size>
BRAGGD_INLINE CrystalEquations crystal_equations(std::span<const PartialObservation> observations,
                                                 const CrystalFit& fit, const CrystalVector& sigmas) {
  const PartialityModel model(fit);
  CrystalSums<Size> sums;
  for_each_referenced_pack<Team, Size>(
      observations, [&](const ObservationPack<Size>& pack) { sums.add(pack, model, fit.error, sigmas); });
  CrystalEquations equations{.error_observed = Team::sum(sums.error_observed.total()),
                             .error_expected = Team::sum(sums.error_expected.total())};
  for (int i = 0; i < crystal_parameters; ++i) {
    equations.neg_gradient[i] = Team::sum(sums.neg_gradient[i].total());
    for (int j = 0; j <= i; ++j) equations.normal[i][j] = Team::sum(sums.normal[i][j].total());
  }
  return equations;
}

}  // namespace braggd
