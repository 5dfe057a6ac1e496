#include <fstream>

#include "codec/decode.hpp"
#include "simulate/paint.hpp"
#include "support/errors.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

float true_intensity(const TrueCrystal& crystal, Miller index) {
  const auto found = std::ranges::find(crystal.reflections, index, &TrueReflection::index);
  return found == crystal.reflections.end() ? 0 : found->intensity;
}

TEST_CASE("simulated noise has Poisson's mean and variance") {
  const float mean = GENERATE(0.05F, 0.5F, 12.0F, 39.0F, 41.0F, 5000.0F);
  constexpr int draws = 200000;
  double sum = 0;
  double squares = 0;
  for (int i = 0; i < draws; ++i) {
    const double deviation = poisson(mean, random_bits(7, i)) - mean;
    sum += deviation;
    squares += square(deviation);
  }
  CHECK(std::fabs(sum / draws) < 4 * std::sqrt(mean / draws));
  CHECK(squares / draws == Approx(mean).epsilon(0.04));
}

TEST_CASE("simulated intensities have the space group's symmetry and an anomalous signal") {
  const Simulation simulation = test::simulate(test::small_recipe());
  const TrueCrystal& crystal = simulation.crystal();
  CHECK(true_intensity(crystal, {3, 5, 7}) == true_intensity(crystal, {-3, -5, 7}));
  CHECK(true_intensity(crystal, {3, 5, 7}) != Approx(true_intensity(crystal, {-3, -5, -7})).epsilon(1e-3));
  CHECK(true_intensity(crystal, {0, 0, 7}) == 0);
  CHECK(true_intensity(crystal, {0, 0, 8}) > 0);
}

TEST_CASE("two atoms from a PDB file interfere as they should") {
  const test::TemporaryFolder folder;
  std::ofstream(folder.path / "pair.pdb")
      << "CRYST1   40.000   30.000   30.000  90.00  90.00  90.00 P 1\n"
         "ATOM      1  C   GLY A   1       0.000   0.000   0.000  1.00 10.00           C\n"
         "ATOM      2  CA  GLY A   1      10.000   0.000   0.000  1.00 10.00           C\n";
  const Simulation simulation = test::simulate({.resolution = 4, .pdb_file = folder.path / "pair.pdb"});
  // A quarter of a apart: h = 2 cancels, and h = 1 gives half of what h = 0 gives at about the same
  // resolution.
  const float in_phase = true_intensity(simulation.crystal(), {0, 1, 0});
  CHECK(true_intensity(simulation.crystal(), {2, 0, 0}) < 1e-6 * in_phase);
  CHECK(true_intensity(simulation.crystal(), {1, 0, 0}) == Approx(in_phase / 2).epsilon(0.02));
  CHECK_THROWS_AS(test::simulate({.pdb_file = folder.path / "absent.pdb"}), InputError);
}

TEST_CASE("a simulated frame depends on its seed and number alone") {
  Recipe recipe = test::small_recipe();
  const auto second = decode(test::simulate(recipe).frame(1));
  CHECK((decode(test::simulate(recipe).frame(1)) == second));
  CHECK((decode(test::simulate(recipe).frame(2)) != second));
  recipe.seed = 2;
  CHECK((decode(test::simulate(recipe).frame(1)) != second));
}

}  // namespace
}  // namespace braggd
