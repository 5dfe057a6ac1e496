// What is known of a cell, as terms of a least-squares fit. A still tells the detector's distance from the
// cell's size only with their help.
#pragma once

#include <optional>
#include <span>

#include "crystal/numerics/eigen_types.hpp"

namespace braggd {

inline Eigen::Matrix3d metric_of(const Eigen::Matrix3d& a_matrix) { return a_matrix.transpose() * a_matrix; }

/// By one element of the A matrix; they count by columns.
inline Eigen::Matrix3d metric_derivative(const Eigen::Matrix3d& a_matrix, int element) {
  const Eigen::Matrix3d half = Eigen::Vector3d::Unit(element / 3) * a_matrix.row(element % 3);
  return half + half.transpose();
}

/// The part of a reciprocal metric that a group of rotations allows: its average over them.
Eigen::Matrix3d symmetric_part(const Eigen::Matrix3d& metric, std::span<const Mat3> rotations);

struct CellRestraint {
  Eigen::Vector<double, 9> residual;  // a strain, in standard deviations
  Eigen::Matrix<double, 9, 9> jacobian;
};

/// Holds a cell to its symmetry and, within `expected_strain`, to the cell of `expected`.
CellRestraint cell_restraint(const Mat3& a_matrix, std::span<const Mat3> rotations,
                             const std::optional<Mat3>& expected, double expected_strain);

}  // namespace braggd
