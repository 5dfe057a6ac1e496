#include "crystal/merging/merger.hpp"

#include "crystal/cell.hpp"
#include "crystal/indexing/conventional_cell.hpp"
#include "crystal/rounding.hpp"
#include "crystal/runs.hpp"
#include "crystal/symmetry/twinning.hpp"
#include "model/random_bits.hpp"

namespace braggd {
namespace {

/// The lattice's own conventional axes, which no choice of space group changes.
Mat3 lattice_axes(const Pool& pool) { return conventional_setting(pool.axes(), pool.lattice()).axes; }

PointGroup on_axes(PointGroup group, const Mat3& axes) {
  for (Mat3& rotation : group) rotation = nearest_whole(in_terms_of(axes, rotation * axes));
  return group;
}

}  // namespace

Merger::Merger(const MergeSolution& solution)
    : solution_(solution),
      setting_(solution.setting),
      asu_(setting_.group),
      axes_(with_symmetry(solution.pool.axes(), solution.rotations) * setting_.axes),
      a_matrix_(dual(axes_)),
      to_lattice_(in_terms_of(setting_.axes, lattice_axes(solution.pool))),
      lattice_orbits_(on_axes(solution.pool.lattice(), lattice_axes(solution.pool))) {}

Miller Merger::unique_index(const Measurement& measurement) const {
  return from_gemmi(
      asu_.to_asu(to_gemmi(reindexed(measurement.index, setting_.axes)), setting_.operations).first);
}

std::vector<Measurement> Merger::merge(std::span<const Measurement> measurements) {
  // Finding the asymmetric unit is slow, so it is done once for each orbit.
  const Orbits orbits(solution_.rotations);
  using Entry = std::pair<std::int64_t, int>;  // orbit, measurement
  std::vector<Entry> entries;
  for (int i = 0; i < std::ssize(measurements); ++i)
    entries.emplace_back(orbits.of(measurements[i].index).key, i);
  std::ranges::sort(entries);
  using Members = std::pair<Miller, std::span<Entry>>;
  std::vector<Members> reflections;
  for_each_run(std::span(entries), &Entry::first, [&](std::span<Entry> members) {
    reflections.emplace_back(unique_index(measurements[members.front().second]), members);
  });
  std::ranges::sort(reflections, {}, &Members::first);

  const Mat3 to_pooled = transposed(dual(setting_.axes));
  std::vector<Measurement> kept;
  kept.reserve(measurements.size());
  std::vector<Equivalent> equivalents;
  for (const auto& [index, members] : reflections) {
    const int plus = orbits.of(reindexed(index, to_pooled)).hand;
    equivalents.clear();
    for (const auto& [orbit, i] : members) {
      equivalents.push_back(
          {solution_.scales.scaled(measurements[i]), orbits.of(measurements[i].index).hand ^ plus});
      equivalents.back().measurement.index = reindexed(measurements[i].index, setting_.axes);
    }
    merge_reflection(index, equivalents);
    std::ranges::transform(equivalents, std::back_inserter(kept), &Equivalent::measurement);
  }
  return kept;
}

void Merger::merge_reflection(Miller index, std::vector<Equivalent>& equivalents) {
  data_.report.rejected += weigh_and_reject(equivalents, solution_.scales.errors());
  if (setting_.operations.is_systematically_absent(to_gemmi(index))) return;
  const bool centric = setting_.operations.is_reflection_centric(to_gemmi(index));
  const Intensity mean = mean_of(equivalents, [](const Equivalent&) { return true; });
  const auto mate = [&](int hand) {
    return centric ? mean : mean_of(equivalents, [&](const Equivalent& each) { return each.hand == hand; });
  };
  data_.reflections.push_back({index, mean, mate(0), mate(1), free_flag(index)});
  table_.add(norm(a_matrix_ * to_vector(index)), equivalents, mean, centric);
}

int Merger::free_flag(Miller index) const {
  constexpr int free_sets = 20;
  return static_cast<int>(random_bits(0, lattice_orbits_.of(reindexed(index, to_lattice_)).key) % free_sets);
}

std::vector<float> Merger::possible_reflections(const std::function<bool(Miller)>& was_sought) const {
  const Mat3 to_pooled = transposed(dual(setting_.axes));
  const auto most = [&](Vec3 axis) { return static_cast<int>(table_.reach() * norm(axis)) + 1; };
  const Miller last{most(axes_.a), most(axes_.b), most(axes_.c)};
  std::vector<float> possible;
  for (int h = -last.h; h <= last.h; ++h) {
    for (int k = -last.k; k <= last.k; ++k) {
      for (int l = -last.l; l <= last.l; ++l) {
        if (!asu_.is_in({h, k, l})) continue;
        const float inverse_d = norm(a_matrix_ * to_vector({h, k, l}));
        if (inverse_d <= table_.reach() && !setting_.operations.is_systematically_absent({h, k, l}) &&
            was_sought(reindexed({h, k, l}, to_pooled)))
          possible.push_back(inverse_d);
      }
    }
  }
  return possible;
}

std::vector<ScaledSweep> Merger::scaled_sweeps() const {
  std::vector<ScaledSweep> sweeps;
  for (const Pool::Member& member : solution_.pool.members()) {
    sweeps.push_back({member.sweep, member.dataset, member.place, member.axes * setting_.axes,
                      member.batch_offset, solution_.scales.scales_of(static_cast<int>(sweeps.size()))});
    sweeps.back().sweep.a_matrix = dual(dual(member.sweep.a_matrix) * setting_.axes);
  }
  return sweeps;
}

MergedData Merger::finish(const std::function<bool(Miller)>& was_sought) && {
  constexpr double sigmas_for_twinning = 5;
  if (table_.empty()) throw NotMerged("no reflection is left to merge");
  table_.finish(possible_reflections(was_sought));
  data_.sweeps = scaled_sweeps();
  data_.wavelength = data_.sweeps.front().sweep.geometry.wavelength;
  data_.report = {.space_group = setting_.group->xhm(),
                  .alternatives = solution_.alternatives,
                  .laue_group_settled = solution_.laue_group_settled,
                  .bravais = setting_.bravais(),
                  .cell = cell_of(axes_),
                  .resolution = table_.resolution(),
                  .statistics = table_.statistics(),
                  .errors = solution_.scales.errors(),
                  .twinning = test_twinning(data_.reflections, setting_, a_matrix_,
                                            table_.resolution_at(sigmas_for_twinning)),
                  .sweeps = static_cast<int>(data_.sweeps.size()),
                  .sweeps_left_out = solution_.pool.left_out(),
                  .rejected = data_.report.rejected};
  return std::move(data_);
}

}  // namespace braggd
