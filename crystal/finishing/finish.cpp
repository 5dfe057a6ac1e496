#include "crystal/finishing/finish.hpp"

#include <algorithm>
#include <stdexcept>

#include "crystal/finishing/frame_ranges.hpp"
#include "crystal/finishing/free_set.hpp"
#include "crystal/finishing/scaled_observations.hpp"
#include "crystal/finishing/wilson.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

std::vector<UniqueReflection> as_merged(const MergedData& merged) {
  const std::vector<Agreement>& agreements = *merged.report.statistics.agreements;
  if (agreements.size() != merged.reflections.size())
    throw std::logic_error("the statistics are not those of the merged reflections");
  std::vector<UniqueReflection> uniques;
  for (std::size_t i = 0; i < agreements.size(); ++i)
    uniques.push_back({merged.reflections[i], agreements[i]});
  return uniques;
}

std::vector<UniqueReflection> merged_again(const MergedData& merged, const FinishedData& finished,
                                           const CrystalSymmetry& symmetry) {
  std::vector<UniqueReflection> uniques;
  for_each_unique(merged, symmetry, [&](Miller index, std::vector<Equivalent>& equivalents) {
    std::erase_if(equivalents, [&](const Equivalent& each) {
      return finished.leaves_out(merged.sweeps[each.observation.sweep], each.observation);
    });
    if (equivalents.empty() || symmetry.is_absent(index)) return;
    const bool is_centric = symmetry.is_centric(index);
    const auto mate = [&](int sign) {
      return mean_of(equivalents,
                     [&](const Equivalent& each) { return is_centric || each.friedel_sign == sign; });
    };
    const Intensity mean = mean_of(equivalents, [](const Equivalent&) { return true; });
    uniques.push_back({{index, mean, mate(0), mate(1)}, agreement_of(equivalents, mean, index)});
  });
  return uniques;
}

FreeSet free_set_for(const MergedData& merged, const FinishOptions& options,
                     const CrystalSymmetry& symmetry) {
  if (!options.free_flags.empty()) return {options.free_flags, FreeSet::Source::reference, symmetry};
  std::vector<ReferenceReflection> own;
  for (const MergedReflection& each : merged.reflections)
    own.push_back({.index = each.index, .free_flag = each.free_flag});
  return {own, FreeSet::Source::merge, symmetry};
}

}  // namespace

FinishedData finish_data(const MergedData& merged, const FinishOptions& options) {
  const CrystalSymmetry symmetry(merged.report.cell, merged.report.space_group);
  // Usually no frame is left out, so the table of all the data is made while the frames are judged.
  std::vector<UniqueReflection> uniques = as_merged(merged);
  JudgedFrames frames;
  TableOne table;
  run_in_parallel({[&] { frames = judge_frames(merged, symmetry); },
                   [&] { table = table_one(uniques, symmetry, options.limits); }});
  FinishedData data{.space_group = merged.report.space_group,
                    .cell = merged.report.cell,
                    .wavelength = merged.wavelength,
                    .blocks = std::move(frames.blocks),
                    .left_out = std::move(frames.faulty)};
  const auto has_observations = [](const FrameRange& range) { return range.fault != FrameFault::empty; };
  if (options.keep_all) std::erase_if(data.left_out, has_observations);
  if (std::ranges::any_of(data.left_out, has_observations)) {
    uniques = merged_again(merged, data, symmetry);
    table = table_one(uniques, symmetry, options.limits);
  }
  data.table = std::move(table);

  // Unmeasured reflections of low resolution get flags too, unless the user has cut them off.
  const double d_max = std::max(options.limits.d_max.value_or(INFINITY), data.table.overall.d_max);
  const FreeSet free_set = free_set_for(merged, options, symmetry);
  for (const Miller index : symmetry.unique_reflections(data.table.overall.d_min)) {
    if (!symmetry.is_within(index, d_max, 0)) continue;
    const auto found = std::ranges::lower_bound(uniques, index, {}, &UniqueReflection::index);
    FinalReflection reflection{{.index = index}};
    if (found != uniques.end() && found->index == index) reflection = {*found};
    reflection.free_flag = free_set.flag_of(index);
    data.reflections.push_back(reflection);
  }
  add_amplitudes(data.reflections, symmetry);
  data.table.wilson_b = wilson_b(data.reflections, symmetry);
  return data;
}

}  // namespace braggd
