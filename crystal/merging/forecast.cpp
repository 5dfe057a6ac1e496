#include "crystal/merging/forecast.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "crystal/integration/passages.hpp"
#include "crystal/series/sweep_predictor.hpp"

namespace braggd {
namespace {

using Passed = std::pair<double, Miller>;  // frame, index

/// The last sweep's latest measurements are patchy, since the wider reflections among them are not yet whole.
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

}  // namespace

Coverage forecast(Coverage coverage, const MergeSolution& solution, const MeasurementSample& sample,
                  const Targets& targets, const Bitmap* ahead) {
  if (coverage.possible == 0) return coverage;
  const std::vector<Pool::Member>& members = solution.pool.members();
  std::vector<Passed> passed;
  for (const Measurement& each : solution.sample)
    passed.emplace_back(members[each.sweep].dataset == members.back().dataset ? each.frame : -1, each.index);
  if (ahead != nullptr) add_predictions(passed, members.back().sweep, *ahead);
  const Mat3 a_matrix = dual(with_symmetry(solution.symmetry.reduced_axes, solution.symmetry.rotations));
  std::erase_if(passed, [&](const Passed& each) {
    return norm(a_matrix * to_vector(each.second)) * coverage.resolution > 1 || !sample.draws(each.second);
  });
  std::ranges::sort(passed);
  const Orbits orbits(solution.symmetry.rotations);
  boost::unordered_flat_map<std::int64_t, int> hands_seen;
  double observations = 0;
  double complete = 0;
  for (const auto& [frame, index] : passed) {
    const Orbit orbit = orbits.of(index);
    if (orbit.epsilon > 1 && solution.symmetry.setting.is_absent(index)) continue;
    const bool needs_mate = targets.anomalous && orbits.of({-index.h, -index.k, -index.l}).hand != orbit.hand;
    int& hands = hands_seen[orbit.key];
    const int before = std::exchange(hands, hands | (needs_mate ? 1 << orbit.hand : 3));
    complete += hands == 3 && before != 3 ? 1 : 0;
    const double completeness = std::min(complete / static_cast<double>(coverage.possible), 1.0);
    const double multiplicity =
        ++observations / static_cast<double>(hands_seen.size()) / (targets.anomalous ? 2 : 1);
    if (targets.are_met(completeness, multiplicity))
      return {coverage.resolution,
              coverage.possible,
              completeness,
              multiplicity,
              true,
              static_cast<std::int64_t>(std::max(frame, 0.0))};
  }
  return coverage;
}

}  // namespace braggd
