#include "crystal/indexing/lattice_fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <tuple>

#include "crystal/indexing/normal_equations.hpp"
#include "crystal/rounding.hpp"

namespace braggd {
namespace {

constexpr float finest_centroid_px = 0.08F;
constexpr double fewest_members = 6;

using FitEquations = NormalEquations<2>;  // the extra parameters are the shift
using NormalMatrix = FitEquations::Matrix;
using ParameterVector = FitEquations::Vector;

/// The prior's inverse covariance. A change of A, times A's inverse, is a deformation of the lattice, which
/// splits into a change of size, a change of shape, and a turn.
NormalMatrix prior_precision(const Mat3& a_matrix, const FitPrior& prior) {
  const Eigen::Matrix3d inverse = to_eigen(transposed(dual(a_matrix)));
  Eigen::Matrix<double, 9, 9> whitened;
  for (int i = 0; i < 9; ++i) {
    const Eigen::Matrix3d deformation = Eigen::Vector3d::Unit(i % 3) * inverse.row(i / 3);
    const Eigen::Matrix3d size = Eigen::Matrix3d::Identity() * deformation.trace() / 3;
    const Eigen::Matrix3d turn = (deformation - deformation.transpose()) / 2;
    const Eigen::Matrix3d parts = size / (std::sqrt(3.0) * prior.scale) +
                                  (deformation - size - turn) / prior.strain +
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

/// One spot, held against its nearest lattice point.
struct Match {
  Vec3 index;
  Vec3 residual;   // the lattice point less the spot
  Mat3 precision;  // the inverse of the residual's covariance
  float odds{};    // how much likelier the lattice makes this spot than chance does
};

/// A variance is right when the scatter seen along its direction equals the scatter expected there.
struct VarianceBalance {
  double seen{}, expected{};

  void add(Vec3 direction, const Match& match, Vec3 pull, double weight) {
    seen += weight * square(dot(direction, pull));
    expected += weight * dot(direction, match.precision * direction);
  }
  [[nodiscard]] float ratio() const {
    return static_cast<float>(std::clamp(seen / (expected + 1e-30), 0.05, 20.0));
  }
};

/// What one pass over the spots adds up, each weighted by the chance that it belongs to the lattice.
struct Sums {
  FitEquations equations;
  VarianceBalance position, size, mosaic, bandwidth;
  double spots{};

  void add(const Observation& observation, const Match& match, double weight) {
    const Vec3 pull = match.precision * match.residual;
    FitEquations::ChangesOfQ per_shift;
    per_shift << to_eigen(observation.per_fast_px), to_eigen(observation.per_slow_px);
    equations.add(match.index, per_shift, match.residual, match.precision * static_cast<float>(weight));
    for (const Vec3 axis : {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}})
      position.add(axis, match, pull, weight);
    size.add(observation.ray, match, pull, weight);
    mosaic.add(mosaic_direction(observation.q, observation.ray), match, pull, weight);
    bandwidth.add(observation.q, match, pull, weight);
    spots += weight;
  }
};

class MixtureFit {
 public:
  MixtureFit(const Mat3& a_matrix, std::span<const Observation> observations, const FitPrior& prior,
             const std::optional<Spread>& spread)
      : observations_(observations), odds_(observations.size()), prior_(prior_precision(a_matrix, prior)) {
    fit_.a_matrix = a_matrix;
    const float pixel = norm(observations.front().per_fast_px);
    least_position_variance_ = square(finest_centroid_px * pixel);
    // Every cause of spread starts in play, since one that is 0 stays so.
    const float width = std::min(0.06F * spacing(), 4 * pixel);
    const float reach = norm(observations.back().q);
    fit_.spread = spread.value_or(
        Spread{square(width), square(width), square(width / reach), square(0.3F * width / reach)});
  }

  /// One round of expectation-maximisation. Returns the log likelihood before it, or nothing if the fit
  /// fails.
  std::optional<double> improve() {
    const Mat3 axes = dual(fit_.a_matrix);
    const float cell_volume = std::fabs(determinant(fit_.a_matrix));
    Sums sums;
    double log_likelihood = 0;
    for (std::size_t i = 0; i < observations_.size(); ++i) {
      const Match match = match_spot(observations_[i], axes, cell_volume);
      const float likelihood = share_ * match.odds + 1 - share_;
      const float weight = share_ * match.odds / likelihood;
      if (weight > 1e-3F) sums.add(observations_[i], match, weight);
      log_likelihood += std::log(likelihood);
      odds_[i] = {nearest_index(match.index), match.odds, static_cast<int>(i)};
    }
    if (!(sums.spots >= fewest_members) || !update(sums)) return std::nullopt;
    return log_likelihood;
  }

  LatticeFit finish() {
    // Several spots on one lattice point are no more evidence for it than the best of them.
    std::ranges::sort(odds_, [](const SpotOdds& a, const SpotOdds& b) {
      return std::tie(a.index, b.odds, a.observation) < std::tie(b.index, a.odds, b.observation);
    });
    for (std::size_t i = 0; i < odds_.size(); ++i) {
      const float odds =
          i > 0 && odds_[i].index == odds_[i - 1].index ? std::min(odds_[i].odds, 1.0F) : odds_[i].odds;
      fit_.evidence += std::log(share_ * odds + 1 - share_);
      if (odds > 1 && share_ * odds > 1 - share_)
        fit_.indexed.push_back({odds_[i].observation, odds_[i].index});
    }
    const NormalMatrix covariance = cholesky_.solve(NormalMatrix::Identity());
    Eigen::Map<Eigen::Matrix<double, 9, 9>>(fit_.covariance.data()) =
        covariance.topLeftCorner<9, 9>() *
        std::max(static_cast<double>(fit_.indexed.size()) / independent_spots, 1.0);
    fit_.evidence -= occam_factor();
    return std::move(fit_);
  }

 private:
  struct SpotOdds {
    Miller index;
    float odds{};
    int observation{};
  };

  [[nodiscard]] float spacing() const { return std::cbrt(std::fabs(determinant(fit_.a_matrix))); }

  [[nodiscard]] Match match_spot(const Observation& observation, const Mat3& axes, float cell_volume) const {
    const Vec3 q = shifted_q(observation, fit_.shift_px);
    const Vec3 index = nearest_whole(project(axes, q));
    const Vec3 residual = fit_.a_matrix * index - q;
    const Mat3 covariance = residual_covariance(fit_.spread, observation);
    const Mat3 precision = dual(covariance);
    const float chi_squared = dot(residual, precision * residual);
    if (index == Vec3{} || !(chi_squared < 80)) return {index, residual, precision, 0};
    constexpr float gaussian_norm = 15.7496F;  // (2 pi)^1.5
    return {index, residual, precision,
            cell_volume * std::exp(-chi_squared / 2) / (gaussian_norm * std::sqrt(determinant(covariance)))};
  }

  bool update(const Sums& sums) {
    cholesky_.compute(sums.equations.normal + prior_);
    const ParameterVector step = -cholesky_.solve(sums.equations.gradient + prior_.lazyProduct(moved_));
    if (cholesky_.info() != Eigen::Success || !step.allFinite()) return false;
    moved_ += step;
    fit_.a_matrix = fit_.a_matrix + to_mat3(step.data());
    fit_.shift_px = {fit_.shift_px.x + static_cast<float>(step[9]),
                     fit_.shift_px.y + static_cast<float>(step[10])};

    // The fitted parameters hide some of the scatter, which matters when there are few spots.
    const auto unbiased = static_cast<float>(sums.spots / (sums.spots - FitEquations::size / 3.0));
    Spread& spread = fit_.spread;
    spread.position = std::max(spread.position * sums.position.ratio() * unbiased, least_position_variance_);
    spread.size *= sums.size.ratio() * unbiased;
    spread.mosaic *= sums.mosaic.ratio() * unbiased;
    spread.bandwidth *= sums.bandwidth.ratio() * unbiased;
    share_ = static_cast<float>(sums.spots / static_cast<double>(observations_.size() + 1));
    return true;
  }

  /// The log of how many lattices could be told from this one: each would have had its chance to fit.
  [[nodiscard]] double occam_factor() const {
    return half_log_determinant(cholesky_) - half_log_determinant(prior_.llt()) +
           moved_.dot(prior_.lazyProduct(moved_)) / 2;
  }

  std::span<const Observation> observations_;
  std::vector<SpotOdds> odds_;
  NormalMatrix prior_;
  ParameterVector moved_ = ParameterVector::Zero();  // since the start
  LatticeFit fit_;
  float share_ = 0.5F;  // of the spots that belong to the lattice
  float least_position_variance_{};
  Eigen::LLT<NormalMatrix> cholesky_;
};

}  // namespace

std::optional<LatticeFit> fit_lattice(const Mat3& a_matrix, std::span<const Observation> observations,
                                      const FitPrior& prior, const std::optional<Spread>& spread) {
  constexpr int most_rounds = 25;
  if (observations.empty()) return std::nullopt;
  const double negligible_gain = 0.2 + 0.005 * static_cast<double>(observations.size());
  MixtureFit fit(a_matrix, observations, prior, spread);
  std::optional<double> previous;
  for (int round = 0; round < most_rounds; ++round) {
    const std::optional<double> log_likelihood = fit.improve();
    if (!log_likelihood) return std::nullopt;
    if (round >= 3 && previous && *log_likelihood - *previous < negligible_gain) break;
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
  // The derivative of log det A by A is its dual.
  const Eigen::Matrix<double, 9, 1> gradient = to_eigen(dual(fit.a_matrix)).reshaped();
  const Eigen::Map<const Eigen::Matrix<double, 9, 9>> covariance(fit.covariance.data());
  return std::sqrt(gradient.dot(covariance.lazyProduct(gradient)));
}

}  // namespace braggd
