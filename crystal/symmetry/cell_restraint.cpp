#include "crystal/symmetry/cell_restraint.hpp"

#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {

Eigen::Matrix3d symmetric_part(const Eigen::Matrix3d& metric, std::span<const Mat3> rotations) {
  Eigen::Matrix3d sum = Eigen::Matrix3d::Zero();
  for (const Mat3& rotation : rotations) sum += to_eigen(rotation) * metric * to_eigen(rotation).transpose();
  return sum / static_cast<double>(rotations.size());
}

CellRestraint cell_restraint(const Mat3& a_matrix, std::span<const Mat3> rotations,
                             const std::optional<Mat3>& expected, double expected_strain) {
  // A change of scale strains all three axes but is only one error, hence the square root of 3.
  const double per_expected = expected ? 1 / (std::sqrt(3.0) * expected_strain) : 0;
  const Eigen::Matrix3d axes = to_eigen(dual(a_matrix));
  // This function is linear in the metrics, so it gives both the residual and its derivatives.
  const auto whitened = [&](const Eigen::Matrix3d& metric, const Eigen::Matrix3d& expected_metric) {
    const Eigen::Matrix3d allowed = symmetric_part(metric, rotations);
    const Eigen::Matrix3d excess = (metric - allowed) / slice_strain +
                                   (allowed - symmetric_part(expected_metric, rotations)) * per_expected;
    // A metric holds squared lengths, so a strain is half of its relative change.
    return Eigen::Vector<double, 9>(Eigen::Matrix3d(axes * excess * axes.transpose() / 2).reshaped());
  };
  const Eigen::Matrix3d a = to_eigen(a_matrix);
  CellRestraint restraint{whitened(metric_of(a), metric_of(to_eigen(expected.value_or(a_matrix))))};
  for (int i = 0; i < 9; ++i)
    restraint.jacobian.col(i) = whitened(metric_derivative(a, i), Eigen::Matrix3d::Zero());
  return restraint;
}

}  // namespace braggd
