// Finding and refining the geometry and the cell, from spot lists of known truth.
#include "crystal/indexing/describe.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/rotation/sweep_tracker.hpp"
#include "crystal/serial/cell_learner.hpp"
#include "pipeline/advice/geometry_warnings.hpp"
#include "tests/support/spot_lists.hpp"

namespace braggd {
namespace {

constexpr Cell small_tetragonal{44, 44, 31, 90, 90, 90};

Indexer plain_indexer() { return {test::lane_on(test::devices().back()).lattice_search()}; }

std::vector<std::string> codes_for(const Experiment& header, const RefinedExperiment& refined) {
  std::vector<std::string> codes;
  for (const Advice& warning : header_warnings(header, refined)) codes.push_back(warning.code);
  return codes;
}

float centre_error_px(const Experiment& found, const Experiment& truth) {
  const PixelPosition a = beam_centre(found.geometry);
  const PixelPosition b = beam_centre(truth.geometry);
  return std::hypot(a.x - b.x, a.y - b.y);
}

double distance_ratio(const Experiment& found, const Experiment& truth) {
  return distance_mm(found.geometry.detector) / distance_mm(truth.geometry.detector);
}

TEST_CASE(
    "a beam centre anywhere, a distance 5 % off and a tilt of 3 degrees are found from the spots alone") {
  using Codes = std::vector<std::string>;
  const auto [beam_px, distance, tilt_deg, codes] = GENERATE(table<PixelPosition, float, double, Codes>(
      {{{90, -60}, 1, 0, {"beam_centre_off"}},
       {{-700, 520}, 1, 0, {"beam_centre_off"}},
       {{-230, 230}, 1, 3, {"beam_centre_off"}},  // x and y exchanged
       {{0, 0}, 1.05F, 0, {"distance_off"}},
       {{0, 0}, 1, 3, {}},
       {{310, 140}, 0.95F, 0, {"beam_centre_off", "distance_off"}}}));
  const double step_deg = GENERATE(0.0, 1.0);
  INFO(beam_px.x << " px, " << distance << ", " << tilt_deg << " degrees, step " << step_deg);
  std::mt19937 random(1);
  const Experiment upright = test::with_errors(test::experiment_to(1.8F, step_deg), {129.67F, -129.67F});
  const Experiment truth = corrected(upright, {0, 0, 0, radians(tilt_deg)});
  const Mat3 crystal = test::random_crystal({66, 66, 48, 90, 90, 90}, Bravais::tP, random);
  const SpotList list{test::with_errors(upright, beam_px, distance),
                      test::spots_of(crystal, truth, 600, random, 0, step_deg > 0 ? 3 : 1)};

  const std::optional<ListSolution> solution = index_list(list, plain_indexer());
  REQUIRE(solution);
  CHECK(test::is_true(solution->lattices[0], crystal));
  CHECK(solution->lattices[0].symmetry.bravais == Bravais::tP);
  CHECK(centre_error_px(solution->refined.experiment(), truth) < 0.5);
  CHECK(distance_ratio(solution->refined.experiment(), truth) == Approx(1).margin(0.006));
  CHECK(codes_for(list.experiment, solution->refined) == codes);
}

/// A water ring of few counts, with the shadows of a beam stop and its holder.
CountMap background_around(PixelPosition beam, const Detector& detector) {
  CountMap map = empty_background(detector);
  std::mt19937 random(1);
  for (float y = 4; y < static_cast<float>(detector.height); y += 8) {
    for (float x = 4; x < static_cast<float>(detector.width); x += 8) {
      const double radius = std::hypot(x - beam.x, y - beam.y);
      const bool is_shaded = radius < 40 || (std::fabs(y - beam.y) < 12 && x > beam.x);
      const double level = 0.02 + 0.04 * std::exp(-square((radius - 600) / 120));
      map.add({x, y}, is_shaded ? 0 : std::poisson_distribution(64 * level)(random), 64);
    }
  }
  return map;
}

TEST_CASE("the background's rings show the beam, past a beam stop's holder and in few counts") {
  const PixelPosition beam = GENERATE(PixelPosition{1003, 1120}, PixelPosition{210, 1900});
  const Detector detector = test::experiment_to(2).geometry.detector;
  CHECK(!centre_of_background(empty_background(detector)));
  CHECK(
      are_within(centre_of_background(background_around(beam, detector)).value_or(PixelPosition{}), beam, 6));
}

TEST_CASE("the background chooses among origins that a tilted detector makes nearly alike") {
  const int seed = GENERATE(1, 2, 5);
  INFO(seed);
  std::mt19937 random(seed);
  const Experiment upright = test::experiment_to(1.5F, 1);
  const Experiment truth = corrected(upright, {0, 0, 0, radians(2.3)});
  const Mat3 crystal = test::random_crystal({110, 135, 90, 90, 90, 90}, Bravais::oP, random);
  const SpotList list{test::with_errors(upright, {28, -32}, 1.04F),
                      test::spots_of(crystal, truth, 1500, random, 0, 3)};
  const CountMap background = background_around(beam_centre(truth.geometry), truth.geometry.detector);

  const std::optional<ListSolution> solution = index_list(list, plain_indexer(), {}, &background);
  REQUIRE(solution);
  CHECK(centre_error_px(solution->refined.experiment(), truth) < 1);
}

TEST_CASE("a list is followed through a drift of 3 degrees") {
  std::mt19937 random(1);
  const Experiment experiment = test::experiment_to(2.4F, 5);
  const Mat3 start = test::random_crystal(small_tetragonal, Bravais::tP, random);
  const auto crystal_at = [&](int frame) { return rotation(unit({1, 2, 2}), radians(0.15 * frame)) * start; };
  SpotList list{experiment};
  for (int frame = 0; frame < 20; ++frame)
    std::ranges::copy(test::spots_of(crystal_at(frame), experiment, 100, random, frame, frame + 1),
                      std::back_inserter(list.spots));
  // The frames are wide only to save time. The spots' angles are exact.
  list.experiment.goniometer.step_rad /= 10;
  for (SpotCentroid& spot : list.spots) spot.frame *= 10;

  const std::optional<ListSolution> solution = index_list(list, plain_indexer());
  REQUIRE(solution);
  REQUIRE(solution->lattices.size() == 1);
  const Lattice lattice = describe(solution->lattices[0], solution->reciprocal_spots);
  CHECK(lattice.bravais == Bravais::tP);
  CHECK(test::has_edges(lattice.cell, {44, 44, 31}, 0.002));
  CHECK(lattice.indexed_spots > 1700);
  CHECK(lattice.rmsd_px < 1);
}

/// The spots of a sweep, on frames of 0.25 degrees. `crystals_in` gives the crystals of each 5 degrees.
std::vector<FrameSpots> frames_of(const Experiment& experiment, int sectors, double mosaicity_deg,
                                  const std::function<std::vector<Mat3>(int)>& crystals_in) {
  constexpr int frames_per_sector = 20;
  std::mt19937 random(1);
  std::normal_distribution<double> rocking(0, 1);
  Experiment coarse = experiment;
  coarse.goniometer.step_rad *= frames_per_sector;
  std::vector<FrameSpots> frames(static_cast<std::size_t>(sectors) * frames_per_sector);
  for (int sector = 0; sector < sectors; ++sector) {
    for (const Mat3& crystal : crystals_in(sector)) {
      for (const SpotCentroid& spot : test::spots_of(crystal, coarse, 200, random, sector, sector + 1)) {
        const double frame =
            std::floor(spot.frame * frames_per_sector + rocking(random) * mosaicity_deg / 0.25);
        if (frame >= 0 && frame < static_cast<double>(frames.size()))
          frames[static_cast<std::size_t>(frame)].push_back({spot.centre, frame + 0.5, spot.intensity});
      }
    }
  }
  for (FrameSpots& frame : frames)
    std::ranges::sort(frame, {}, [](const auto& each) { return each.centre.y; });
  return frames;
}

std::unique_ptr<SeriesIndexer> tracked(const Experiment& header, const std::vector<FrameSpots>& frames) {
  constexpr std::ptrdiff_t step = 20;
  std::unique_ptr<SeriesIndexer> tracker = make_sweep_tracker(header);
  for (auto first = frames.begin(); first != frames.end(); first += step)
    tracker->learn({first, first + step}, plain_indexer(), {}, first + step == frames.end());
  REQUIRE(tracker->findings().refined);
  return tracker;
}

TEST_CASE("a mosaic crystal does not lengthen the distance") {
  std::mt19937 random(1);
  const Experiment experiment = test::experiment_to(3, 0.25);
  const Mat3 crystal = test::random_crystal({58, 58, 47, 90, 90, 90}, Bravais::tP, random);
  const auto tracker =
      tracked(experiment, frames_of(experiment, 16, 0.4, [&](int) { return std::vector{crystal}; }));
  const RefinedExperiment& refined = *tracker->findings().refined;
  CHECK(distance_ratio(refined.experiment(), experiment) == Approx(1).margin(0.003));
  CHECK(codes_for(experiment, refined).empty());
}

TEST_CASE("a swelling crystal's cell is the mean over the whole sweep, and has sigmas") {
  std::mt19937 random(1);
  const Experiment experiment = test::experiment_to(2, 0.25);
  const Mat3 crystal = test::random_crystal(small_tetragonal, Bravais::tP, random);
  const auto swollen = [&](int sector) {
    return std::vector{crystal * (1 / (1 + 5e-4F * static_cast<float>(sector)))};
  };
  const auto tracker = tracked(experiment, frames_of(experiment, 21, 0.05, swollen));
  const Lattice& lattice = tracker->findings().lattices.at(0);
  CHECK(lattice.bravais == Bravais::tP);
  CHECK(test::has_edges(lattice.cell, {44 * 1.005, 44 * 1.005, 31 * 1.005}, 0.001));
  const Cell sigmas = lattice.cell_sigmas.value_or(Cell{});
  CHECK(sigmas[0] == Approx(0.0016 * 44).epsilon(0.2));
  CHECK(sigmas[1] == Approx(sigmas[0]));
  CHECK(sigmas[3] < 1e-4);
}

TEST_CASE(
    "three crystals are followed from the first sector, and keep their numbers and axes through a gap") {
  std::mt19937 random(1);
  const Experiment experiment = test::experiment_to(2, 0.25);
  std::vector<Mat3> crystals(3);
  for (Mat3& crystal : crystals) crystal = test::random_crystal(small_tetragonal, Bravais::tP, random);
  const auto in_beam = [&](int sector) {
    return std::vector(crystals.begin() + (sector == 3 || sector == 4 ? 1 : 0), crystals.end());
  };
  const auto tracker =
      tracked(test::with_errors(experiment, {1, -1}, 1.01F), frames_of(experiment, 8, 0, in_beam));
  const std::vector<Sector> sectors = tracker->take_sectors();
  REQUIRE(sectors.size() == 8);
  REQUIRE(sectors[0].crystals.size() == 3);
  for (int i = 0; i < 8; ++i) {
    CHECK(sectors[i].crystals.size() == in_beam(i).size());
    for (const Sector::Crystal& crystal : sectors[i].crystals) {
      const Mat3& first = sectors[0].crystals.at(crystal.number).a_matrix;
      CHECK(norm(crystal.a_matrix.a - first.a) + norm(crystal.a_matrix.b - first.b) < 0.02 * norm(first.a));
    }
  }
  CHECK(tracker->findings().further_a_matrices.size() == 2);
}

TEST_CASE("the geometry of stills follows a beam that moves after the first crystals") {
  std::mt19937 random(1);
  const Experiment before = test::experiment_to(2);
  const Experiment after = test::with_errors(before, {1, 0});
  std::vector<CrystalSpots> stills(16);
  for (CrystalSpots& still : stills) {
    const Mat3 crystal = test::random_crystal(small_tetragonal, Bravais::tP, random);
    const std::vector<SpotCentroid> spots = test::spots_of(crystal, before, 30, random);
    const std::vector<ReciprocalSpot> mapped = map_to_reciprocal_space(before, spots);
    still.add(fit_lattice(crystal, mapped, tracking_prior).value(), mapped, spots);
  }
  CellLearner learner(before);
  const auto learn = [&](int steps, float moved_px) {
    for (int step = 0; step < steps; ++step) {
      for (CrystalSpots still : std::span(stills).subspan(step % 2 == 0 ? 0 : 8, 8)) {
        for (CrystalSpots::Member& member : still.members) member.place.centre.x += moved_px;
        learner.add_spots(still, beam_centre(learner.refined().experiment().geometry));
      }
      learner.refine(/*last=*/false);
    }
  };
  learn(20, 0);
  CHECK(centre_error_px(learner.refined().experiment(), before) < 0.1);
  learn(140, 1);
  CHECK(centre_error_px(learner.refined().experiment(), after) < 0.15);
}

}  // namespace
}  // namespace braggd
