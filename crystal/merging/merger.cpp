#include "crystal/merging/merger.hpp"

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/runs.hpp"
#include "crystal/symmetry/by_orbit.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

WilsonTest wilson_test_for(const MergeSolution& solution) {
  constexpr std::size_t most_observations = 30000;  // about 50 resolution shells' worth
  std::vector<Observation> scaled;
  for (std::size_t i = 0; i < solution.sample.size(); i += solution.sample.size() / most_observations + 1) {
    if (!solution.scales.is_blank(solution.sample[i]))
      scaled.push_back(solution.scales.scaled(solution.sample[i]));
  }
  return {scaled, dual(solution.symmetry.reduced_axes), solution.symmetry.rotations};
}

}  // namespace

Merger::Merger(const MergeSolution& solution, const Targets& targets)
    : solution_(solution),
      targets_(targets),
      collator_(solution.symmetry, targets, noise_cc_of_sweeps),
      wilson_(wilson_test_for(solution)) {
  for (int member = 0; member < std::ssize(solution.pool.members()); ++member)
    scales_.push_back(solution.scales.scales_of(member));
}

void Merger::keep_wavelengths_apart() {
  // About 0.6 eV at selenium's edge, whose peak and inflection are 1 to 3 eV apart.
  constexpr float same_wavelength_within = 5e-5F;
  std::vector<float> wavelengths;
  for (const Pool::Member& member : solution_.pool.members())
    wavelengths.push_back(member.sweep.geometry.wavelength);
  wavelengths_ = {wavelengths, same_wavelength_within};
  while (by_wavelength_.size() < wavelengths_.wavelengths.size())
    by_wavelength_.emplace_back(solution_.symmetry, targets_, noise_cc_of_sweeps);
}

std::vector<Observation> Merger::merge(std::span<const Observation> observations) {
  // Finding the asymmetric unit is slow, so it is done once for each orbit.
  const Orbits orbits(solution_.symmetry.rotations);
  std::vector<OrbitEntry> entries = by_orbit(
      observations, orbits, [&](const Observation& each) { return !solution_.scales.is_blank(each); });

  using Members = std::pair<Miller, std::span<OrbitEntry>>;
  std::vector<Members> reflections;
  for_each_run(std::span(entries), &OrbitEntry::key, [&](std::span<OrbitEntry> members) {
    reflections.emplace_back(unique_index(observations[members.front().observation]), members);
  });
  std::ranges::sort(reflections, {}, &Members::first);

  std::vector<Observation> kept;
  kept.reserve(observations.size());
  // A block's observations stay in the cache until they are merged.
  constexpr std::size_t reflections_a_block = 4096;
  for (std::size_t first = 0; first < reflections.size(); first += reflections_a_block) {
    const std::span block =
        std::span(reflections).subspan(first, std::min(reflections_a_block, reflections.size() - first));
    std::vector<MergedUnique> merged(block.size());
    constexpr std::size_t reflections_a_share = 64;
    for_each_range(block.size(), reflections_a_share, [&](std::size_t from, std::size_t to) {
      for (std::size_t i = from; i < to; ++i)
        merged[i] = merge_reflection(block[i].first, block[i].second, observations, orbits);
    });
    for (const MergedUnique& unique : merged) {
      take(unique);
      std::ranges::transform(unique.equivalents, std::back_inserter(kept), &Equivalent::observation);
    }
  }
  rejected_ += std::ssize(observations) - std::ssize(kept);
  return kept;
}

Merger::MergedUnique Merger::merged_from(Miller index, std::vector<Equivalent> equivalents) {
  if (equivalents.empty()) return {};
  const Intensity mean = mean_of(equivalents, [](const Equivalent&) { return true; });
  const auto mate = [&](int friedel_sign) {
    return mean_of(equivalents, [&](const Equivalent& each) { return each.friedel_sign == friedel_sign; });
  };
  return {{index, mean, mate(0), mate(1)}, agreement_of(equivalents, mean, index), std::move(equivalents)};
}

Merger::MergedUnique Merger::merge_reflection(Miller index, std::span<const OrbitEntry> members,
                                              std::span<const Observation> observations,
                                              const Orbits& orbits) const {
  // An orbit's sign 0 may be either mate. XOR with `plus` makes 0 the I(+) of the asymmetric unit.
  const int plus = collator_.sign_of_plus_mate(index, orbits);
  prefetch(members, observations);
  std::vector<Equivalent> equivalents;
  equivalents.reserve(members.size());
  for (const auto& [orbit, i, friedel_sign] : members) {
    equivalents.push_back({solution_.scales.scaled(observations[i]), friedel_sign ^ plus});
    equivalents.back().observation.index = reindexed(observations[i].index, solution_.symmetry.setting.cb_op);
  }
  weigh_and_reject(equivalents, solution_.scales.errors());
  wilson_.judge(observations[members.front().observation].index, equivalents, solution_.scales.errors());
  return merged_from(index, std::move(equivalents));
}

void Merger::take(const MergedUnique& unique) {
  if (unique.equivalents.empty()) return;
  collator_.add(unique.reflection, unique.agreement);
  add_to_frames(unique.equivalents, unique.reflection.mean.value);
  for (int set = 0; set < std::ssize(by_wavelength_); ++set) {
    std::vector<Equivalent> own = unique.equivalents;
    std::erase_if(own,
                  [&](const Equivalent& each) { return wavelengths_.set_of[each.observation.sweep] != set; });
    if (own.empty()) continue;
    const MergedUnique part = merged_from(unique.reflection.index, std::move(own));
    by_wavelength_[set].add(part.reflection, part.agreement);
  }
}

void Merger::add_to_frames(std::span<const Equivalent> equivalents, float mean) {
  if (equivalents.size() < 2) return;
  for (const auto& [each, friedel_sign] : equivalents) {
    FrameScale& frame =
        scales_[each.sweep].at(solution_.pool.members()[each.sweep].sweep.place_of(each.frame));
    frame.deviations += std::fabs(each.intensity - mean);
    frame.intensities += each.intensity;
  }
}

std::vector<ScaledSweep> Merger::scaled_sweeps() const {
  std::vector<ScaledSweep> sweeps;
  for (const Pool::Member& member : solution_.pool.members()) {
    sweeps.push_back({.sweep = member.sweep,
                      .dataset = member.dataset,
                      .place = member.place,
                      .merged_cb_op = member.cb_op * solution_.symmetry.setting.cb_op,
                      .batch_offset = member.batch_offset,
                      .scales = scales_[sweeps.size()]});
    sweeps.back().sweep.a_matrix = a_matrix_in_basis(member.sweep.a_matrix, solution_.symmetry.setting.cb_op);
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
  for (std::size_t set = 0; set < by_wavelength_.size(); ++set) {
    if (by_wavelength_[set].is_empty()) continue;
    MergedData part = std::move(by_wavelength_[set]).finish(was_sought);
    part.wavelength = wavelengths_.wavelengths[set];
    data.report.parts.push_back({.name = wavelength_name(part.wavelength),
                                 .data = std::make_shared<const MergedData>(std::move(part))});
  }
  return data;
}

}  // namespace braggd
