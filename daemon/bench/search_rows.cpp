// Rows 6 and 7: the searches of indexing by themselves.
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

/// Different points of a lattice, as a long sweep's spots are.
std::vector<Vec3> points_of(const Mat3& a_matrix, std::size_t count) {
  constexpr int reach = 24;
  constexpr float inverse_d = 0.25F;
  std::vector<Vec3> points;
  for (int h = -reach; h <= reach; ++h) {
    for (int k = -reach; k <= reach; ++k) {
      for (int l = -reach; l <= reach; ++l) points.push_back(a_matrix * to_vector({h, k, l}));
    }
  }
  std::erase_if(points, [](Vec3 point) { return norm(point) > inverse_d; });
  std::mt19937 random(1);
  std::ranges::shuffle(points, random);
  points.resize(count);
  return points;
}

/// The share of the highest peaks that are vectors of the lattice.
double share_of_true_peaks(std::span<const DirectionPeak> peaks, const Mat3& a_matrix) {
  constexpr int highest = 10;
  std::vector<int> order(peaks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::partial_sort(order, order.begin() + highest, {}, [&](int i) { return -peaks[i].height; });
  const auto is_true = [&](int i) {
    return peaks[i].height > 0 && is_whole(project(a_matrix, search_directions()[i] * peaks[i].length), 0.1F);
  };
  return static_cast<double>(std::count_if(order.begin(), order.begin() + highest, is_true)) / highest;
}

/// A list, and what a search with no cell makes of it.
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

/// Goes the way of a frame's spots, as far as its strongest lattice.
bool indexes_rightly(const SolvedList& solved, const Indexer& indexer) {
  std::vector<ReciprocalSpot> reciprocal_spots =
      map_to_reciprocal_space(solved.list.experiment, solved.list.spots);
  remove_ice(reciprocal_spots, {});
  const std::optional<FoundLattice> found = indexer.find_one(reciprocal_spots);
  const LatticeFit& truth = solved.lattice.fit;
  return found && is_true_lattice(found->fit.a_matrix, truth.a_matrix) &&
         10L * describe(*found, reciprocal_spots).indexed_spots >= 9 * std::ssize(truth.indexed);
}

}  // namespace

void bench_directions(Bench& bench) {
  constexpr int plain_bins = 3150;
  if (!bench.gpu_id)
    throw InputError("row 6 compares two kernels, so it needs a GPU; leave it out of --rows");
  const Mat3 a_matrix = dual(rotation(unit({1, 2, 3}), 1) * axes_of(bench.options.recipe.cell));
  const std::vector<Vec3> vectors = points_of(a_matrix, 9800);

  // Both forms get bins of one width, and look as far as those allow. The fused one pads them to a power of
  // two.
  HistogramLayout layout = plan_histogram(vectors, 1);
  layout.bins_per_unit *= static_cast<float>(plain_bins) / static_cast<float>(layout.bins);
  const auto with_bins = [&](int bins) {
    return HistogramLayout{bins, layout.bins_per_unit, bins * 2 / 5, layout.covariance};
  };
  const gpu::TimedPeaks plain = gpu::time_plain_search(*bench.gpu_id, vectors, with_bins(plain_bins));
  const gpu::TimedPeaks fused = gpu::time_fused_search(*bench.gpu_id, vectors, with_bins(4096));

  BenchReport& report = bench.report;
  report.figures.push_back({"6", "direction search, the plain form", 1000 * plain.seconds, "ms"});
  report.figures.push_back({"6", "direction search, fused", 1000 * fused.seconds, "ms"});
  report.figures.push_back(
      {"6", "the plain form's time over that", plain.seconds / fused.seconds, "times", 2});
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

  const std::int64_t count = bench.frames(45000);
  std::atomic<std::int64_t> next{}, right{};
  Stopwatch stopwatch;
  on_every_lane(bench.workers, [&](Lane& lane) {
    for (std::int64_t i = next++; i < count; i = next++)
      right += indexes_rightly(lists[i % lists.size()], {lane.lattice_search(), cell}) ? 1 : 0;
  }).clear();
  const auto total = static_cast<double>(count);
  bench.report.figures.push_back({"7", fmt::format("indexing with a cell, round {} spot lists", lists.size()),
                                  total / stopwatch.lap(), "lists/s", 15000});
  bench.report.require("7", "the share of lists that are right", static_cast<double>(right) / total, 1);
}

}  // namespace braggd
