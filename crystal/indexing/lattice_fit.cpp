#include "crystal/indexing/lattice_fit.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <numbers>
#include <tuple>

#include "crystal/eigen_types.hpp"
#include "crystal/rounding.hpp"
#include "crystal/spread.hpp"

namespace braggd {
namespace {

constexpr int parameter_count = 11;  // the A matrix by columns, then the shift
constexpr double shift_prior_px = 2;
constexpr float finest_centroid_px = 0.08F;
constexpr double fewest_members = 6;

using NormalMatrix = Eigen::Matrix<double, parameter_count, parameter_count>;
using ParameterVector = Eigen::Matrix<double, parameter_count, 1>;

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
  NormalMatrix normal = NormalMatrix::Zero();  // lower triangle
  ParameterVector gradient = ParameterVector::Zero();
  VarianceBalance position, size, mosaic, bandwidth;
  double spots{};

  void add(const Observation& observation, const Match& match, double weight) {
    const Vec3 pull = match.precision * match.residual;
    add_to_least_squares(observation, match, pull, weight);
    for (const Vec3 axis : {Vec3{1, 0, 0}, Vec3{0, 1, 0}, Vec3{0, 0, 1}})
      position.add(axis, match, pull, weight);
    size.add(observation.ray, match, pull, weight);
    mosaic.add(mosaic_direction(observation.q, observation.ray), match, pull, weight);
    bandwidth.add(observation.q, match, pull, weight);
    spots += weight;
  }

  /// The residual is linear in every parameter: its derivative is an index, or minus a pixel's step.
  void add_to_least_squares(const Observation& observation, const Match& match, Vec3 pull, double weight) {
    const Eigen::Vector3d index = to_eigen(match.index);
    const Eigen::Matrix3d precision = weight * to_eigen(match.precision);
    const Eigen::Vector3d weighted_pull = weight * to_eigen(pull);
    Eigen::Matrix<double, 3, 2> by_shift;
    by_shift << -to_eigen(observation.per_fast_px), -to_eigen(observation.per_slow_px);
    const Eigen::Matrix<double, 2, 3> mixed = by_shift.transpose() * precision;
    for (Eigen::Index i = 0; i < 3; ++i) {
      for (Eigen::Index j = 0; j <= i; ++j)
        normal.block<3, 3>(3 * i, 3 * j) += index[i] * index[j] * precision;
      normal.block<2, 3>(9, 3 * i) += index[i] * mixed;
      gradient.segment<3>(3 * i) += index[i] * weighted_pull;
    }
    normal.block<2, 2>(9, 9) += mixed * by_shift;
    gradient.tail<2>() += by_shift.transpose() * weighted_pull;
  }
};

class MixtureFit {
 public:
  MixtureFit(const Mat3& a_matrix, std::span<const Observation> observations)
      : observations_(observations), odds_(observations.size()) {
    fit_.a_matrix = a_matrix;
    const float pixel = norm(observations.front().per_fast_px);
    least_position_variance_ = square(finest_centroid_px * pixel);
    // Start wide enough to take in a rough lattice, and with every cause of spread in play.
    const float width = std::min(0.06F * spacing(), 4 * pixel);
    const float reach = norm(observations.back().q);
    fit_.spread = {square(width), square(width), square(width / reach), square(0.3F * width / reach)};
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
    Eigen::Map<Eigen::Matrix<double, 9, 9>>(fit_.covariance.data()) = covariance.topLeftCorner<9, 9>();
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
    const Mat3 covariance = identity() * fit_.spread.position + sweep_covariance(observation.sweep) +
                            crystal_covariance(fit_.spread, observation.q, observation.ray);
    const Mat3 precision = dual(covariance);
    const float chi_squared = dot(residual, precision * residual);
    if (index == Vec3{} || !(chi_squared < 80)) return {index, residual, precision, 0};
    constexpr float gaussian_norm = 15.7496F;  // (2 pi)^1.5
    return {index, residual, precision,
            cell_volume * std::exp(-chi_squared / 2) / (gaussian_norm * std::sqrt(determinant(covariance)))};
  }

  bool update(Sums& sums) {
    sums.normal.diagonal().tail<2>().array() += 1 / square(shift_prior_px);
    sums.gradient.tail<2>() += Eigen::Vector2d(fit_.shift_px.x, fit_.shift_px.y) / square(shift_prior_px);
    cholesky_.compute(sums.normal);
    const ParameterVector step = -cholesky_.solve(sums.gradient);
    if (cholesky_.info() != Eigen::Success || !step.allFinite()) return false;
    fit_.a_matrix = fit_.a_matrix + to_mat3(step.data());
    fit_.shift_px = {fit_.shift_px.x + static_cast<float>(step[9]),
                     fit_.shift_px.y + static_cast<float>(step[10])};

    // The fitted parameters hide some of the scatter, which matters when there are few spots.
    const auto unbiased = static_cast<float>(sums.spots / (sums.spots - parameter_count / 3.0));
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
    const double log_precision = cholesky_.matrixLLT().diagonal().array().log().sum();
    return log_precision + 9 * std::log(2 * spacing() / std::sqrt(2 * std::numbers::pi)) +
           2 * std::log(shift_prior_px);
  }

  std::span<const Observation> observations_;
  std::vector<SpotOdds> odds_;
  LatticeFit fit_;
  float share_ = 0.5F;  // of the spots that belong to the lattice
  float least_position_variance_{};
  Eigen::LLT<NormalMatrix> cholesky_;
};

}  // namespace

std::optional<LatticeFit> fit_lattice(const Mat3& a_matrix, std::span<const Observation> observations) {
  constexpr int most_rounds = 25;
  const double negligible_gain = 0.2 + 0.005 * static_cast<double>(observations.size());
  MixtureFit fit(a_matrix, observations);
  std::optional<double> previous;
  for (int round = 0; round < most_rounds; ++round) {
    const std::optional<double> log_likelihood = fit.improve();
    if (!log_likelihood) return std::nullopt;
    if (round >= 3 && previous && *log_likelihood - *previous < negligible_gain) break;
    previous = log_likelihood;
  }
  return fit.finish();
}

double volume_uncertainty(const LatticeFit& fit) {
  // The derivative of log det A by A is its dual.
  const Eigen::Matrix<double, 9, 1> gradient = to_eigen(dual(fit.a_matrix)).reshaped();
  const Eigen::Map<const Eigen::Matrix<double, 9, 9>> covariance(fit.covariance.data());
  return std::sqrt(gradient.dot(covariance.lazyProduct(gradient)));
}

}  // namespace braggd
