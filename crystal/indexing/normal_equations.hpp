// Weighted least squares for an A matrix and some parameters of the experiment.
#pragma once

#include "crystal/numerics/eigen_types.hpp"

namespace braggd {

/// Systematic errors, such as those of a split crystal, do not average out. However many spots a still or a
/// sector (5 degrees of a sweep) has, they count as this many at most. Empirical: a larger number understates
/// the cell's uncertainty.
constexpr double independent_spots = 40;

/// The parameters are the A matrix by columns, then `Extra` others. A residual is A h - q.
template <int Extra>
struct NormalEquations {
  static constexpr int size = 9 + Extra;
  using Matrix = Eigen::Matrix<double, size, size>;
  using Vector = Eigen::Matrix<double, size, 1>;
  using ChangesOfQ = Eigen::Matrix<double, 3, Extra>;

  Matrix normal = Matrix::Zero();  // the lower triangle
  Vector gradient = Vector::Zero();

  /// `precision` is the inverse of the residual's covariance, times the spot's weight.
  void add(Vec3 index, const ChangesOfQ& changes_of_q, Vec3 residual, const Mat3& precision) {
    const Eigen::Vector3d h = to_eigen(index);
    const Eigen::Matrix3d weight = to_eigen(precision);
    const Eigen::Vector3d weighted_residual = to_eigen(precision * residual);
    const Eigen::Matrix<double, Extra, 3> mixed = changes_of_q.transpose().lazyProduct(weight);
    for (Eigen::Index i = 0; i < 3; ++i) {
      for (Eigen::Index j = 0; j <= i; ++j) normal.template block<3, 3>(3 * i, 3 * j) += h[i] * h[j] * weight;
      normal.template block<Extra, 3>(9, 3 * i) -= h[i] * mixed;
      gradient.template segment<3>(3 * i) += h[i] * weighted_residual;
    }
    normal.template block<Extra, Extra>(9, 9) += mixed.lazyProduct(changes_of_q);
    gradient.template tail<Extra>() -= changes_of_q.transpose().lazyProduct(weighted_residual);
  }
};

}  // namespace braggd
