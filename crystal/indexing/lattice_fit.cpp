#include "crystal/indexing/lattice_fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <boost/sort/pdqsort/pdqsort.hpp>
#include <tuple>

#include "crystal/indexing/spot_mixture.hpp"
#include "crystal/numerics/log_sum.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// The least sigma of a centroid. Without a floor, a few spots that fit by luck would give unbounded
/// evidence.
constexpr float finest_centroid_px = 0.08F;
/// The least total weight of a lattice's spots. Six spots give 18 coordinates for the 11 parameters, which
/// are the nine elements of A and the two of the beam centre's shift.
constexpr double fewest_members = 6;

using NormalMatrix = FitEquations::Matrix;
using ParameterVector = FitEquations::Vector;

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

class MixtureFit {
 public:
  MixtureFit(const Mat3& a_matrix, std::span<const ReciprocalSpot> reciprocal_spots, const FitPrior& prior,
             const std::optional<Spread>& spread)
      : spots_(reciprocal_spots), prior_(prior_precision(a_matrix, prior)) {
    fit_.a_matrix = a_matrix;
    const float pixel = norm(reciprocal_spots.front().per_fast_px);
    least_position_variance_ = square(finest_centroid_px * pixel);
    // Every variance starts above 0, because the updates multiply it. The starting values are empirical: a
    // wider Gaussian captures a rougher lattice, but also more stray spots.
    constexpr float start_in_spacings = 0.06F;  // of the mean spacing of the reciprocal lattice
    constexpr int widest_start_px = 4;
    constexpr float bandwidth_share = 0.3F;  // of sigma, at the highest resolution
    const float sigma = std::min(start_in_spacings * spacing(), widest_start_px * pixel);
    const float largest_q = norm(reciprocal_spots.back().q);
    fit_.spread = spread.value_or(Spread{.position_variance = square(sigma),
                                         .size_variance = square(sigma),
                                         .mosaic_variance = square(sigma / largest_q),
                                         .bandwidth_variance = square(bandwidth_share * sigma / largest_q)});
  }

  /// One round of expectation-maximisation. Returns the log likelihood at the start of the round, or nothing
  /// if the fit fails.
  std::optional<double> improve() {
    const MixtureSums sums = spots_.weigh(fit_, lattice_fraction_);
    if (!(sums.spots >= fewest_members) || !update(sums)) return std::nullopt;
    return sums.log_likelihood;
  }

  LatticeFit finish() {
    std::vector<std::pair<std::int64_t, int>> by_index;
    by_index.reserve(spots_.size());
    for (int spot = 0; spot < spots_.size(); ++spot) {
      // A spot's odds are its density under the lattice's Gaussian over its density as a stray. Above 1, it
      // favours the lattice and competes for its lattice point. Every other spot counts against the lattice.
      if (spots_.odds(spot) > 1) {
        by_index.emplace_back(index_key(nearest_index(spots_.index(spot))), spot);
      } else {
        add_evidence(spots_.odds(spot));
      }
    }
    // Sort by Miller index and then by spot, in one comparison without a branch.
    boost::sort::pdqsort_branchless(by_index.begin(), by_index.end(), [](const auto& a, const auto& b) {
      return a.first < b.first + (a.second < b.second ? 1 : 0);
    });
    fit_.indexed.reserve(by_index.size());
    // Of several spots on one lattice point, only the best counts as evidence.
    for (auto each = by_index.begin(); each != by_index.end();) {
      auto [key, best] = *each;
      for (; each != by_index.end() && each->first == key; ++each)
        best = spots_.odds(each->second) > spots_.odds(best) ? each->second : best;
      add_evidence(spots_.odds(best));
      // To be indexed, it must also be likelier a member than a stray, given how common members are.
      if (lattice_fraction_ * spots_.odds(best) > 1 - lattice_fraction_)
        fit_.indexed.push_back({best, nearest_index(spots_.index(best))});
    }
    const NormalMatrix covariance = cholesky_.solve(NormalMatrix::Identity());
    // Least squares takes the spots' errors as independent, but they share systematic errors that do not
    // average out. The covariance is therefore inflated to what `independent_spots` spots would give.
    Eigen::Map<Eigen::Matrix<double, 9, 9>>(fit_.covariance.data()) =
        covariance.topLeftCorner<9, 9>() *
        std::max(static_cast<double>(fit_.indexed.size()) / independent_spots, 1.0);
    fit_.evidence = evidence_.value() - occam_penalty();
    return std::move(fit_);
  }

 private:
  void add_evidence(float odds) { evidence_.add_log_of(lattice_fraction_ * odds + 1 - lattice_fraction_); }

  [[nodiscard]] float spacing() const { return std::cbrt(std::fabs(determinant(fit_.a_matrix))); }

  bool update(const MixtureSums& sums) {
    cholesky_.compute(sums.equations.normal + prior_);
    const ParameterVector step = -cholesky_.solve(sums.equations.gradient + prior_.lazyProduct(moved_));
    if (cholesky_.info() != Eigen::Success || !step.allFinite()) return false;
    moved_ += step;
    fit_.a_matrix = fit_.a_matrix + to_mat3(step.data());
    fit_.shift_px = {fit_.shift_px.x + static_cast<float>(step[9]),
                     fit_.shift_px.y + static_cast<float>(step[10])};

    // The fitted parameters hide some of the scatter, which matters when there are few spots. Each spot gives
    // three coordinates, so three parameters use up one spot.
    const auto unbiased = static_cast<float>(sums.spots / (sums.spots - FitEquations::size / 3.0));
    Spread& spread = fit_.spread;
    spread.position_variance =
        std::max(spread.position_variance * sums.position.ratio() * unbiased, least_position_variance_);
    spread.size_variance *= sums.size.ratio() * unbiased;
    spread.mosaic_variance *= sums.mosaic.ratio() * unbiased;
    spread.bandwidth_variance *= sums.bandwidth.ratio() * unbiased;
    // The + 1 keeps the fraction below 1. At 1, a single stray would make the likelihood 0.
    lattice_fraction_ = static_cast<float>(sums.spots / (spots_.size() + 1));
    return true;
  }

  /// The log of the number of distinguishable lattices that the prior allows. Each of those lattices had its
  /// own chance to fit by luck.
  [[nodiscard]] double occam_penalty() const {
    return half_log_determinant(cholesky_) - half_log_determinant(prior_.llt()) +
           moved_.dot(prior_.lazyProduct(moved_)) / 2;
  }

  SpotMixture spots_;
  NormalMatrix prior_;
  ParameterVector moved_ = ParameterVector::Zero();  // the parameters' total change since the start
  LatticeFit fit_;
  LogSum evidence_;
  float lattice_fraction_ = 0.5F;  // the fraction of the spots that belong to the lattice
  float least_position_variance_{};
  Eigen::LLT<NormalMatrix> cholesky_;
};

}  // namespace

std::optional<LatticeFit> fit_lattice(const Mat3& a_matrix, std::span<const ReciprocalSpot> reciprocal_spots,
                                      const FitPrior& prior, const std::optional<Spread>& spread) {
  constexpr int most_rounds = 25;  // bounds the time spent on a fit that does not converge
  // The first rounds mostly narrow the Gaussian, so a small gain there does not show convergence.
  constexpr int first_round_to_stop = 3;
  // Gains in log likelihood. Empirical: smaller limits cost rounds and hardly change the evidence.
  constexpr double negligible_base = 0.2;
  constexpr double negligible_per_spot = 0.005;
  if (reciprocal_spots.empty()) return std::nullopt;
  const double negligible_gain =
      negligible_base + negligible_per_spot * static_cast<double>(reciprocal_spots.size());
  MixtureFit fit(a_matrix, reciprocal_spots, prior, spread);
  std::optional<double> previous;
  for (int round = 0; round < most_rounds; ++round) {
    const std::optional<double> log_likelihood = fit.improve();
    if (!log_likelihood) return std::nullopt;
    if (round >= first_round_to_stop && previous && *log_likelihood - *previous < negligible_gain) break;
    previous = log_likelihood;
  }
  return fit.finish();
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
