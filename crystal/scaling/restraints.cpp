#include "crystal/scaling/restraints.hpp"

#include <Eigen/LU>

namespace braggd {

/// Nothing in the data fixes the overall scale and B factor, so a very weak restraint holds them at 0.
/// Returns each frame's share of that restraint's stiffness.
Eigen::Vector2d FrameRestraint::anchor() const {
  constexpr double log_scale_stiffness = 0.1;  // a sigma of about 3
  constexpr double b_factor_stiffness = 1e-4;  // a sigma of 100 square angstrom
  return Eigen::Vector2d{log_scale_stiffness, b_factor_stiffness} / static_cast<double>(curvatures_.size());
}

/// The normal matrix is tridiagonal in 2 x 2 blocks, so it is solved by one pass forwards and one backwards.
FrameRestraint::Solved FrameRestraint::solve(const Values& neg_gradient,
                                             const Eigen::Vector2d& stiffness) const {
  const Eigen::Index frames = std::ssize(curvatures_);
  const Eigen::Matrix2d link = stiffness.asDiagonal();
  Solved solved{neg_gradient};
  std::vector<Eigen::Matrix2d> inverses(frames);
  Eigen::Matrix2d carried = Eigen::Matrix2d::Zero();  // the curvature that earlier frames pass on
  for (Eigen::Index i = 0; i < frames; ++i) {
    const Eigen::Matrix2d known = curvatures_[i] + carried + Eigen::Matrix2d(anchor().asDiagonal());
    const Eigen::Matrix2d pivot = i + 1 < frames ? Eigen::Matrix2d(known + link) : known;
    solved.log_determinant += std::log(pivot.determinant());
    inverses[i] = pivot.inverse();
    carried = link * inverses[i] * known;
    if (i + 1 < frames)
      solved.step.segment<2>(2 * i + 2) += link * inverses[i] * solved.step.segment<2>(2 * i);
  }
  Eigen::Vector2d later = Eigen::Vector2d::Zero();
  for (Eigen::Index i = frames - 1; i >= 0; --i) {
    later = inverses[i] * (solved.step.segment<2>(2 * i) + link * later);
    solved.step.segment<2>(2 * i) = later;
  }
  return solved;
}

void FrameRestraint::adapt(std::span<const FrameSums> sums, const Values& values) {
  curvatures_.clear();
  Eigen::VectorXd right_side(values.size());  // each frame's curvature times its unrestrained optimum
  for (Eigen::Index i = 0; const FrameSums& frame : sums) {
    // A frame with one observation has a singular curvature, which rounding must not make indefinite.
    constexpr double diagonal_excess = 1 + 1e-5;
    curvatures_.emplace_back() << frame.scale_scale * diagonal_excess, frame.scale_b, frame.scale_b,
        frame.b_b * diagonal_excess;
    right_side.segment<2>(i) = curvatures_.back() * values.segment<2>(i) +
                               Eigen::Vector2d{frame.neg_gradient.log_scale, frame.neg_gradient.b_factor};
    i += 2;
  }
  // Twice the logarithm of the marginal likelihood, less a constant.
  const auto evidence = [&](const Eigen::Vector2d& stiffness) {
    const Solved solved = solve(right_side, stiffness);
    return right_side.dot(solved.step) - solved.log_determinant +
           static_cast<double>(sums.size() - 1) * std::log(stiffness.prod());
  };
  // Each stiffness is searched on a geometric grid. The loosest lets the log scale change by 0.2 and the B
  // factor by 1 square angstrom per frame; the stiffest allows about a thousandth of that.
  constexpr int trials = 14;
  constexpr double trial_ratio = 3.0;
  const Eigen::Vector2d loosest{25, 1};
  double best = evidence(stiffness_);
  for (const Eigen::Index which : {0, 1}) {
    Eigen::Vector2d trial = stiffness_;
    for (int i = 0; i < trials; ++i) {
      trial[which] = loosest[which] * std::pow(trial_ratio, i);
      if (const double found = evidence(trial); found > best) {
        best = found;
        stiffness_ = trial;
      }
    }
  }
}

Eigen::VectorXd FrameRestraint::gradient(const Values& values) const {
  Eigen::VectorXd gradient = anchor().replicate(std::ssize(curvatures_), 1).cwiseProduct(values);
  for (Eigen::Index i = 2; i < values.size(); i += 2) {
    const Eigen::Vector2d force = stiffness_.cwiseProduct(values.segment<2>(i) - values.segment<2>(i - 2));
    gradient.segment<2>(i) += force;
    gradient.segment<2>(i - 2) -= force;
  }
  return gradient;
}

void SurfaceRestraint::adapt(const Eigen::MatrixXd& curvature, const Values& values) {
  // The limits on the stiffness are sigmas of 10 % and 0.03 % for a coefficient. They keep sparse data from
  // fitting a wild surface, and a flat surface from becoming frozen.
  constexpr double loosest = 100.0;
  constexpr double stiffest = 1e7;
  // MacKay's update: the number of coefficients that the data determine, over their sum of squares.
  for (int order = 1; order <= surface_order; ++order) {
    const auto own = Eigen::seqN(order * order - 1, 2 * order + 1);
    const double determined = 2 * order + 1 - stiffness_(own).dot(inverse_.diagonal()(own));
    if (const double squares = values(own).squaredNorm(); squares > 0)
      stiffness_(own).setConstant(std::clamp(determined / squares, loosest, stiffest));
  }
  const Eigen::MatrixXd unit = Eigen::MatrixXd::Identity(surface_terms, surface_terms);
  inverse_ = Eigen::MatrixXd(curvature + Eigen::MatrixXd(stiffness_.asDiagonal())).ldlt().solve(unit);
}

}  // namespace braggd
