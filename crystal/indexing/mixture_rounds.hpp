// The maximisation step of a lattice's fit, and the rounds that alternate it with the expectation step.
#pragma once

#include "crystal/indexing/spot_mixture.hpp"

namespace braggd {

struct LatticeEquations {
  LatticeMatrix normal{};  // the lower triangle
  LatticeVector gradient{};
};

BRAGGD_INLINE float component(Vec3 v, int i) { return std::array{v.x, v.y, v.z}[i]; }
BRAGGD_INLINE Vec3 column(const Mat3& m, int i) { return std::array{m.a, m.b, m.c}[i]; }

BRAGGD_INLINE LatticeEquations equations_of(const MixtureSums<1>& sums) {
  const std::array blocks{sums.hh[0], sums.kh[0], sums.kk[0], sums.lh[0], sums.lk[0], sums.ll[0]};
  const std::array by_index{sums.h[0], sums.k[0], sums.l[0]};
  LatticeEquations equations;
  auto& [normal, gradient] = equations;
  BRAGGD_UNROLL
  for (int i = 0; i < 9; ++i) {
    BRAGGD_UNROLL
    for (int j = 0; j <= i; ++j)
      normal[i][j] = component(column(blocks[i / 3 * (i / 3 + 1) / 2 + j / 3], j % 3), i % 3);
    const Vec3 changes = column(transposed(by_index[i / 3]), i % 3);
    normal[9][i] = -changes.x;
    normal[10][i] = -changes.y;
    gradient[i] = changes.z;
  }
  normal[9][9] = sums.fast[0].x;
  normal[10][9] = sums.slow[0].x;
  normal[10][10] = sums.slow[0].y;
  gradient[9] = -sums.fast[0].z;
  gradient[10] = -sums.slow[0].z;
  return equations;
}

/// Replaces the gradient by the Gauss-Newton step, by symmetric Gaussian elimination, which spoils the
/// matrix. Returns false if the matrix is not positive definite, or the step is not finite.
BRAGGD_INLINE bool solve_for_step(LatticeEquations& equations) {
  auto& [normal, step] = equations;
  bool is_sound = true;
  BRAGGD_UNROLL
  for (int j = 0; j < lattice_parameters; ++j) {
    is_sound &= normal[j][j] > 0;
    normal[j][j] = 1 / normal[j][j];
    BRAGGD_UNROLL
    for (int i = j + 1; i < lattice_parameters; ++i) {
      const double factor = normal[i][j] * normal[j][j];
      BRAGGD_UNROLL
      for (int k = j + 1; k <= i; ++k) normal[i][k] -= factor * normal[k][j];
      step[i] -= factor * step[j];
    }
  }
  BRAGGD_UNROLL
  for (int j = lattice_parameters - 1; j >= 0; --j) {
    BRAGGD_UNROLL
    for (int i = lattice_parameters - 1; i > j; --i) step[j] += normal[i][j] * step[i];
    step[j] *= -normal[j][j];
    is_sound &= std::isfinite(step[j]);
  }
  return is_sound;
}

/// The factor that updates a variance.
BRAGGD_INLINE float variance_ratio(const VarianceBalance<1>& balance) {
  // One round changes a variance at most twentyfold, so that a poor start cannot collapse or inflate it.
  constexpr float least_ratio = 0.05F, greatest_ratio = 20;
  constexpr float least_divisor = 1e-30F;  // guards against division by zero
  return std::clamp(balance.seen[0] / (balance.expected[0] + least_divisor), least_ratio, greatest_ratio);
}

BRAGGD_INLINE void update_spread(const MixtureSums<1>& sums, float least_position_variance, Spread& spread) {
  // The fitted parameters hide some of the scatter, which matters when there are few spots. Each spot gives
  // three coordinates, so three parameters use up one spot.
  const float unbiased = sums.spots[0] / (sums.spots[0] - lattice_parameters / 3.0F);
  spread.position_variance =
      std::max(spread.position_variance * variance_ratio(sums.position) * unbiased, least_position_variance);
  spread.size_variance *= variance_ratio(sums.size) * unbiased;
  spread.mosaic_variance *= variance_ratio(sums.mosaic) * unbiased;
  spread.bandwidth_variance *= variance_ratio(sums.bandwidth) * unbiased;
}

/// Returns false if the fit fails.
BRAGGD_INLINE bool maximise(const MixtureSums<1>& sums, int spots, const MixtureProblem& problem,
                            MixtureSolution& solution) {
  // The least total weight of a lattice's spots. Six spots give 18 coordinates for the 11 parameters.
  constexpr float fewest_members = 6;
  if (!(sums.spots[0] >= fewest_members)) return false;
  LatticeEquations equations = equations_of(sums);
  BRAGGD_UNROLL
  for (int i = 0; i < lattice_parameters; ++i) {
    BRAGGD_UNROLL
    for (int j = 0; j < lattice_parameters; ++j) {
      equations.gradient[i] += problem.prior[i][j] * solution.moved[j];
      if (j <= i) solution.normal[i][j] = equations.normal[i][j] += problem.prior[i][j];
    }
  }
  if (!solve_for_step(equations)) return false;
  std::array<float, lattice_parameters> step{};
  BRAGGD_UNROLL
  for (int i = 0; i < lattice_parameters; ++i) {
    solution.moved[i] += equations.gradient[i];
    step[i] = static_cast<float>(equations.gradient[i]);
  }
  MixtureModel& model = solution.model;
  model.a_matrix =
      model.a_matrix +
      Mat3{{step[0], step[1], step[2]}, {step[3], step[4], step[5]}, {step[6], step[7], step[8]}};
  model.shift_px = {model.shift_px.x + step[9], model.shift_px.y + step[10]};
  update_spread(sums, problem.least_position_variance, model.spread);
  // The + 1 keeps the fraction below 1. At 1, a single stray would make the likelihood 0.
  model.lattice_fraction = sums.spots[0] / static_cast<float>(spots + 1);
  return true;
}

/// Expectation-maximisation, until the likelihood stops growing. The team shares `sums` and `solution`.
template <class Team, int Size>
BRAGGD_HD void fit_in_rounds(MixtureSpots<Size> spots, const MixtureProblem& problem, MixtureSums<1>& sums,
                             MixtureSolution& solution) {
  constexpr int most_rounds = 25;  // bounds the time spent on a fit that does not converge
  // The first rounds mostly narrow the Gaussian, so a small gain there does not show convergence.
  constexpr int first_round_to_stop = 3;
  // Gains in log likelihood. Empirical: smaller limits cost rounds and hardly change the evidence.
  constexpr float negligible_base = 0.2F, negligible_per_spot = 0.005F;
  const float negligible_gain = negligible_base + negligible_per_spot * static_cast<float>(spots.count);
  if (Team::rank() == 0) solution = {problem.start};
  Team::sync();
  float previous = 0;
  for (int round = 0; round < most_rounds; ++round) {
    weigh_spots<Team>(spots, solution.model, sums);
    if (Team::rank() == 0) solution.failed = !maximise(sums, spots.count, problem, solution);
    Team::sync();
    const float log_likelihood = sums.log_likelihood[0];
    if (solution.failed || (round >= first_round_to_stop && log_likelihood - previous < negligible_gain))
      return;
    previous = log_likelihood;
  }
}

}  // namespace braggd
