// Restraints on a unit cell, as terms of a least-squares fit. Without them, a still cannot separate the
// detector's distance from the scale of the cell.
#pragma once

#include <optional>
#include <span>

#include "crystal/numerics/eigen_types.hpp"

namespace braggd {

inline Eigen::Matrix3d metric_of(const Eigen::Matrix3d& a_matrix) { return a_matrix.transpose() * a_matrix; }

/// The derivative of the reciprocal metric with respect to one element of the A matrix, counted by columns.
inline Eigen::Matrix3d metric_derivative(const Eigen::Matrix3d& a_matrix, int element) {
  const Eigen::Matrix3d half = Eigen::Vector3d::Unit(element / 3) * a_matrix.row(element % 3);
  return half + half.transpose();
}

/// The part of a reciprocal metric that a point group allows: the metric's average over the rotations.
Eigen::Matrix3d symmetric_part(const Eigen::Matrix3d& metric, std::span<const Mat3> rotations);

struct CellRestraint {
  Eigen::Vector<double, 9> residual;  // a strain, in standard deviations
  Eigen::Matrix<double, 9, 9> jacobian;
};

/// Restrains a cell to its symmetry and, with a relative sigma of `expected_strain`, to the cell of the A
/// matrix `expected`.
CellRestraint cell_restraint(const Mat3& a_matrix, std::span<const Mat3> rotations,
                             const std::optional<Mat3>& expected, double expected_strain);

}  // namespace braggd
