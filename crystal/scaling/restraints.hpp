// What is believed of one sweep's scales apart from its data: that scale and B factor take a random walk
// from frame to frame, and that the absorption surface is shallow. The data choose how firmly, by their
// marginal likelihood, so strong frames get scales of their own and sparse ones a smooth curve.
#pragma once

#include <Eigen/Cholesky>
#include <span>
#include <vector>

#include "model/backend/scale_fitter.hpp"

namespace braggd {

using Values = Eigen::Ref<const Eigen::VectorXd>;

/// Its values are each frame's log scale and B factor in turn.
class FrameRestraint {
 public:
  /// Takes the frames' curvatures, and the stiffness that suits them.
  void adapt(std::span<const FrameSums> sums, const Values& values);

  /// The penalty is half of its dot product with the values.
  [[nodiscard]] Eigen::VectorXd gradient(const Values& values) const;

  /// Newton's step for this pull, if each frame could move without changing the merge.
  [[nodiscard]] Eigen::VectorXd step_for(const Values& neg_gradient) const {
    return solve(neg_gradient, stiffness_).step;
  }

 private:
  struct Solved {
    Eigen::VectorXd step;
    double log_determinant{};
  };

  [[nodiscard]] Solved solve(const Values& neg_gradient, const Eigen::Vector2d& stiffness) const;
  [[nodiscard]] Eigen::Vector2d anchor() const;

  std::vector<Eigen::Matrix2d> curvatures_;
  Eigen::Vector2d stiffness_{1e4, 1e3};  // one over the variance of a step
};

class SurfaceRestraint {
 public:
  void adapt(const Eigen::MatrixXd& curvature, const Values& values);
  [[nodiscard]] Eigen::VectorXd gradient(const Values& values) const { return stiffness_ * values; }
  [[nodiscard]] Eigen::VectorXd step_for(const Values& neg_gradient) const {
    return inverse_.lazyProduct(neg_gradient);
  }

 private:
  double stiffness_ = 2500;  // one over a coefficient's variance
  Eigen::MatrixXd inverse_ = Eigen::MatrixXd::Zero(surface_terms, surface_terms);
};

}  // namespace braggd
