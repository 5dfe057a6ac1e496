// Indexing spot lists of known truth. Every trial is seeded by its number.
#include "crystal/indexing/describe.hpp"
#include "crystal/indexing/given_cell.hpp"
#include "crystal/indexing/ice.hpp"
#include "crystal/lattice/cell.hpp"
#include "pipeline/advice/geometry_warnings.hpp"
#include "support/errors.hpp"
#include "tests/support/spot_lists.hpp"

namespace braggd {
namespace {

constexpr Cell lysozyme{79.1, 79.1, 37.9, 90, 90, 90};

std::optional<ListSolution> solve(const SpotList& list, const std::optional<KnownCrystal>& given = {}) {
  return index_list(list, {test::lane_on(test::devices().back()).lattice_search(), given});
}

/// Requires that the list has one lattice, which is the true one.
ListSolution solve_as(const Mat3& truth, const SpotList& list,
                      const std::optional<KnownCrystal>& given = {}) {
  const std::optional<ListSolution> solution = solve(list, given);
  REQUIRE(solution);
  REQUIRE(solution->lattices.size() == 1);
  INFO("found " << Json(cell_of(dual(solution->lattices[0].fit.a_matrix))) << " for "
                << Json(cell_of(dual(truth))));
  REQUIRE(test::is_true(solution->lattices[0], truth));
  return *solution;
}

std::vector<std::string> warning_codes(const SpotList& list, const ListSolution& solution) {
  std::vector<std::string> codes;
  for (const Advice& warning : header_warnings(list.experiment, solution.refined))
    codes.push_back(warning.code);
  return codes;
}

void append(std::vector<SpotCentroid>& spots, const std::vector<SpotCentroid>& more) {
  spots.insert(spots.end(), more.begin(), more.end());
}

TEST_CASE(
    "all 14 lattices are found and named, in random cells and orientations, with and without the cell") {
  const int trial = GENERATE(range(14, 56));
  const auto bravais = static_cast<Bravais>(trial % 14);
  std::mt19937 random(trial);
  const Cell cell = test::random_cell(bravais, std::uniform_real_distribution(60.0, 130.0)(random), random);
  const Mat3 truth = test::random_crystal(cell, bravais, random);
  const Experiment experiment = test::experiment_to(2, trial / 14 % 2);
  SpotList list{experiment, test::spots_of(truth, experiment, 200, random)};
  append(list.spots, test::random_spots(experiment, 15, random));
  INFO("trial " << trial << ": " << name(bravais) << " " << Json(cell));

  const ListSolution solution =
      solve_as(truth, list,
               trial < 42 ? std::nullopt : std::optional(crystal_from(cell, test::space_group_of(bravais))));
  const Lattice lattice = describe(solution.lattices[0], solution.reciprocal_spots);
  CHECK(name(lattice.bravais) == name(bravais));
  CHECK(determinant(lattice.a_matrix) > 0);
  CHECK(is_similar_cell(dual(lattice.a_matrix), axes_of(lattice.cell), 1e-4F));
  CHECK(is_similar_cell(axes_of(lattice.cell), axes_of(cell), 0.01F));
  // With the centring of its symbol, the conventional cell is the true lattice.
  const Mat3 centring = transposed(dual(axes_of(cell))) * primitive_axes(cell, test::space_group_of(bravais));
  CHECK(is_same_lattice(dual(truth), dual(lattice.a_matrix) * centring, 0.015F));
  CHECK(warning_codes(list, solution).empty());
}

TEST_CASE("cell edges from 10 to 500 angstrom are found de novo") {
  const auto [cell, d_min, step_deg] =
      GENERATE(table<Cell, float, double>({{{10, 12, 15, 90, 90, 90}, 0.75F, 5},
                                           {{15, 30, 45, 90, 90, 90}, 1.0F, 0},
                                           {{50, 55, 420, 90, 90, 90}, 3.0F, 0.5},
                                           {{210, 450, 500, 90, 90, 90}, 6.0F, 0},
                                           {{480, 490, 500, 90, 90, 90}, 7.0F, 0.2}}));
  const int trial = GENERATE(range(0, 3));
  INFO("trial " << trial << ": " << Json(cell));
  std::mt19937 random(trial);
  const Mat3 truth = test::random_crystal(cell, Bravais::oP, random);
  const Experiment experiment = test::experiment_to(d_min, step_deg);
  solve_as(truth, {experiment, test::spots_of(truth, experiment, 800, random)});
}

TEST_CASE("ten spots are enough with the cell") {
  const auto bravais = GENERATE(Bravais::aP, Bravais::oP, Bravais::tP, Bravais::cI);
  int right = 0;
  for (int trial = 0; trial < 10; ++trial) {
    std::mt19937 random(trial);
    const Cell cell = test::random_cell(bravais, 70, random);
    const Mat3 truth = test::random_crystal(cell, bravais, random);
    const Experiment experiment = test::experiment_to(2.5);
    if (const auto solution = solve({experiment, test::spots_of(truth, experiment, 10, random)},
                                    crystal_from(cell, test::space_group_of(bravais)))) {
      CHECK(test::is_true(solution->lattices[0], truth));
      ++right;
    }
  }
  INFO(name(bravais));
  CHECK(right >= 9);
}

TEST_CASE("a given cell keeps its axes, may be 2 % off, and is not forced on another crystal") {
  std::mt19937 random(GENERATE(1, 2));
  const Cell cell{58, 86, 46.3, 90, 90, 90};
  const Mat3 truth = test::random_crystal(cell, Bravais::oP, random);
  const SpotList list{test::experiment_to(2), test::spots_of(truth, test::experiment_to(2), 300, random)};
  const ListSolution solution = solve_as(truth, list, crystal_from({59.1, 87.7, 47.2, 90, 90, 90}, "P21212"));
  CHECK(is_similar_cell(axes_of(describe(solution.lattices[0], solution.reciprocal_spots).cell),
                        axes_of(cell), 0.015F));
  CHECK(!solve(list, crystal_from(lysozyme, {})));
  // This cell shares every other plane with the true one.
  const auto related = solve(list, crystal_from({58, 86, 69.45, 90, 90, 90}, {}));
  CHECK((!related || test::is_true(related->lattices[0], truth)));
  CHECK_THROWS_AS(crystal_from(cell, "P4"), InputError);
}

TEST_CASE("a centred cell that is given without its space group is not taken for a primitive one") {
  std::mt19937 random(1);
  const Cell cell{105, 105, 105, 90, 90, 90};
  const Mat3 truth = test::random_crystal(cell, Bravais::cI, random);
  const SpotList list{test::experiment_to(2), test::spots_of(truth, test::experiment_to(2), 150, random)};
  CHECK(solve_as(truth, list, crystal_from(cell, {})).lattices[0].symmetry.bravais == Bravais::cI);
}

TEST_CASE("several lattices are each found once, and keep the spots that they share") {
  std::mt19937 random(GENERATE(1, 2));
  const Experiment experiment = test::experiment_to(2, 1);
  const Mat3 first = test::random_crystal(lysozyme, Bravais::tP, random);
  // Turned by 36.87 degrees about its four-fold axis, a square lattice keeps one point in five.
  const std::array truths{first, rotation(unit(dual(first).a), radians(36.87)) * first,
                          test::random_crystal(lysozyme, Bravais::tP, random)};
  SpotList list{experiment};
  for (std::size_t i = 0; i < truths.size(); ++i)
    append(list.spots, test::spots_of(truths.at(i), experiment, 240 >> i, random));

  const auto solution =
      solve(list, GENERATE(false, true) ? std::optional(crystal_from(lysozyme, {})) : std::nullopt);
  REQUIRE(solution);
  REQUIRE(solution->lattices.size() == 3);
  for (std::size_t i = 0; i < truths.size(); ++i) {
    CHECK(test::is_true(solution->lattices[i], truths.at(i)));
    CHECK(solution->lattices[i].fit.indexed.size() >= (228U >> i));
  }
}

TEST_CASE("spots that only loosely follow a lattice give no further crystal beside a sharp one") {
  const auto [error_px, lattices] = GENERATE(table<float, std::size_t>({{1.5F, 2}, {4.5F, 1}}));
  const int seed = GENERATE(range(1, 5));
  INFO(seed << " " << error_px);
  std::mt19937 random(seed);
  const Experiment experiment = test::experiment_to(2, 1);
  const auto spots = [&](std::size_t count) {
    return test::spots_of(test::random_crystal({61, 64, 23, 90, 98, 90}, Bravais::mP, random), experiment,
                          count, random, 0, 3);
  };
  SpotList list{experiment, spots(150)};
  std::normal_distribution<float> error(0, error_px);
  for (SpotCentroid& spot : list.spots)
    spot.centre = {spot.centre.x + error(random), spot.centre.y + error(random)};
  append(list.spots, spots(500));
  append(list.spots, test::random_spots(experiment, 100, random));
  const std::optional<ListSolution> solution = solve(list);
  REQUIRE(solution);
  CHECK(solution->lattices.size() == lattices);
}

TEST_CASE("a pseudo-merohedral twin is one lattice") {
  std::mt19937 random(1);
  const Experiment experiment = test::experiment_to(2, 1);
  const Mat3 first = test::random_crystal({44, 61, 53, 90, 90.3, 90}, Bravais::mP, random);
  SpotList list{experiment, test::spots_of(first, experiment, 250, random)};
  append(list.spots,
         test::spots_of(rotation(unit(dual(first).a), radians(180)) * first, experiment, 200, random));
  solve_as(first, list);
}

TEST_CASE("a stale header is mended and named, and a true one is left alone") {
  using Codes = std::vector<std::string>;
  const auto [beam_px, distance, axis, codes] = GENERATE(table<PixelPosition, float, Vec3, Codes>(
      {{{0.8F, -0.6F}, 1.002F, {-1, 0, 0}, {}},
       {{-12, 9}, 1, {-1, 0, 0}, {"beam_centre_off"}},
       {{0, 0}, 1.02F, {-1, 0, 0}, {"distance_off"}},
       {{0, 0}, 1, {1, 0, 0}, {"axis_reversed"}},
       {{0, 0}, 1, {0, 1, 0}, {"axis_reversed"}},
       {{6, 13}, 0.98F, {0, -1, 0}, {"axis_reversed", "beam_centre_off", "distance_off"}}}));
  INFO(Json(codes));
  std::mt19937 random(1);
  const Mat3 truth = test::random_crystal(lysozyme, Bravais::tP, random);
  const Experiment experiment = test::experiment_to(2, 2);
  SpotList list{test::with_errors(experiment, beam_px, distance),
                test::spots_of(truth, experiment, 1200, random, 0, 8)};
  list.experiment.goniometer.axis = axis;

  const ListSolution solution = solve_as(truth, list);
  const Geometry found = solution.refined.experiment().geometry;
  CHECK(warning_codes(list, solution) == codes);
  CHECK(beam_centre(found).x == Approx(beam_centre(experiment.geometry).x).margin(0.3));
  CHECK(beam_centre(found).y == Approx(beam_centre(experiment.geometry).y).margin(0.3));
  CHECK(distance_mm(found.detector) == Approx(distance_mm(experiment.geometry.detector)).epsilon(0.004));
}

TEST_CASE("a beam centre that is off by just one index is not believed") {
  std::mt19937 random(GENERATE(1, 2, 3));
  const Experiment experiment = test::experiment_to(2.2F, GENERATE(0.0, 1.0));
  // The long axis lies along the detector's rows, where its spots are 13 pixels apart.
  const Mat3 truth = rotation({1, 0, 0}, std::uniform_real_distribution(0.2, 1.3)(random)) *
                     dual(axes_of({160, 58, 62, 90, 90, 90}));
  const float spacing_px =
      distance_mm(experiment.geometry.detector) * experiment.geometry.wavelength / 160 / 0.075F;
  const SpotList list{test::with_errors(experiment, {spacing_px, 0}),
                      test::spots_of(truth, experiment, 400, random)};
  CHECK(beam_centre(solve_as(truth, list).refined.experiment().geometry).x ==
        Approx(beam_centre(experiment.geometry).x).margin(0.5));
}

TEST_CASE("a still whose beam centre is far off gives its true lattice") {
  const int trial = GENERATE(range(0, 12));
  INFO("trial " << trial);
  std::mt19937 random(trial);
  const Mat3 truth = test::random_crystal(lysozyme, Bravais::tP, random);
  const Experiment experiment = test::experiment_to(2);
  const Experiment header = test::with_errors(experiment, {40.0F + 25.0F * static_cast<float>(trial), -60});
  const ListSolution solution = solve_as(truth, {header, test::spots_of(truth, experiment, 300, random)});
  CHECK(are_within(beam_centre(solution.refined.experiment().geometry), beam_centre(experiment.geometry),
                   0.5F));
}

TEST_CASE("a detector on a two-theta arm indexes, and parallax is allowed for") {
  std::mt19937 random(1);
  Experiment experiment = test::experiment_to(2, 1);
  Detector& detector = experiment.geometry.detector;
  const Mat3 arm =
      rotation({-1, 0, 0}, radians(GENERATE(-25, 25))) * rotation({0, 0, 1}, radians(GENERATE(0, 180)));
  detector = {2068,
              2162,
              0.075F,
              0.075F,
              {arm * detector.pose.origin_mm, arm * detector.pose.fast, arm * detector.pose.slow},
              1,
              1.4F};
  const Mat3 truth = test::random_crystal({28, 35, 41, 90, 90, 90}, Bravais::oP, random);
  SpotList list{experiment, test::spots_of(truth, experiment, 500, random, 0, 5)};
  const ListSolution solution = solve_as(truth, list);
  CHECK(describe(solution.lattices[0], solution.reciprocal_spots).rmsd_px < 0.35);
  CHECK(test::has_edges(describe(solution.lattices[0], solution.reciprocal_spots).cell, {28, 35, 41}, 0.002));
}

TEST_CASE("ice is recognised and kept out, and a clean crystal loses no spot") {
  std::mt19937 random(GENERATE(range(0, 5)));
  const Experiment experiment = test::experiment_to(1.8F);
  const Mat3 truth = test::random_crystal(lysozyme, Bravais::tP, random);
  SpotList list{experiment, test::spots_of(truth, experiment, 150, random)};
  std::vector<ReciprocalSpot> clean = map_to_reciprocal_space(experiment, list.spots);
  CHECK(remove_ice(clean).none());
  CHECK(clean.size() == 150);

  append(list.spots, test::ice_spots(experiment, 600, random));
  const ListSolution solution = solve_as(truth, list);
  CHECK(solution.reciprocal_spots.size() < 165);
  CHECK(solution.reciprocal_spots.size() > 100);
}

/// How many of `trials` lists of random spots, and as many of ice, give a lattice.
int lattices_in_noise(int trials, const std::optional<KnownCrystal>& given, int first_trial = 0) {
  int found = 0;
  for (int trial = first_trial; trial < first_trial + trials; ++trial) {
    std::mt19937 random(trial);
    const Experiment experiment =
        test::experiment_to(std::uniform_real_distribution(1.5F, 3.0F)(random), trial % 4 == 0 ? 1 : 0);
    const auto count = static_cast<std::size_t>(8 * std::pow(150, std::uniform_real_distribution()(random)));
    for (const auto make : {test::random_spots, test::ice_spots}) {
      if (const auto solution = solve({experiment, make(experiment, count, random)}, given)) {
        const LatticeFit& fit = solution->lattices[0].fit;
        WARN("trial " << trial << ": " << fit.indexed.size() << " of " << count << " spots, evidence "
                      << fit.evidence << ", " << Json(cell_of(dual(fit.a_matrix))));
        ++found;
      }
    }
  }
  return found;
}

TEST_CASE("random spots and ice give no lattice") {
  CHECK(lattices_in_noise(8, {}) == 0);
  CHECK(lattices_in_noise(8, crystal_from(lysozyme, {})) == 0);
}

TEST_CASE("scatter around the beam does not pass for a layer of a given cell") {
  for (const int trial : {459, 695, 696, 720, 821})
    CHECK(lattices_in_noise(1, crystal_from(lysozyme, {}), trial) == 0);
}

TEST_CASE("1,000 lists of random spots and 1,000 of ice give no lattice", "[.thorough]") {
  CHECK(lattices_in_noise(1000, {}) == 0);
  CHECK(lattices_in_noise(1000, crystal_from(lysozyme, {})) == 0);
}

TEST_CASE("lunes are not taken for ice") {
  // With an axis along the beam, a still's spots lie on rings too.
  const Experiment experiment = test::experiment_to(1.8F);
  int taken_for_ice = 0;
  for (int trial = 0; trial < 60; ++trial) {
    std::mt19937 random(trial);
    const Mat3 truth =
        rotation({1, 0, 0}, 0.002 * (trial % 3)) * dual(axes_of({75, 82, 40.0 + trial, 90, 90, 90}));
    std::vector<ReciprocalSpot> reciprocal_spots =
        map_to_reciprocal_space(experiment, test::spots_of(truth, experiment, 500, random));
    taken_for_ice += remove_ice(reciprocal_spots).any() ? 1 : 0;
  }
  CHECK(taken_for_ice <= 3);
}

}  // namespace
}  // namespace braggd
