#include "crystal/merging/forecast.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "crystal/integration/ewald_crossings.hpp"
#include "crystal/rotation/sweep_predictor.hpp"
#include "crystal/symmetry/twinning.hpp"

namespace braggd {
namespace {

using Passed = std::pair<double, Miller>;  // frame, index

/// The last sweep's latest observations are patchy, since the wider reflections among them are not yet whole.
/// So predictions take over a little before those.
void add_predictions(std::vector<Passed>& passed, const Sweep& sweep, const Bitmap& masked) {
  constexpr double ahead_deg = 30;
  const double frames_a_degree = 1 / std::fabs(degrees(sweep.goniometer.step_rad));
  const double from = std::ranges::max(passed).first - shoebox_reach_deg * frames_a_degree;
  if (from < 0) return;
  std::erase_if(passed, [&](const Passed& each) { return each.first >= from; });
  for (const Crossing& each : find_crossings({sweep.geometry, sweep.goniometer}, sweep.a_matrix, from,
                                             from + ahead_deg * frames_a_degree)) {
    if (!masked.view().at(static_cast<int>(each.centre.x), static_cast<int>(each.centre.y)))
      passed.emplace_back(each.frame, each.index);
  }
}

/// The reflections within the resolution that have passed or soon will, in order.
std::vector<Passed> reflections_passed(const MergeSolution& solution, const ObservationSample& sample,
                                       double resolution, const Bitmap* ahead) {
  const std::vector<Pool::Member>& members = solution.pool.members();
  std::vector<Passed> passed;
  for (const Observation& each : solution.sample)
    passed.emplace_back(members[each.sweep].dataset == members.back().dataset ? each.frame : -1, each.index);
  if (ahead != nullptr) add_predictions(passed, members.back().sweep, *ahead);
  const Mat3 a_matrix = dual(with_symmetry(solution.symmetry.reduced_axes, solution.symmetry.rotations));
  const Orbits orbits(solution.symmetry.rotations);
  std::erase_if(passed, [&](const Passed& each) {
    const Miller index = each.second;
    return norm(a_matrix * to_vector(index)) * resolution > 1 || !sample.draws(index) ||
           (orbits.of(index).epsilon > 1 && solution.symmetry.setting.is_absent(index));
  });
  std::ranges::sort(passed);
  return passed;
}

/// How many unique reflections of a subgroup of half the order there are for each of the group's own. It is
/// under two, since a reflection on a symmetry element may stay one.
double splitting(std::span<const Passed> passed, const PointGroup& group, const PointGroup& subgroup) {
  const Mat3 twin_law =
      *std::ranges::find_if(group, [&](const Mat3& each) { return !holds(subgroup, each); });
  const Orbits orbits(group);
  const Orbits lower(subgroup);
  boost::unordered_flat_map<std::int64_t, int> parts;
  for (const auto& [frame, index] : passed)
    parts[orbits.of(index).key] = lower.of(index).key == lower.of(reindexed(index, twin_law)).key ? 1 : 2;
  double sum = 0;
  for (const auto& [key, count] : parts) sum += count;
  return sum / std::max(static_cast<double>(parts.size()), 1.0);
}

/// Sets the frame with which the targets are met in a group, and the figures as of then. False if they are
/// not.
bool meets_targets(Coverage& coverage, std::span<const Passed> passed, const PointGroup& group,
                   double possible, const Targets& targets) {
  const Orbits orbits(group);
  boost::unordered_flat_map<std::int64_t, int> signs_seen;
  double observations = 0;
  double complete = 0;
  for (const auto& [frame, index] : passed) {
    const Orbit orbit = orbits.of(index);
    const bool needs_mate =
        targets.anomalous && orbits.of({-index.h, -index.k, -index.l}).friedel_sign != orbit.friedel_sign;
    int& friedel_signs = signs_seen[orbit.key];
    const int before =
        std::exchange(friedel_signs, friedel_signs | (needs_mate ? 1 << orbit.friedel_sign : 3));
    complete += friedel_signs == 3 && before != 3 ? 1 : 0;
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
                  const ObservationSample& sample, const Targets& targets, const Bitmap* ahead) {
  Coverage coverage = report.coverage;
  if (possible == 0) return coverage;
  const std::vector<Passed> passed = reflections_passed(solution, sample, coverage.resolution, ahead);
  const PointGroup& group = solution.symmetry.rotations;
  coverage.enough |= meets_targets(coverage, passed, group, static_cast<double>(possible), targets);
  for (const PointGroup& subgroup : groups_of_a_twin(solution.symmetry, report.twinning)) {
    Coverage lower = coverage;
    const double unique = static_cast<double>(possible) * splitting(passed, group, subgroup);
    coverage.enough &= meets_targets(lower, passed, subgroup, unique, targets);
    coverage.frame = std::max(coverage.frame, lower.frame);
  }
  return coverage;
}

}  // namespace braggd
