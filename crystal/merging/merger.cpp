#include "crystal/merging/merger.hpp"

#include "crystal/by_orbit.hpp"
#include "crystal/cell.hpp"
#include "crystal/runs.hpp"

namespace braggd {

std::vector<Measurement> Merger::merge(std::span<const Measurement> measurements) {
  // Finding the asymmetric unit is slow, so it is done once for each orbit.
  const Orbits orbits(solution_.symmetry.rotations);
  std::vector<OrbitEntry> entries = by_orbit(
      measurements, orbits, [&](const Measurement& each) { return !solution_.scales.is_blank(each); });
  rejected_ += std::ssize(measurements) - std::ssize(entries);

  using Members = std::pair<Miller, std::span<OrbitEntry>>;
  std::vector<Members> reflections;
  for_each_run(std::span(entries), &OrbitEntry::key, [&](std::span<OrbitEntry> members) {
    reflections.emplace_back(unique_index(measurements[members.front().measurement]), members);
  });
  std::ranges::sort(reflections, {}, &Members::first);

  std::vector<Measurement> kept;
  kept.reserve(measurements.size());
  std::vector<Equivalent> equivalents;
  for (const auto& [index, members] : reflections) {
    const int plus = collator_.plus_hand(index, orbits);
    equivalents.clear();
    prefetch(members, measurements);
    for (const auto& [orbit, i, hand] : members) {
      equivalents.push_back({solution_.scales.scaled(measurements[i]), hand ^ plus});
      equivalents.back().measurement.index =
          reindexed(measurements[i].index, solution_.symmetry.setting.axes);
    }
    merge_reflection(index, equivalents);
    std::ranges::transform(equivalents, std::back_inserter(kept), &Equivalent::measurement);
  }
  return kept;
}

void Merger::merge_reflection(Miller index, std::vector<Equivalent>& equivalents) {
  rejected_ += weigh_and_reject(equivalents, solution_.scales.errors());
  const Intensity mean = mean_of(equivalents, [](const Equivalent&) { return true; });
  const auto mate = [&](int hand) {
    return mean_of(equivalents, [&](const Equivalent& each) { return each.hand == hand; });
  };
  collator_.add({index, mean, mate(0), mate(1)}, agreement_of(equivalents, mean, index));
}

std::vector<ScaledSweep> Merger::scaled_sweeps() const {
  std::vector<ScaledSweep> sweeps;
  for (const Pool::Member& member : solution_.pool.members()) {
    sweeps.push_back({member.sweep, member.dataset, member.place,
                      member.axes * solution_.symmetry.setting.axes, member.batch_offset,
                      solution_.scales.scales_of(static_cast<int>(sweeps.size()))});
    sweeps.back().sweep.a_matrix = on_axes(member.sweep.a_matrix, solution_.symmetry.setting.axes);
  }
  return sweeps;
}

MergedData Merger::finish(const std::function<bool(Miller)>& was_sought) && {
  MergedData data = std::move(collator_).finish(was_sought);
  data.sweeps = scaled_sweeps();
  data.wavelength = data.sweeps.front().sweep.geometry.wavelength;
  data.report.errors = solution_.scales.errors();
  data.report.sweeps = static_cast<int>(data.sweeps.size());
  data.report.sweeps_left_out = solution_.pool.left_out();
  data.report.rejected = rejected_;
  return data;
}

}  // namespace braggd
