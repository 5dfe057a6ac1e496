#include "crystal/indexing/lattice_fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>

#include "crystal/indexing/mixture_rounds.hpp"
#include "crystal/indexing/normal_equations.hpp"
#include "crystal/numerics/radix_order.hpp"

namespace braggd {
namespace {

using NormalMatrix = Eigen::Matrix<double, lattice_parameters, lattice_parameters, Eigen::RowMajor>;
using ParameterVector = Eigen::Matrix<double, lattice_parameters, 1>;

/// The prior's inverse covariance. A change of A, times A's inverse, is a deformation of the lattice, which
/// splits into a dilation, a change of shape, and a rotation.
NormalMatrix prior_precision(const Mat3& a_matrix, const FitPrior& prior) {
  const Eigen::Matrix3d inverse = to_eigen(transposed(dual(a_matrix)));
  Eigen::Matrix<double, 9, 9> whitened;
  for (int i = 0; i < 9; ++i) {
    const Eigen::Matrix3d deformation = Eigen::Vector3d::Unit(i % 3) * inverse.row(i / 3);
    const Eigen::Matrix3d dilation = Eigen::Matrix3d::Identity() * deformation.trace() / 3;
    const Eigen::Matrix3d turn = (deformation - deformation.transpose()) / 2;
    // A dilation by e has the norm sqrt(3) e, and a rotation by e radians has the norm sqrt(2) e. Dividing by
    // the roots makes each prior a sigma of e itself.
    const Eigen::Matrix3d parts = dilation / (std::sqrt(3.0) * prior.scale) +
                                  (deformation - dilation - turn) / prior.strain +
                                  turn / (std::sqrt(2.0) * prior.turn_rad);
    whitened.col(i) = parts.reshaped();
  }
  NormalMatrix precision = NormalMatrix::Identity() / square(prior.shift_px);
  precision.topLeftCorner<9, 9>() = whitened.transpose().lazyProduct(whitened);
  return precision;
}

double half_log_determinant(const Eigen::LLT<NormalMatrix>& cholesky) {
  return cholesky.matrixLLT().diagonal().array().log().sum();
}

MixtureProblem mixture_problem(const Mat3& a_matrix, std::span<const ReciprocalSpot> reciprocal_spots,
                               const NormalMatrix& prior, const std::optional<Spread>& spread) {
  // The least sigma of a centroid. Without a floor, a few spots that fit by luck would give unbounded
  // evidence.
  constexpr float finest_centroid_px = 0.08F;
  // Every variance starts above 0, because the updates multiply it. The starting values are empirical: a
  // wider Gaussian captures a rougher lattice, but also more stray spots.
  constexpr float start_in_spacings = 0.06F;  // of the mean spacing of the reciprocal lattice
  constexpr int widest_start_px = 4;
  constexpr float bandwidth_share = 0.3F;  // of sigma, at the highest resolution
  const float pixel = norm(reciprocal_spots.front().per_fast_px);
  const float spacing = std::cbrt(std::fabs(determinant(a_matrix)));
  const float sigma = std::min(start_in_spacings * spacing, widest_start_px * pixel);
  const float largest_q = norm(reciprocal_spots.back().q);
  const Spread wide{.position_variance = square(sigma),
                    .size_variance = square(sigma),
                    .mosaic_variance = square(sigma / largest_q),
                    .bandwidth_variance = square(bandwidth_share * sigma / largest_q)};
  MixtureProblem problem{.start = {.a_matrix = a_matrix, .spread = spread.value_or(wide)},
                         .least_position_variance = square(finest_centroid_px * pixel)};
  Eigen::Map<NormalMatrix>(problem.prior.front().data()) = prior;
  return problem;
}

/// Chooses the indexed spots, and sets the evidence that the spots give.
void assign_spots(std::span<const SpotMatch> matches, float lattice_fraction, LatticeFit& fit) {
  LogSum evidence;
  const auto add_evidence = [&](float odds) {
    evidence.add_log_of(lattice_fraction * odds + 1 - lattice_fraction);
  };
  std::vector<IndexedSpot> rivals;
  rivals.reserve(matches.size());
  for (int spot = 0; spot < std::ssize(matches); ++spot) {
    // With odds above 1, a spot favours the lattice and competes for its lattice point. Every other spot
    // counts against the lattice.
    if (matches[spot].odds > 1) {
      rivals.push_back({spot, nearest_index(matches[spot].index)});
    } else {
      add_evidence(matches[spot].odds);
    }
  }
  rivals = radix_sorted(rivals, [](const IndexedSpot& each) { return radix_key(each.index); });
  const auto odds_of = [&](const IndexedSpot& each) { return matches[each.reciprocal_spot].odds; };
  fit.indexed.reserve(rivals.size());
  // Of several spots on one lattice point, only the best counts as evidence.
  for (auto each = rivals.begin(); each != rivals.end();) {
    IndexedSpot best = *each;
    for (; each != rivals.end() && each->index == best.index; ++each)
      best = odds_of(*each) > odds_of(best) ? *each : best;
    add_evidence(odds_of(best));
    // To be indexed, it must also be likelier a member than a stray, given how common members are.
    if (lattice_fraction * odds_of(best) > 1 - lattice_fraction) fit.indexed.push_back(best);
  }
  fit.evidence = evidence.value();
}

BRAGGD_VECTORISED MixtureSolution fit_packs(MixtureSpots<cpu_pack_size> spots,
                                            const MixtureProblem& problem) {
  MixtureSums<1> sums;
  MixtureSolution solution;
  fit_in_rounds<Solo>(spots, problem, sums, solution);
  return solution;
}

}  // namespace

MixtureFit fit_mixture_on_cpu(std::span<const ReciprocalSpot> spots, const MixtureProblem& problem) {
  const int count = static_cast<int>(spots.size());
  std::vector<SpotPack<cpu_pack_size>> packs(divide_up(count, cpu_pack_size));
  std::vector<MatchPack<cpu_pack_size>> matches(packs.size());
  pack_spots(spots, packs.data());
  return {fit_packs({count, packs.data(), matches.data()}, problem), unpack_matches(matches.data(), count)};
}

std::optional<LatticeFit> fit_lattice(const Mat3& a_matrix, std::span<const ReciprocalSpot> reciprocal_spots,
                                      const FitPrior& prior, const std::optional<Spread>& spread,
                                      LatticeSearch* back_end) {
  if (reciprocal_spots.empty()) return std::nullopt;
  const NormalMatrix precision = prior_precision(a_matrix, prior);
  const MixtureProblem problem = mixture_problem(a_matrix, reciprocal_spots, precision, spread);
  const auto [solution, matches] = back_end != nullptr ? back_end->fit_mixture(reciprocal_spots, problem)
                                                       : fit_mixture_on_cpu(reciprocal_spots, problem);
  if (solution.failed) return std::nullopt;
  LatticeFit fit{solution.model.a_matrix, solution.model.shift_px, solution.model.spread};
  assign_spots(matches, solution.model.lattice_fraction, fit);

  const Eigen::LLT<NormalMatrix> cholesky(Eigen::Map<const NormalMatrix>(solution.normal.front().data()));
  const NormalMatrix covariance = cholesky.solve(NormalMatrix::Identity());
  // Least squares takes the spots' errors as independent, but they share systematic errors that do not
  // average out. The covariance is therefore inflated to what `independent_spots` spots would give.
  Eigen::Map<Eigen::Matrix<double, 9, 9>>(fit.covariance.data()) =
      covariance.topLeftCorner<9, 9>() *
      std::max(static_cast<double>(fit.indexed.size()) / independent_spots, 1.0);
  // The Occam penalty is the log of the number of distinguishable lattices that the prior allows. Each of
  // those lattices had its own chance to fit by luck.
  const Eigen::Map<const ParameterVector> moved(solution.moved.data());
  fit.evidence -= half_log_determinant(cholesky) - half_log_determinant(precision.llt()) +
                  moved.dot(precision.lazyProduct(moved)) / 2;
  return fit;
}

std::vector<IndexedSpot> even_sample(std::span<const IndexedSpot> spots, std::size_t most) {
  std::vector<IndexedSpot> sample(std::min(most, spots.size()));
  for (std::size_t i = 0; i < sample.size(); ++i) sample[i] = spots[i * spots.size() / sample.size()];
  return sample;
}

double volume_uncertainty(const LatticeFit& fit) {
  // The derivative of log det A with respect to A is A's inverse transpose, which `dual` gives.
  const Eigen::Matrix<double, 9, 1> gradient = to_eigen(dual(fit.a_matrix)).reshaped();
  const Eigen::Map<const Eigen::Matrix<double, 9, 9>> covariance(fit.covariance.data());
  return std::sqrt(gradient.dot(covariance.lazyProduct(gradient)));
}

}  // namespace braggd
