// The restraints on one sweep's scales: the scale and B factor take a random walk from frame to frame, and
// the absorption surface is shallow. Each restraint's stiffness maximises the marginal likelihood of the
// data, so strong frames get individual scales and sparse frames get a smooth curve.
#pragma once

#include <Eigen/Cholesky>
#include <span>
#include <vector>

#include "model/backend/scale_fitter.hpp"

namespace braggd {

using Values = Eigen::Ref<const Eigen::VectorXd>;

/// The random walk. The values that it restrains are interleaved: a log scale and a B factor for each frame.
class FrameRestraint {
 public:
  /// Stores the frames' curvatures (second derivatives of the misfit), and chooses the stiffness anew.
  void adapt(std::span<const FrameSums> sums, const Values& values);

  /// The penalty's gradient. The penalty itself is half the dot product of this gradient with the values.
  [[nodiscard]] Eigen::VectorXd gradient(const Values& values) const;

  /// Newton's step, on the assumption that each frame could move without changing the merged intensities.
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
  /// One over the variance of the change between frames. The search starts from sigmas of 0.01 in the log
  /// scale and 0.03 square angstrom in the B factor.
  Eigen::Vector2d stiffness_{1e4, 1e3};
};

/// Restrains the coefficients of an absorption surface towards 0. The methods are as in FrameRestraint.
class SurfaceRestraint {
 public:
  void adapt(const Eigen::MatrixXd& curvature, const Values& values);
  [[nodiscard]] Eigen::VectorXd gradient(const Values& values) const {
    return stiffness_.cwiseProduct(values);
  }
  [[nodiscard]] Eigen::VectorXd step_for(const Values& neg_gradient) const {
    return inverse_.lazyProduct(neg_gradient);
  }

 private:
  /// One over each coefficient's variance, which starts from a sigma of 2 %. The harmonics of one order share
  /// a value, since absorption is mostly in the low, even orders.
  Eigen::VectorXd stiffness_ = Eigen::VectorXd::Constant(surface_terms, 2500);
  /// The inverse of the restrained curvature, which is the coefficients' covariance.
  Eigen::MatrixXd inverse_ = Eigen::MatrixXd::Zero(surface_terms, surface_terms);
};

}  // namespace braggd
