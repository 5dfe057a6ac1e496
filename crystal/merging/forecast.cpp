#include "crystal/merging/forecast.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "crystal/integration/ewald_crossings.hpp"
#include "crystal/numerics/parallel_sort.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/rotation/sweep_predictor.hpp"
#include "crystal/symmetry/twinning.hpp"

namespace braggd {
namespace {

/// An observed or predicted reflection: its frame in the last dataset (-1 for an earlier one), and its index.
using TimedIndex = std::pair<double, Miller>;

/// The sweeps of the last dataset that reach its latest frame: one for each lattice that is in the beam.
std::vector<Sweep> growing_sweeps(std::span<const Pool::Member> members) {
  const auto end_of = [](const Pool::Member& each) {
    return std::pair(each.dataset, each.sweep.first_frame + each.sweep.frames);
  };
  const auto latest = end_of(*std::ranges::max_element(members, {}, end_of));
  std::vector<Sweep> sweeps;
  for (const Pool::Member& member : members) {
    if (end_of(member) == latest) sweeps.push_back(member.sweep);
  }
  return sweeps;
}

/// Appends the sweeps' predicted reflections. The latest observations are patchy, because wide reflections
/// there are still being integrated, so predictions replace the observations of the last few degrees.
void add_predictions(std::vector<TimedIndex>& reflections, std::span<const Sweep> sweeps,
                     const Bitmap& masked) {
  constexpr double ahead_deg = 30;  // empirical: must exceed the merge's lag, and costs prediction time
  const double frames_per_degree = 1 / std::fabs(degrees(sweeps.front().goniometer.step_rad));
  const double from = std::ranges::max(reflections).first - shoebox_reach_deg * frames_per_degree;
  if (from < 0) return;  // too little of the last dataset has been observed
  std::erase_if(reflections, [&](const TimedIndex& each) { return each.first >= from; });
  for (const Sweep& sweep : sweeps) {
    for (const Crossing& each : find_crossings({sweep.geometry, sweep.goniometer}, sweep.a_matrix, from,
                                               from + ahead_deg * frames_per_degree)) {
      if (!masked.view().at(static_cast<int>(each.centre.x), static_cast<int>(each.centre.y)))
        reflections.emplace_back(each.frame, each.index);
    }
  }
}

/// The sampled reflections to `resolution` (angstrom), observed or soon to be, in order of frame. Systematic
/// absences are left out.
std::vector<TimedIndex> reflections_by_frame(const MergeSolution& solution, const ObservationSample& sample,
                                             double resolution, const Bitmap* mask) {
  const std::vector<Pool::Member>& members = solution.pool.members();
  std::vector<TimedIndex> reflections;
  reflections.reserve(solution.sample.size());
  for (const Observation& each : solution.sample)
    reflections.emplace_back(members[each.sweep].dataset == members.back().dataset ? each.frame : -1,
                             each.index);
  if (mask != nullptr) add_predictions(reflections, growing_sweeps(members), *mask);
  const Mat3 a_matrix = dual(with_symmetry(solution.symmetry.reduced_axes, solution.symmetry.rotations));
  const Orbits orbits(solution.symmetry.rotations);
  const auto is_counted = [&](const TimedIndex& each) {
    const Miller index = each.second;
    return norm(a_matrix * to_vector(index)) * resolution <= 1 && sample.draws(index) &&
           (orbits.of(index).epsilon == 1 || !solution.symmetry.setting.is_absent(index));
  };
  constexpr std::size_t reflections_a_share = 1 << 13;
  reflections =
      gather_ranges<TimedIndex>(reflections.size(), reflections_a_share,
                                [&](std::size_t first, std::size_t end, std::vector<TimedIndex>& own) {
                                  std::ranges::copy_if(std::span(reflections).subspan(first, end - first),
                                                       std::back_inserter(own), is_counted);
                                });
  sort_in_parallel(reflections, std::less{});
  return reflections;
}

/// The number of unique reflections in a subgroup of half the order, per unique reflection in `group`. The
/// ratio is less than two, because a reflection on a symmetry element may not split.
double uniques_ratio(std::span<const TimedIndex> reflections, const PointGroup& group,
                     const PointGroup& subgroup) {
  const Mat3 twin_law =
      *std::ranges::find_if(group, [&](const Mat3& each) { return !holds(subgroup, each); });
  const Orbits orbits(group);
  const Orbits lower(subgroup);
  boost::unordered_flat_map<std::int64_t, int> parts;
  for (const auto& [frame, index] : reflections)
    parts[orbits.of(index).key] = lower.of(index).key == lower.of(reindexed(index, twin_law)).key ? 1 : 2;
  double sum = 0;
  for (const auto& [key, count] : parts) sum += count;
  return sum / std::max(static_cast<double>(parts.size()), 1.0);
}

/// Finds the first frame at which the targets are met in `group`, and stores that frame and its figures in
/// `coverage`. Returns false if the targets are never met.
bool meets_targets(Coverage& coverage, std::span<const TimedIndex> reflections, const PointGroup& group,
                   double possible, const Targets& targets) {
  const Orbits orbits(group);
  constexpr int both_mates = 3;  // a bit for each Friedel sign
  boost::unordered_flat_map<std::int64_t, int> signs_seen;
  double observations = 0;
  double complete = 0;
  for (const auto& [frame, index] : reflections) {
    const Orbit orbit = orbits.of(index);
    // A centric reflection has the same sign as its opposite, and is complete with one observation.
    const bool needs_mate =
        targets.anomalous && orbits.of({-index.h, -index.k, -index.l}).friedel_sign != orbit.friedel_sign;
    int& friedel_signs = signs_seen[orbit.key];
    const int before =
        std::exchange(friedel_signs, friedel_signs | (needs_mate ? 1 << orbit.friedel_sign : both_mates));
    complete += friedel_signs == both_mates && before != both_mates ? 1 : 0;
    const double completeness = std::min(complete / possible, 1.0);
    const double multiplicity =
        ++observations / static_cast<double>(signs_seen.size()) / (targets.anomalous ? 2 : 1);
    if (!targets.are_met(completeness, multiplicity)) continue;
    coverage.completeness = completeness;
    coverage.multiplicity = multiplicity;
    coverage.frame = static_cast<std::int64_t>(std::max(frame, 0.0));
    return true;
  }
  return false;
}

}  // namespace

Coverage forecast(const MergeReport& report, std::int64_t possible, const MergeSolution& solution,
                  const ObservationSample& sample, const Targets& targets, const Bitmap* mask) {
  Coverage coverage = report.coverage;
  if (possible == 0) return coverage;  // the data do not reach the target resolution
  const std::vector<TimedIndex> reflections =
      reflections_by_frame(solution, sample, coverage.resolution, mask);
  const PointGroup& group = solution.symmetry.rotations;
  coverage.enough |= meets_targets(coverage, reflections, group, static_cast<double>(possible), targets);
  for (const PointGroup& subgroup : groups_of_a_twin(solution.symmetry, report.pathologies.twinning)) {
    Coverage lower = coverage;
    const double unique = static_cast<double>(possible) * uniques_ratio(reflections, group, subgroup);
    coverage.enough &= meets_targets(lower, reflections, subgroup, unique, targets);
    coverage.frame = std::max(coverage.frame, lower.frame);
  }
  return coverage;
}

}  // namespace braggd
