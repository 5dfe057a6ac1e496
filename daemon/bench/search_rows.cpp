// Rows 6 and 7: the indexing searches, timed without the rest of the pipeline.
#include <fmt/format.h>
#include <numeric>
#include <random>
#include <thread>

#include "crystal/indexing/describe.hpp"
#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/given_cell.hpp"
#include "crystal/indexing/ice.hpp"
#include "crystal/indexing/list_indexer.hpp"
#include "crystal/integration/sensor_absorption.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "daemon/bench/bench.hpp"
#include "daemon/options/devices.hpp"
#include "ingest/files/spot_list.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// A random choice of distinct reciprocal-lattice points, like the spots of a long sweep.
std::vector<Vec3> points_of(const Mat3& a_matrix, std::size_t count) {
  constexpr int highest_index = 24;         // reaches 4 angstrom along an axis of up to 96 angstrom
  constexpr float inverse_d_limit = 0.25F;  // 1/angstrom; lysozyme has enough points within 4 angstrom
  std::vector<Vec3> points;
  for (int h = -highest_index; h <= highest_index; ++h) {
    for (int k = -highest_index; k <= highest_index; ++k) {
      for (int l = -highest_index; l <= highest_index; ++l) points.push_back(a_matrix * to_vector({h, k, l}));
    }
  }
  std::erase_if(points, [](Vec3 point) { return norm(point) > inverse_d_limit; });
  std::mt19937 random(1);
  std::ranges::shuffle(points, random);
  points.resize(count);
  return points;
}

/// The share of the highest peaks that are vectors of the lattice.
double share_of_true_peaks(std::span<const DirectionPeak> peaks, const Mat3& a_matrix) {
  constexpr int highest = 10;              // the peaks that are checked; lower ones may be noise
  constexpr float index_tolerance = 0.1F;  // allows for the spacing of the searched directions
  std::vector<int> order(peaks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + highest, {}, [&](int i) { return -peaks[i].height; });
  const auto is_true = [&](int i) {
    return peaks[i].height > 0 &&
           is_whole(project(a_matrix, search_directions()[i] * peaks[i].length), index_tolerance);
  };
  return static_cast<double>(std::count_if(order.begin(), order.begin() + highest, is_true)) / highest;
}

/// A spot list, and the lattice that a search with no known cell finds in it. That lattice serves as the
/// truth.
struct SolvedList {
  SpotList list;
  FoundLattice lattice;
};

SolvedList solve_list(const std::filesystem::path& path, LatticeSearch& search) {
  SpotListFile file = read_spot_list(path);
  Geometry& geometry = file.list.experiment.geometry;
  geometry.detector.attenuation_per_mm = attenuation_per_mm(file.sensor_material, geometry.wavelength);
  const std::optional<ListSolution> solution = index_list(file.list, {search});
  if (!solution)
    throw InputError(path.string() +
                     " shows no lattice with no cell, so there is nothing to check against; leave it out");
  return {file.list, solution->lattices.front()};
}

/// Indexes a list as the pipeline indexes a frame's spots, but only for the strongest lattice. The result
/// must be the true lattice, and must index nearly as many spots.
bool indexes_rightly(const SolvedList& solved, const Indexer& indexer) {
  std::vector<ReciprocalSpot> reciprocal_spots =
      map_to_reciprocal_space(solved.list.experiment, solved.list.spots);
  remove_ice(reciprocal_spots, {});
  const std::optional<FoundLattice> found = indexer.find_one(reciprocal_spots);
  constexpr int least_tenths = 9;  // two refinements of one lattice differ in a few marginal spots
  const LatticeFit& truth = solved.lattice.fit;
  return found && is_true_lattice(found->fit.a_matrix, truth.a_matrix) &&
         10L * describe(*found, reciprocal_spots).indexed_spots >= least_tenths * std::ssize(truth.indexed);
}

}  // namespace

void bench_directions(Bench& bench) {
  // Compares two GPU versions of the search: the plain one uses cuFFT, and the fused one does the histogram,
  // its Fourier transform and the peak search in one kernel. The sizes are those in docs/performance.md.
  constexpr int spots = 9800, plain_bins = 3150, fused_bins = 4096;
  if (!bench.gpu_id)
    throw InputError("row 6 compares two kernels, so it needs a GPU; leave it out of --rows");
  const Mat3 a_matrix = dual(rotation(unit({1, 2, 3}), 1) * axes_of(bench.options.recipe.cell));
  const std::vector<Vec3> vectors = points_of(a_matrix, spots);

  // Both implementations get bins of the same width, and search up to the longest vector that their bins
  // allow. The fused kernel pads the histogram to a power of two.
  HistogramLayout layout = plan_histogram(vectors, 1);
  layout.bins_per_unit *= static_cast<float>(plain_bins) / static_cast<float>(layout.bins);
  const auto with_bins = [&](int bins) {
    constexpr int searched_fifths = 2;  // of the bins, which stays below the Nyquist limit of one half
    return HistogramLayout{bins, layout.bins_per_unit, bins * searched_fifths / 5, layout.covariance};
  };
  const gpu::TimedPeaks plain = gpu::time_plain_search(*bench.gpu_id, vectors, with_bins(plain_bins));
  const gpu::TimedPeaks fused = gpu::time_fused_search(*bench.gpu_id, vectors, with_bins(fused_bins));

  BenchReport& report = bench.report;
  report.figures.push_back({"6", "direction search, the plain form", 1000 * plain.seconds, "ms"});
  report.figures.push_back({"6", "direction search, fused", 1000 * fused.seconds, "ms"});
  report.figures.push_back({.row = "6",
                            .what = "the plain form's time over that",
                            .value = plain.seconds / fused.seconds,
                            .unit = "times",
                            .at_least = 2});
  report.require("6", "the plain form's share of true peaks", share_of_true_peaks(plain.peaks, a_matrix), 1);
  report.require("6", "the fused form's share of true peaks", share_of_true_peaks(fused.peaks, a_matrix), 1);
}

void bench_known_cell(Bench& bench) {
  const Options& options = bench.options;
  if (options.files.empty())
    throw InputError("row 7 needs spot lists: give their paths, or leave it out of --rows");
  std::vector<SolvedList> lists;
  lists.reserve(options.files.size());
  for (const std::filesystem::path& path : options.files)
    lists.push_back(solve_list(path, bench.workers.front().lanes.front()->lattice_search()));
  const Lattice first = describe_cell(lists.front().lattice.crystal(), lists.front().lattice.fit.covariance);
  const KnownCrystal cell = options.settings.cell
                                ? crystal_from(*options.settings.cell, options.settings.space_group)
                                : crystal_from(first.reduced_cell, std::nullopt);

  const std::int64_t count = bench.frames(/*frames_on_a_gpu=*/45000);
  std::atomic<std::int64_t> next{}, right{};
  Stopwatch stopwatch;
  on_every_lane(bench.workers, [&](Lane& lane) {
    for (std::int64_t i = next++; i < count; i = next++)
      right += indexes_rightly(lists[i % lists.size()], {lane.lattice_search(), cell}) ? 1 : 0;
  }).clear();
  const auto total = static_cast<double>(count);
  bench.report.figures.push_back(
      {.row = "7",
       .what = fmt::format("indexing with a cell, round {} spot lists", lists.size()),
       .value = total / stopwatch.lap(),
       .unit = "lists/s",
       .at_least = 40000});
  bench.report.require("7", "the share of lists that are right", static_cast<double>(right) / total, 1);
}

}  // namespace braggd
