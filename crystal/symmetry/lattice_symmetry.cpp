// The cell's approximate two-fold axes generate candidate groups. Each group imposes linear constraints on
// the reciprocal metric, and a chi-squared test compares the violation of the constraints with the metric's
// covariance.
#include "crystal/symmetry/lattice_symmetry.hpp"

#include <Eigen/Cholesky>
#include <Eigen/LU>
#include <algorithm>

#include "crystal/lattice/cell.hpp"
#include "crystal/symmetry/cell_restraint.hpp"
#include "crystal/symmetry/conventional_cell.hpp"
#include "crystal/symmetry/point_groups.hpp"

namespace braggd {
namespace {

using Metric = Eigen::Matrix<double, 6, 1>;
using Matrix6 = Eigen::Matrix<double, 6, 6>;
using Matrix9 = Eigen::Matrix<double, 9, 9>;

/// Two-fold axes up to this obliquity are candidates. The limit is generous, because the chi-squared test
/// decides.
constexpr double widest_obliquity_deg = 4;

Metric pack(const Eigen::Matrix3d& m) { return {m(0, 0), m(1, 1), m(2, 2), m(1, 2), m(0, 2), m(0, 1)}; }

Eigen::Matrix3d unpack(const Metric& g) {
  return Eigen::Matrix3d{{g[0], g[5], g[4]}, {g[5], g[1], g[3]}, {g[4], g[3], g[2]}};
}

struct SymmetricMetric {
  Metric metric;
  double chi_squared{};
  int constraints{};

  /// A metric rarely meets a constraint by accident, so chi-squared may rise by much more than the 1 per
  /// constraint that is expected. Empirical: a lower allowance misses true symmetry, and a higher allowance
  /// accepts pseudo-symmetry.
  [[nodiscard]] bool is_as_plausible_as(const SymmetricMetric& lower) const {
    constexpr int base_allowance = 5;
    constexpr double allowance_per_constraint = 6.0;
    return chi_squared - lower.chi_squared <
           base_allowance + allowance_per_constraint * (constraints - lower.constraints);
  }
};

class MeasuredMetric {
 public:
  MeasuredMetric(const Mat3& a_matrix, const std::array<double, 81>& covariance, double strain)
      : a_(to_eigen(a_matrix)), metric_(pack(metric_of(a_))) {
    Matrix9 a_covariance = Eigen::Map<const Matrix9>(covariance.data());
    Eigen::Matrix<double, 6, 9> jacobian;
    for (int i = 0; i < 9; ++i) {
      Eigen::Matrix3d step = Eigen::Matrix3d::Zero();
      step(i % 3, i / 3) = 1;
      jacobian.col(i) = pack(metric_derivative(a_, i));
      const Eigen::Matrix<double, 9, 1> strained = (strain * step * a_).reshaped();
      a_covariance += strained.lazyProduct(strained.transpose());
    }
    a_with_metric_ = a_covariance.lazyProduct(jacobian.transpose());
    weight_ = Matrix6(jacobian.lazyProduct(a_with_metric_)).llt().solve(Matrix6::Identity());
  }

  /// If not null, `covariance` receives that of the constrained metric.
  [[nodiscard]] SymmetricMetric constrain(const std::vector<Mat3>& group,
                                          Matrix6* covariance = nullptr) const {
    Matrix6 average;  // a projection on the metrics that the group allows
    for (int i = 0; i < 6; ++i) average.col(i) = pack(symmetric_part(unpack(Metric::Unit(i)), group));
    // The second term only fixes the part of the solution that the projection discards.
    const Matrix6 rest = Matrix6::Identity() - average;
    const Matrix6 normal =
        average.transpose() * weight_ * average + weight_.trace() * rest.transpose() * rest;
    const Metric best = average * normal.llt().solve(average.transpose() * weight_ * metric_);
    if (covariance != nullptr) *covariance = average * normal.llt().solve(Matrix6(average.transpose()));
    return {best, (best - metric_).dot(weight_ * (best - metric_)),
            static_cast<int>(std::lround(rest.trace()))};
  }

  /// Returns an A matrix with the given metric. A linear step moves A mostly in its least certain directions,
  /// and a final correction makes the metric exact.
  [[nodiscard]] Mat3 a_matrix_with(const Metric& metric) const {
    const Eigen::Matrix<double, 9, 1> step = a_with_metric_.lazyProduct(weight_ * (metric - metric_));
    const Eigen::Matrix3d moved = a_ + step.reshaped(3, 3);
    const Eigen::Matrix3d present = metric_of(moved).llt().matrixU();
    const Eigen::Matrix3d wanted = unpack(metric).llt().matrixU();
    return to_mat3(Eigen::Matrix3d(moved * present.inverse() * wanted).data());
  }

 private:
  Eigen::Matrix3d a_;
  Metric metric_;
  Eigen::Matrix<double, 9, 6> a_with_metric_;  // the covariance between A's elements and the metric's
  Matrix6 weight_;                             // the inverse of the metric's covariance
};

/// The edges and the angles in degrees of the cell that `cb_op` leads to.
Metric cell_with(const Metric& reciprocal_metric, const Mat3& cb_op) {
  const Metric g = pack(to_eigen(cb_op).transpose() * unpack(reciprocal_metric).inverse() * to_eigen(cb_op));
  Metric cell;
  for (int i = 0; i < 3; ++i) {
    cell[i] = std::sqrt(g[i]);
    cell[i + 3] = degrees(std::acos(g[i + 3] / std::sqrt(g[(i + 1) % 3] * g[(i + 2) % 3])));
  }
  return cell;
}

}  // namespace

LatticeClass classify(const Mat3& a_matrix, const std::array<double, 81>& covariance, double strain) {
  const MeasuredMetric measured(a_matrix, covariance, strain);
  std::vector<std::pair<double, Mat3>> two_folds;
  for (const Mat3& rotation : near_two_folds(dual(a_matrix), widest_obliquity_deg)) {
    two_folds.emplace_back(measured.constrain({identity(), rotation}).chi_squared, rotation);
  }
  std::ranges::stable_sort(two_folds, {}, &std::pair<double, Mat3>::first);

  std::vector<Mat3> generators;
  std::vector<Mat3> rotations{identity()};
  for (const auto& [chi_squared, rotation] : two_folds) {
    if (std::ranges::find(rotations, rotation) != rotations.end()) continue;
    generators.push_back(rotation);
    if (std::vector<Mat3> group = closure(generators);
        !group.empty() && measured.constrain(group).is_as_plausible_as(measured.constrain(rotations))) {
      rotations = std::move(group);
    } else {
      generators.pop_back();
    }
  }
  const ConventionalSetting setting = conventional_setting(dual(a_matrix), rotations);
  return {setting.bravais, std::move(rotations), setting.cb_op};
}

Mat3 symmetrised(const Mat3& a_matrix, const std::array<double, 81>& covariance,
                 const LatticeClass& symmetry) {
  const MeasuredMetric measured(a_matrix, covariance, sweep_strain);
  return measured.a_matrix_with(measured.constrain(symmetry.rotations).metric);
}

Cell cell_sigmas(const Mat3& a_matrix, const std::array<double, 81>& covariance,
                 const LatticeClass& symmetry) {
  Matrix6 of_metric;
  const SymmetricMetric best =
      MeasuredMetric(a_matrix, covariance, sweep_strain).constrain(symmetry.rotations, &of_metric);
  const double step = 1e-6 * best.metric.head<3>().minCoeff();  // for central differences in double precision
  Matrix6 jacobian;
  for (int i = 0; i < 6; ++i) {
    jacobian.col(i) = (cell_with(best.metric + step * Metric::Unit(i), symmetry.conventional_cb_op) -
                       cell_with(best.metric - step * Metric::Unit(i), symmetry.conventional_cb_op)) /
                      (2 * step);
  }
  Cell sigmas{};
  Eigen::Map<Metric>(sigmas.data()) =
      (jacobian * of_metric * jacobian.transpose()).diagonal().cwiseMax(0).cwiseSqrt();
  return sigmas;
}

}  // namespace braggd
