#include "crystal/strategy/turn_coverage.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <optional>
#include <utility>

#include "crystal/integration/ewald_crossings.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/scaling/same_crystal.hpp"
#include "support/random_bits.hpp"

namespace braggd {
namespace {

using Waits = std::array<int, degrees_in_a_turn>;

/// For each start, the shortest range that holds one of the degrees. It is over 360 if there are none.
Waits waits_for(const std::bitset<degrees_in_a_turn>& degrees) {
  Waits waits{};
  int wait = degrees_in_a_turn + 1;
  // Going round twice lets a range pass through 0.
  for (int degree = 2 * degrees_in_a_turn - 1; degree >= 0; --degree) {
    wait = degrees[degree % degrees_in_a_turn] ? 1 : wait + 1;
    waits[degree % degrees_in_a_turn] = wait;
  }
  return waits;
}

/// Axes that a header does not place are taken not to have moved. If they did, the orientations will differ.
Sweep mounted(Sweep sweep) {
  sweep.goniometer.mount = sweep.goniometer.mount.value_or(identity());
  return sweep;
}

}  // namespace

TurnCoverage::TurnCoverage(Setup setup, const Bitmap& masked)
    : setup_(std::move(setup)), orbits_(setup_.rotations) {
  constexpr double most_uniques = 30000;  // these give a completeness of 95 % to within 0.13 %
  const Mat3 axes = dual(setup_.crystal.a_matrix);
  const double points =
      4 * std::numbers::pi / 3 * std::fabs(determinant(axes)) / std::pow(setup_.resolution, 3);
  one_in_ = 1 + static_cast<std::uint64_t>(points / 2 / static_cast<double>(setup_.rotations.size()) /
                                           most_uniques);
  const auto highest = [&](Vec3 axis) { return static_cast<int>(norm(axis) / setup_.resolution); };
  const Miller last{highest(axes.a), highest(axes.b), highest(axes.c)};
  for (int h = -last.h; h <= last.h; ++h) {
    for (int k = -last.k; k <= last.k; ++k) {
      for (int l = -last.l; l <= last.l; ++l) add_point({h, k, l}, masked);
    }
  }
}

void TurnCoverage::add_point(Miller index, const Bitmap& masked) {
  const Sweep& crystal = setup_.crystal;
  const Vec3 q = crystal.a_matrix * to_vector(index);
  if (norm(q) * setup_.resolution > 1 || index == Miller{}) return;
  const Orbit orbit = orbits_.of(index);
  if (random_bits(0, orbit.key) % one_in_ != 0) return;
  Unique& unique = uniques_[orbit.key];
  unique.needs_both |= mate_of(orbit) == 1;  // which a centric reflection never has
  for (const std::optional<Crossing>& crossing :
       crossings_in_a_turn({crystal.geometry, crystal.goniometer}, q)) {
    if (!crossing ||
        masked.view().at(static_cast<int>(crossing->centre.x), static_cast<int>(crossing->centre.y)))
      continue;
    const int degree = static_cast<int>(crossing->frame) % degrees_in_a_turn;
    unique.mates.at(mate_of(orbit)).degrees.set(degree);
    ++observations_.at(degree);
  }
}

void TurnCoverage::add_earlier(const Dataset& dataset) {
  constexpr float same_cell_within = 0.03F;  // relative; the cell of screening shots is rough
  for (int place = 0; place < std::ssize(dataset.sweeps); ++place) {
    Sweep sweep = dataset.sweeps[place];
    const Mat3 own_axes = dual(sweep.a_matrix);
    const std::optional<Mat3> alike =
        matching_axes(niggli_axes(own_axes), dual(setup_.crystal.a_matrix), same_cell_within);
    if (!alike) continue;
    sweep.a_matrix = dual(*alike);
    const std::optional<Mat3> same =
        same_crystal_rotation(mounted(sweep), mounted(setup_.crystal), setup_.lattice);
    const Mat3 cb_op = nearest_whole(in_terms_of(own_axes, *alike)) * same.value_or(identity());
    std::vector<Miller> indices;
    dataset.observations.for_each_block([&](std::span<const Observation> block) {
      for (const Observation& each : block) {
        if (each.sweep == place) indices.push_back(reindexed(each.index, cb_op));
      }
    });
    // Only intensities could tell which way another crystal's indices match this one's.
    add_measured(indices, same ? PointGroup{identity()} : setup_.lattice);
  }
}

/// A reflection counts as measured only if it is so in every way of indexing.
void TurnCoverage::add_measured(std::span<const Miller> indices, std::span<const Mat3> ambiguities) {
  const auto mate_key = [&](Miller index) {
    const Orbit orbit = orbits_.of(index);
    return 2 * orbit.key + mate_of(orbit);
  };
  std::vector<std::int64_t> measured(indices.size());
  std::ranges::transform(indices, measured.begin(), mate_key);
  std::ranges::sort(measured);
  for (const Miller index : indices) {
    const Orbit orbit = orbits_.of(index);
    const auto unique = uniques_.find(orbit.key);
    if (unique == uniques_.end()) continue;
    ++earlier_observations_;
    bool& is_measured = unique->second.mates.at(mate_of(orbit)).is_measured;
    is_measured = is_measured || std::ranges::all_of(ambiguities, [&](const Mat3& rotation) {
                    return std::ranges::binary_search(measured, mate_key(reindexed(index, rotation)));
                  });
  }
}

double TurnCoverage::completeness_before() const {
  const auto complete = std::ranges::count_if(uniques_, [](const auto& entry) {
    const Unique& unique = entry.second;
    return unique.mates[0].is_measured && (unique.mates[1].is_measured || !unique.needs_both);
  });
  return static_cast<double>(complete) / std::max(static_cast<double>(uniques_.size()), 1.0);
}

std::vector<TurnCoverage::FirstCounts> TurnCoverage::counts_by_start() const {
  std::vector<FirstCounts> counts(degrees_in_a_turn);
  const auto waits_of = [](const Mate& mate) { return mate.is_measured ? Waits{} : waits_for(mate.degrees); };
  for (const auto& [key, unique] : uniques_) {
    const Waits plus = waits_of(unique.mates[0]);
    const Waits minus = unique.needs_both ? waits_of(unique.mates[1]) : plus;
    for (int start = 0; start < degrees_in_a_turn; ++start) {
      const auto [first, second] = std::minmax(plus[start], minus[start]);
      if (first <= degrees_in_a_turn) ++counts[start].seen[first];
      if (second <= degrees_in_a_turn) ++counts[start].complete[second];
    }
  }
  return counts;
}

std::vector<CoveredRange> TurnCoverage::all_ranges() const {
  const std::vector<FirstCounts> counts = counts_by_start();
  std::vector<CoveredRange> ranges;
  for (int start = 0; start < degrees_in_a_turn; ++start) {
    double complete = counts[start].complete[0];
    double seen = counts[start].seen[0];
    auto observations = static_cast<double>(earlier_observations_);
    for (int range = 1; range <= degrees_in_a_turn; ++range) {
      complete += counts[start].complete[range];
      seen += counts[start].seen[range];
      observations += observations_[(start + range - 1) % degrees_in_a_turn];
      ranges.push_back({start, range, complete / std::max(static_cast<double>(uniques_.size()), 1.0),
                        observations / std::max(seen, 1.0) / (setup_.anomalous ? 2 : 1)});
    }
  }
  return ranges;
}

CoveredRange TurnCoverage::shortest(double completeness, double multiplicity) const {
  constexpr double near_enough = 0.005;  // the last reflections of a whole turn cost a great many degrees
  std::vector<CoveredRange> ranges = all_ranges();
  const CoveredRange whole_turn = ranges.back();
  if (completeness > whole_turn.completeness) completeness = whole_turn.completeness - near_enough;
  std::erase_if(ranges, [&](const CoveredRange& each) {
    return each.completeness < completeness ||
           each.multiplicity < std::min(multiplicity, whole_turn.multiplicity);
  });
  return std::ranges::min(
      ranges, {}, [](const CoveredRange& each) { return std::pair(each.range_deg, -each.completeness); });
}

}  // namespace braggd
