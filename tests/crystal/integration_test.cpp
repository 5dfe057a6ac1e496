#include "crystal/integration/prediction.hpp"
#include "crystal/integration/sensor_absorption.hpp"
#include "crystal/lattice/cell.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

TEST_CASE("sensors attenuate as cctbx's tables say, less their scattering") {
  CHECK(attenuation_per_mm("Si", 0.9795F) == Approx(3.960).epsilon(0.06));
  CHECK(attenuation_per_mm("Silicon", 1.5418F) == Approx(14.85).epsilon(0.06));
  CHECK(attenuation_per_mm("CdTe", 0.9795F) == Approx(45.52).epsilon(0.11));
  CHECK(attenuation_per_mm("cheese", 1) == 0);
}

TEST_CASE("a position and its ray convert both ways, on a tilted and thick detector") {
  const Mat3 arm = rotation({1, 0, 0}, radians(25));
  Detector detector{
      2000,  2000, 0.075F, 0.075F, {arm * Vec3{70, 80, 120}, arm * Vec3{-1, 0, 0}, arm * Vec3{0, -1, 0}},
      0.45F, 4};
  const PixelPosition corner{12.3F, 1950.7F};
  const Vec3 ray = ray_to(detector, corner);
  CHECK(recorded_position(detector, ray).x == Approx(corner.x).margin(0.005));
  CHECK(recorded_position(detector, ray).y == Approx(corner.y).margin(0.005));
  CHECK(!contains(detector, recorded_position(detector, -ray)));
  detector.thickness_mm = 0;
  CHECK(recorded_position(detector, ray).x > corner.x + 0.5);  // parallax moves a spot outwards
}

TEST_CASE("predicting by rows finds just what trying every index finds") {
  std::mt19937 random(GENERATE(1, 2, 3));
  const IntegrationPlan plan{
      .geometry = {1.1F, {0, 0, 1}, {1000, 1000, 0.1F, 0.1F, {{50, 50, 80}}}},
      .a_matrix = test::random_rotation(random) * dual(axes_of({43, 61, 88, 82, 101, 95})),
      .spread = {0, 4e-8F, 2e-6F, 1e-7F},
      .rotation_per_frame = {GENERATE(0.0F, -0.01F), 0, 0},
      .max_inverse_d = 0.5F};
  std::vector<Miller> by_rows;
  const PredictionRange range = prediction_range(plan);
  for (int row = 0; row < range.rows(); ++row)
    predict_row(plan, range, row, [&](const Reflection& r) { by_rows.push_back(r.index); });
  std::vector<Miller> by_trial;
  for (int i = 0; i < 101 * 101 * 101; ++i) {
    const Miller index{i / (101 * 101) - 50, i / 101 % 101 - 50, i % 101 - 50};
    if (Reflection reflection; predict(plan, to_vector(index), reflection)) by_trial.push_back(index);
  }
  CHECK(by_rows.size() > 300);
  CHECK(by_rows == by_trial);
}

/// Each integrated reflection's error over its sigma. The truth is what was painted at its place.
std::vector<double> normalised_errors(const FrameResult& frame, const std::vector<TrueSpot>& truth) {
  std::vector<double> errors;
  for (const Reflection& reflection : frame.crystals.at(0).reflections) {
    if (reflection.state != ReflectionState::integrated) continue;
    double counts = 0;
    for (const TrueSpot& spot : truth) {
      const PixelPosition at = spot.painted.centre;
      if (std::hypot(at.x - reflection.centre.x, at.y - reflection.centre.y) < 2)
        counts += spot.painted.counts;
    }
    errors.push_back((reflection.intensity - counts) / reflection.sigma);
  }
  return errors;
}

TEST_CASE("box sums equal the simulated counts, within their sigmas") {
  Recipe recipe = test::small_recipe();
  recipe.oscillation_deg = GENERATE(0.0, 0.5);
  recipe.background = 3;
  recipe.counts = 3000;
  const Simulation simulation = test::simulate(recipe);
  std::vector<double> errors;
  for (const FrameResult& frame : test::process(simulation, GENERATE(from_range(test::devices()))).frames) {
    std::ranges::copy(normalised_errors(frame, simulation.spots(frame.number)), std::back_inserter(errors));
  }
  const auto count = static_cast<double>(errors.size());
  CHECK(count > 500);
  CHECK(std::reduce(errors.begin(), errors.end()) / count == Approx(0).margin(0.25));
  CHECK(std::sqrt(std::inner_product(errors.begin(), errors.end(), errors.begin(), 0.0) / count) ==
        Approx(1).margin(0.15));
}

}  // namespace
}  // namespace braggd
