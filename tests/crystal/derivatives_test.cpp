// Every derivative against finite differences.
#include <Eigen/Cholesky>

#include "crystal/indexing/given_cell.hpp"
#include "crystal/indexing/mixture_rounds.hpp"
#include "crystal/indexing/normal_equations.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/symmetry/cell_restraint.hpp"
#include "tests/support/spot_lists.hpp"

namespace braggd {
namespace {

/// With no parallax, whose own small change the derivatives leave out.
Experiment tilted_experiment() {
  Experiment experiment = corrected(test::experiment_to(2, 0.5), {1, -2, 3, 0.3, -0.1, 0, 0});
  experiment.geometry.detector.thickness_mm = 0;
  experiment.goniometer.axis = unit({-1, 0.2F, 0.1F});
  return experiment;
}

SpotCentroid any_place() { return {{GENERATE(35.2F, 1700.9F), GENERATE(410.5F, 2050.1F)}, 77.3, 1}; }

void check_close(Vec3 analytic, Vec3 numeric) { CHECK(norm(analytic - numeric) < 2e-3 * norm(numeric)); }

/// `a_matrix` with one element moved; they count by columns.
Mat3 nudged(const Mat3& a_matrix, int element, double by) {
  Eigen::Matrix3d moved = to_eigen(a_matrix);
  moved.data()[element] += by;
  return to_mat3(moved.data());
}

TEST_CASE("derivatives of the scattering vector by the geometry") {
  const Experiment experiment = tilted_experiment();
  const SpotCentroid place = any_place();
  for (std::size_t i = 0; i < GeometryCorrection().size(); ++i) {
    const double step = i < 3 ? 0.5 : 0.005;
    GeometryCorrection forward{};
    GeometryCorrection backward{};
    forward.at(i) = step;
    backward.at(i) = -step;
    const Vec3 difference = to_reciprocal_spot(corrected(experiment, forward), place).q -
                            to_reciprocal_spot(corrected(experiment, backward), place).q;
    check_close(changes_of_q(experiment, place).at(i), difference / static_cast<float>(2 * step));
  }
}

TEST_CASE("derivatives of the scattering vector by the spot's place") {
  const Experiment experiment = tilted_experiment();
  const SpotCentroid place = any_place();
  const auto across = [&](float x, float y, double frames) {
    const auto q_at = [&](float sign) {
      return to_reciprocal_spot(experiment, {{place.centre.x + sign * x, place.centre.y + sign * y},
                                             place.frame + sign * frames})
          .q;
    };
    return q_at(1) - q_at(-1);
  };
  const ReciprocalSpot reciprocal_spot = to_reciprocal_spot(experiment, place);
  check_close(reciprocal_spot.per_fast_px, across(4, 0, 0) / 8);
  check_close(reciprocal_spot.per_slow_px, across(0, 4, 0) / 8);
  check_close(reciprocal_spot.travel, -across(0, 0, 0.5));
}

TEST_CASE("the normal equations are the gradient and curvature of half of chi-squared") {
  using Equations = NormalEquations<2>;
  const Vec3 index{3, -7, 2};
  const Vec3 residual{0.3F, -0.2F, 0.5F};
  const Mat3 precision = identity() + outer({1, 2, -1}, {1, 2, -1});
  const Equations::ChangesOfQ changes{{1, 0.5}, {-2, 1}, {0.3, 4}};
  Equations equations;
  equations.add(index, changes, residual, precision);

  const auto cost = [&](const Equations::Vector& step) {
    const Eigen::Vector3d moved =
        to_eigen(residual) + step.head<9>().reshaped(3, 3) * to_eigen(index) - changes * step.tail<2>();
    return moved.dot(to_eigen(precision) * moved) / 2;
  };
  for (int i = 0; i < Equations::size; ++i) {
    const Equations::Vector u = Equations::Vector::Unit(i);
    CHECK(equations.gradient[i] == Approx((cost(u) - cost(-u)) / 2).margin(1e-5));
    for (int j = 0; j <= i; ++j) {
      const Equations::Vector v = Equations::Vector::Unit(j);
      CHECK(equations.normal(i, j) ==
            Approx((cost(u + v) - cost(u - v) - cost(v - u) + cost(-u - v)) / 4).margin(1e-5));
    }
  }
}

TEST_CASE("a fit's sums over packs of spots are those of one spot at a time") {
  std::mt19937 random(3);
  const Experiment experiment = test::experiment_to(2, 0.3);
  const Mat3 truth = test::random_crystal({50, 60, 70, 90, 90, 90}, Bravais::oP, random);
  std::vector<ReciprocalSpot> reciprocal_spots =
      map_to_reciprocal_space(experiment, test::spots_of(truth, experiment, 80, random));
  reciprocal_spots.resize(43);  // so that the last pack is not full
  const MixtureModel model{truth * 1.001F, {0.3F, -0.2F}, {1e-7F, 1e-7F, 1e-6F, 1e-7F}};
  std::array<SpotPack<8>, 6> packs;
  std::array<MatchPack<8>, 6> matches;
  pack_spots(reciprocal_spots, packs.data());
  MixtureSums<1> sums;
  weigh_spots<Solo, 8>({43, packs.data(), matches.data()}, model, sums);

  NormalEquations<2> expected;
  double log_likelihood = 0;
  for (int i = 0; const auto [index, odds] : unpack_matches(matches.data(), 43)) {
    const ReciprocalSpot& spot = reciprocal_spots[i++];
    NormalEquations<2>::ChangesOfQ changes;
    changes << to_eigen(spot.per_fast_px), to_eigen(spot.per_slow_px);
    expected.add(index, changes, model.a_matrix * index - shifted_q(spot, model.shift_px),
                 dual(residual_covariance(model.spread, spot)) * (odds / (odds + 1)));
    log_likelihood += std::log((odds + 1) / 2);
  }
  CHECK(sums.spots[0] == Approx(43).margin(3));
  CHECK(sums.log_likelihood[0] == Approx(log_likelihood));
  LatticeEquations equations = equations_of(sums);
  const NormalEquations<2>::Vector scale = expected.normal.diagonal().cwiseSqrt();
  for (int i = 0; i < lattice_parameters; ++i) {
    CHECK(equations.gradient.at(i) == Approx(expected.gradient[i]).margin(1e-3 * scale[i]));
    for (int j = 0; j <= i; ++j)
      CHECK(equations.normal.at(i).at(j) == Approx(expected.normal(i, j)).margin(1e-4 * scale[i] * scale[j]));
  }
  const NormalEquations<2>::Vector step = -expected.normal.llt().solve(expected.gradient);
  REQUIRE(solve_for_step(equations));
  for (int i = 0; i < lattice_parameters; ++i)
    CHECK(equations.gradient.at(i) == Approx(step[i]).epsilon(0.01).margin(0.05 / scale[i]));
}

TEST_CASE("derivatives of the metric, the volume and the cell's restraint by the A matrix") {
  std::mt19937 random(1);
  const KnownCrystal crystal = crystal_from({50, 60, 70, 90, 104, 90}, "C2");
  const Mat3 a_matrix = test::random_rotation(random) * crystal.a_matrix;
  const int element = GENERATE(range(0, 9));
  constexpr double step = 2e-5;
  const Mat3 above = nudged(a_matrix, element, step);
  const Mat3 below = nudged(a_matrix, element, -step);

  const Eigen::Matrix3d metric = (metric_of(to_eigen(above)) - metric_of(to_eigen(below))) / (2 * step);
  CHECK((metric_derivative(to_eigen(a_matrix), element) - metric).norm() < 1e-3 * metric.norm());

  LatticeFit fit{a_matrix};
  fit.covariance.at(10 * element) = 1;
  CHECK(volume_uncertainty(fit) ==
        Approx(std::fabs(std::log(determinant(above) / determinant(below))) / (2 * step)).margin(0.05));

  const auto restraint = [&](const Mat3& at) {
    return cell_restraint(at, crystal.symmetry.rotations, crystal.a_matrix, 0.005);
  };
  const Eigen::VectorXd residual = (restraint(above).residual - restraint(below).residual) / (2 * step);
  CHECK((restraint(a_matrix).jacobian.col(element) - residual).norm() < 2e-3 * residual.norm());
}

}  // namespace
}  // namespace braggd
