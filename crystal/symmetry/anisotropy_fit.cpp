// Maximum likelihood by Fisher's scoring, with a free scale for each resolution shell. An intensity's
// variance is the square of its expected value, as in Wilson's distribution, plus that of its error.
#include "crystal/symmetry/anisotropy_fit.hpp"

#include <Eigen/Cholesky>
#include <Eigen/Eigenvalues>
#include <algorithm>

#include "crystal/numerics/eigen_types.hpp"
#include "crystal/numerics/runs.hpp"

namespace braggd {
namespace {

using TensorTerms = Eigen::Vector<double, 6>;
using TensorNormals = Eigen::Matrix<double, 6, 6>;
using TensorBasis = std::array<Mat3, 6>;

/// Tensors that span those which have the group's symmetry and no trace. They need not be independent.
TensorBasis tensor_basis(const Mat3& a_matrix, const PointGroup& group) {
  constexpr std::array<Vec3, 6> directions{
      {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 0}, {1, 0, 1}, {0, 1, 1}}};
  TensorBasis basis{};
  std::ranges::transform(directions, basis.begin(), [&](Vec3 direction) {
    Mat3 sum;
    for (const Mat3& rotation : group) {
      const Vec3 image = unit(a_matrix * project(rotation, project(dual(a_matrix), direction)));
      sum = sum + outer(image, image);
    }
    return sum * (1 / static_cast<float>(group.size())) + identity() * (-1 / 3.0F);
  });
  return basis;
}

/// Each basis tensor's quadratic form.
TensorTerms quadratic_forms(const TensorBasis& basis, Vec3 v) {
  TensorTerms forms;
  std::ranges::transform(basis, forms.begin(), [&](const Mat3& each) { return dot(v, each * v); });
  return forms;
}

struct FalloffPoint {
  TensorTerms slopes;  // of the logarithm of the expected intensity
  double value{}, variance{};
};

struct FalloffEquations {
  TensorNormals normal = TensorNormals::Zero();
  TensorTerms right = TensorTerms::Zero();

  /// Adds a shell, with its own scale eliminated.
  void add_shell(std::span<const FalloffPoint> shell, const TensorTerms& terms) {
    constexpr double largest_residual = 8;  // in sigmas; Wilson's distribution passes it once in 8,000 times
    std::vector<double> factors;
    double values = 0;
    double all_factors = 0;
    for (const FalloffPoint& each : shell) {
      values += each.value;
      all_factors += factors.emplace_back(std::exp(each.slopes.dot(terms)));
    }
    if (!(values > 0)) return;
    double weights = 0;
    double residuals = 0;
    TensorTerms slopes = TensorTerms::Zero();
    for (std::size_t i = 0; i < shell.size(); ++i) {
      const double expected = factors[i] * values / all_factors;
      const double weight = 1 / (1 + shell[i].variance / square(expected));
      const double residual = std::min(shell[i].value / expected - 1, largest_residual / std::sqrt(weight));
      normal.noalias() += weight * shell[i].slopes * shell[i].slopes.transpose();
      right += weight * residual * shell[i].slopes;
      weights += weight;
      residuals += weight * residual;
      slopes += weight * shell[i].slopes;
    }
    normal.noalias() -= slopes * slopes.transpose() / weights;
    right -= slopes * residuals / weights;
  }
};

}  // namespace

float AnisotropyFit::factor_at(Vec3 q) const {
  constexpr float widest_exponent = 30;  // keeps the factor's square within a float
  return std::exp(std::clamp(-dot(q, tensor * q) / 2, -widest_exponent, widest_exponent));
}

AnisotropyFit fit_anisotropy(std::span<const Normalised> reflections, const Mat3& a_matrix,
                             const PointGroup& group) {
  constexpr std::size_t most_points = 6000;  // they give a B factor to about 1 square angstrom at 2 angstrom
  constexpr std::size_t points_per_shell = 100;
  constexpr int most_rounds = 12;
  // The restraint to isotropy lets the intensity at the resolution limit change by e to about this power.
  constexpr double prior_exponent = 5;
  constexpr double converged_chi_squared = 0.5;
  // Centric reflections and the parity classes of a pseudo-translation scatter up to twice as much.
  constexpr double excess_variance = 2;
  if (reflections.empty()) return {};
  const TensorBasis basis = tensor_basis(a_matrix, group);
  std::vector<FalloffPoint> points;
  for (std::size_t i = 0; i < reflections.size(); i += reflections.size() / most_points + 1) {
    const Normalised& each = reflections[i];
    points.push_back(
        {quadratic_forms(basis, a_matrix * to_vector(each.index)) / -2, each.value, each.variance});
  }
  const double restraint = square(square(reflections.back().inverse_d) / 2 / prior_exponent);
  TensorTerms terms = TensorTerms::Zero();
  Eigen::LDLT<TensorNormals> solver;
  for (int round = 0; round < most_rounds; ++round) {
    FalloffEquations equations{restraint * TensorNormals::Identity(), -restraint * terms};
    for_each_part(std::span(points), points.size() / points_per_shell,
                  [&](std::span<const FalloffPoint> shell) { equations.add_shell(shell, terms); });
    const TensorTerms step = solver.compute(equations.normal).solve(equations.right);
    if (!step.allFinite()) return {};
    terms += step;
    if (step.dot(equations.right) < converged_chi_squared) break;
  }
  AnisotropyFit fit;
  for (int i = 0; i < terms.size(); ++i) fit.tensor = fit.tensor + basis.at(i) * static_cast<float>(terms[i]);
  Eigen::SelfAdjointEigenSolver<Eigen::Matrix3d> eigen;
  const Mat3 directions = to_mat3(eigen.computeDirect(to_eigen(fit.tensor)).eigenvectors().data());
  std::ranges::copy(eigen.eigenvalues(), fit.principal.begin());
  fit.weakest = directions.c;
  const TensorTerms range = quadratic_forms(basis, directions.c) - quadratic_forms(basis, directions.a);
  fit.range_sigma = std::sqrt(excess_variance * range.dot(solver.solve(range)));
  return fit;
}

}  // namespace braggd
