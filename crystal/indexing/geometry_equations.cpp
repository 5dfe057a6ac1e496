#include "crystal/indexing/geometry_equations.hpp"

#include <Eigen/Cholesky>
#include <algorithm>
#include <bit>
#include <limits>

namespace braggd {
namespace {

/// The parts of a header that go stale together, as bits: the beam centre, the distance, the detector's tilt
/// and the rotation axis. This gives the part of each parameter of a GeometryCorrection.
constexpr std::array<unsigned, correction_size> header_part_of{1, 1, 2, 4, 4, 8, 8};
constexpr unsigned header_part_sets = 16;

unsigned parts_presumed_stale(HeaderTrust trust) {
  if (trust == HeaderTrust::doubt_detector) return header_part_of[0] | header_part_of[2] | header_part_of[3];
  return trust == HeaderTrust::doubt_axis ? header_part_of[5] : 0;
}

Eigen::VectorXd header_precisions(const Detector& detector, unsigned stale_parts) {
  const GeometryCorrection usual = expected_errors(detector, usual_header_errors);
  const GeometryCorrection stale = expected_errors(detector, stale_header_errors);
  Eigen::VectorXd precisions(correction_size);
  for (int i = 0; i < correction_size; ++i)
    precisions[i] = 1 / square((stale_parts & header_part_of.at(i)) != 0 ? stale.at(i) : usual.at(i));
  return precisions;
}

/// Each part of a header is either nearly right or stale. A single Gaussian prior would either resist a real
/// error or let a sound header wander, so the prior with the highest marginal likelihood is chosen.
Eigen::VectorXd likeliest_precisions(const Detector& detector, HeaderTrust trust,
                                     const Eigen::MatrixXd& normal, const Eigen::VectorXd& pull) {
  const unsigned presumed = parts_presumed_stale(trust);
  Eigen::VectorXd best = header_precisions(detector, presumed);
  double best_log_odds = -std::numeric_limits<double>::infinity();
  for (unsigned stale = 0; stale < header_part_sets; ++stale) {
    if ((stale & presumed) != presumed) continue;
    const Eigen::VectorXd precisions = header_precisions(detector, stale);
    const Eigen::LDLT<Eigen::MatrixXd> posterior(normal + Eigen::MatrixXd(precisions.asDiagonal()));
    const double log_odds = (pull.dot(posterior.solve(pull)) + precisions.array().log().sum() -
                             posterior.vectorD().array().log().sum()) /
                                2 -
                            stale_part_penalty * std::popcount(stale);
    if (!(log_odds > best_log_odds)) continue;
    best_log_odds = log_odds;
    best = precisions;
  }
  return best;
}

}  // namespace

Eigen::MatrixXd inverse_of(const Eigen::MatrixXd& lower) {
  return lower.ldlt().solve(Eigen::MatrixXd::Identity(lower.rows(), lower.cols()));
}

WeightedResidual weighted_residual(const CrystalSpots& crystal, const CrystalSpots::Member& member,
                                   const ReciprocalSpot& reciprocal_spot) {
  constexpr float outlier_chi_squared = 12;  // where Cauchy's weight has fallen to a half
  const Vec3 residual = crystal.a_matrix * to_vector(member.index) - reciprocal_spot.q;
  const Mat3 precision = dual(residual_covariance(crystal.spread, reciprocal_spot));
  return {residual,
          precision * (member.weight / (1 + dot(residual, precision * residual) / outlier_chi_squared))};
}

GeometryEquations equations_of(const Experiment& experiment, const CrystalSpots& crystal) {
  constexpr int distance_parameter = 2;
  // At a single rotation angle, a swing cannot be told from a rotation of the crystal. The swing is then left
  // out, because only rounding errors would determine it.
  const auto [first, last] =
      std::ranges::minmax(crystal.members, {}, [](const auto& each) { return each.place.frame; });
  const bool turns = experiment.goniometer.wedges || experiment.goniometer.angle_rad(first.place.frame) !=
                                                         experiment.goniometer.angle_rad(last.place.frame);
  GeometryEquations equations;
  for (const CrystalSpots::Member& member : crystal.members) {
    const ReciprocalSpot reciprocal_spot = to_reciprocal_spot(experiment, member.place);
    const Vec3 q = reciprocal_spot.q;
    const auto [residual, precision] = weighted_residual(crystal, member, reciprocal_spot);
    std::array<Vec3, correction_size> derivatives = changes_of_q(experiment, member.place);
    // A longer distance with a larger cell shrinks all of reciprocal space, and the residuals with it. That
    // is no better a fit, so the shrinking of the residual is taken out of the derivative. Otherwise the
    // distance comes out too long, in proportion to the square of the mosaicity.
    Vec3& by_distance = derivatives[distance_parameter];
    by_distance = by_distance + residual * (dot(by_distance, q) / dot(q, q));
    GeometryEquations::ChangesOfQ changes;
    for (int i = 0; const Vec3 change : derivatives) changes.col(i++) = to_eigen(change);
    if (!turns) changes.rightCols<2>().setZero();
    equations.add(to_vector(member.index), changes, residual, precision);
  }
  return equations;
}

std::optional<GeometryStep> solve_geometry(const Detector& header, HeaderTrust trust,
                                           const GeometryCorrection& present,
                                           const ReducedEquations& equations,
                                           const GeometryEvidence& earlier) {
  const Eigen::Map<const Eigen::VectorXd> values(present.data(), correction_size);
  GeometryStep solved{{.evidence = earlier}};
  Eigen::Map<Eigen::MatrixXd> normal(solved.fit.evidence.normal.data(), correction_size, correction_size);
  Eigen::Map<Eigen::VectorXd> pull(solved.fit.evidence.pull.data(), correction_size);
  const Eigen::MatrixXd own_normal = equations.normal.selfadjointView<Eigen::Lower>();
  normal += own_normal;
  pull += own_normal.lazyProduct(values) - equations.gradient;

  solved.covariance =
      inverse_of(normal + Eigen::MatrixXd(likeliest_precisions(header, trust, normal, pull).asDiagonal()));
  solved.step = solved.covariance.lazyProduct(pull) - values;
  if (!solved.step.allFinite()) return std::nullopt;
  Eigen::Map<Eigen::VectorXd>(solved.fit.correction.data(), correction_size) = values + solved.step;
  Eigen::Map<Eigen::VectorXd>(solved.fit.sigmas.data(), correction_size) =
      solved.covariance.diagonal().cwiseSqrt();
  return solved;
}

}  // namespace braggd
