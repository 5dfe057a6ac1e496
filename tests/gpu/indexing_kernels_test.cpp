// The kernels of indexing against the CPU.
#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/lattice_fit.hpp"
#include "crystal/lattice/cell.hpp"
#include "tests/support/spot_lists.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

Mat3 searched_axes() { return rotation(unit({1, 2, 3}), 1) * axes_of({50, 60, 70, 90, 100, 90}); }

std::vector<Vec3> lattice_points() {
  std::mt19937 random(2);
  const Mat3 a_matrix = dual(searched_axes());
  std::uniform_int_distribution<int> index(-8, 8);
  std::vector<Vec3> vectors(300);
  std::ranges::generate(vectors, [&] {
    return a_matrix * to_vector({index(random), index(random), index(random)});
  });
  return vectors;
}

TEST_CASE("direction and twist kernels: the CPU's scores, exactly and to 0.1 %", "[gpu]") {
  NEEDS_A_GPU();
  std::vector<Vec3> vectors = lattice_points();
  vectors.resize(most_oriented_spots);
  LatticeSearch& on_gpu = test::lane_on("0").lattice_search();
  LatticeSearch& host = test::lane_on("cpu").lattice_search();
  CHECK(std::ranges::equal(on_gpu.score_directions(vectors, 50), host.score_directions(vectors, 50)));

  // sin() and cos() differ in their last bits.
  std::vector<Mat3> starts;
  for (int i = 1; i < 38; ++i)
    starts.push_back(rotation(unit(searched_axes().a), 0.16 * i) * searched_axes());
  const TwistSteps steps{333, 2 * std::numbers::pi_v<float> / 333};
  const auto from_gpu = on_gpu.find_twists(vectors, starts, steps);
  const auto on_host = host.find_twists(vectors, starts, steps);
  for (std::size_t i = 0; i < starts.size(); ++i) {
    CHECK(on_host[i].angle_rad == Approx(2 * std::numbers::pi - 0.16 * (i + 1)).margin(0.01));
    CHECK(from_gpu[i].angle_rad == on_host[i].angle_rad);
    CHECK(from_gpu[i].score == Approx(on_host[i].score).epsilon(1e-3));
  }
}

void require_same_peaks(int bins) {
  const std::vector<Vec3> vectors = lattice_points();
  HistogramLayout layout = plan_histogram(vectors, 100);
  layout.bins_per_unit *= static_cast<float>(bins) / static_cast<float>(layout.bins);
  layout.bins = bins;

  const auto on_gpu = test::lane_on("0").lattice_search().find_peaks(vectors, layout);
  const auto host = test::lane_on("cpu").lattice_search().find_peaks(vectors, layout);
  CHECK(std::ranges::max(host, {}, &DirectionPeak::height).height > 200);
  // The histograms are equal, but the two FFTs round differently, which can tip a tie between two peaks.
  int differing = 0;
  for (int i = 0; i < direction_count; ++i) {
    if (std::fabs(on_gpu[i].height - host[i].height) > 0.01 ||
        std::fabs(on_gpu[i].length - host[i].length) > 0.01)
      ++differing;
  }
  CHECK(differing <= direction_count / 1000);
}

TEST_CASE("fused search kernel: the CPU's peaks, to 0.01", "[gpu]") {
  NEEDS_A_GPU();
  require_same_peaks(GENERATE(256, 512, 1024, 2048, 4096));
}

TEST_CASE("histogram and peak kernels: likewise, also with bins that do not fit shared memory",
          "[gpu][large]") {
  NEEDS_A_GPU();
  require_same_peaks(GENERATE(8192, 16384));
}

TEST_CASE("basis kernel: the CPU's best lattice, also if one axis is long", "[gpu]") {
  NEEDS_A_GPU();
  std::mt19937 random(GENERATE(1, 2, 3));
  const Experiment experiment = test::experiment_to(2.5, 0.3);
  const Cell cell = GENERATE(Cell{50, 60, 70, 90, 90, 90}, Cell{35, 40, 260, 90, 90, 90});
  const Mat3 truth = test::random_crystal(cell, Bravais::oP, random);
  const std::vector<Vec3> vectors =
      scattering_vectors(map_to_reciprocal_space(experiment, test::spots_of(truth, experiment, 300, random)));
  const int searched = static_cast<int>(vectors.size()) / 3;
  const HistogramLayout layout = plan_histogram(std::span(vectors).first(searched), 400);
  const Bases on_gpu = test::lane_on("0").lattice_search().find_bases(vectors, searched, layout);
  const Bases host = test::lane_on("cpu").lattice_search().find_bases(vectors, searched, layout);
  REQUIRE(host.count > 0);
  REQUIRE(on_gpu.count > 0);
  // Sums are added in another order, so another of a lattice's many bases may win.
  CHECK(is_same_lattice(on_gpu.axes[0], host.axes[0], 0.01F));
  CHECK(test::lane_on("0").lattice_search().find_bases(vectors, searched, layout).axes[0] == on_gpu.axes[0]);
}

TEST_CASE("mixture kernel: the CPU's lattice to 1 part in 100,000, and its indexed spots", "[gpu]") {
  NEEDS_A_GPU();
  std::mt19937 random(5);
  const Experiment experiment = test::experiment_to(1.5, GENERATE(0.0, 1.0));
  const Mat3 truth = test::random_crystal({100, 120, 140, 90, 90, 90}, Bravais::oP, random);
  std::vector<SpotCentroid> spots = test::spots_of(truth, experiment, GENERATE(200, 3000), random);
  const Mat3 other = test::random_crystal({100, 120, 140, 90, 90, 90}, Bravais::oP, random);
  std::ranges::copy(test::spots_of(other, experiment, 50, random), std::back_inserter(spots));
  const std::vector<ReciprocalSpot> reciprocal_spots = map_to_reciprocal_space(experiment, spots);
  const auto fit_on = [&](const std::string& device, const Mat3& start) {
    return fit_lattice(start, reciprocal_spots, any_lattice, {}, &test::lane_on(device).lattice_search());
  };
  const LatticeFit on_gpu = fit_on("0", truth * 1.0005F).value(),
                   host = fit_on("cpu", truth * 1.0005F).value();
  CHECK(host.indexed.size() > spots.size() / 2);
  CHECK(static_cast<double>(on_gpu.indexed.size()) == Approx(host.indexed.size()).margin(1));
  CHECK(on_gpu.evidence == Approx(host.evidence).epsilon(1e-3));
  CHECK(on_gpu.covariance[0] == Approx(host.covariance[0]).epsilon(0.01));
  for (const Vec3 Mat3::*axis : {&Mat3::a, &Mat3::b, &Mat3::c})
    CHECK(norm(on_gpu.a_matrix.*axis - host.a_matrix.*axis) < 1e-5 * norm(host.a_matrix.*axis));
  CHECK(!fit_on("0", truth * 1000));  // every spot is nearest to the origin
}

}  // namespace
}  // namespace braggd
