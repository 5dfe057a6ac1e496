#include "pipeline/merging/finisher.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "crystal/finishing/finish.hpp"
#include "crystal/finishing/free_set.hpp"
#include "crystal/finishing/reference_match.hpp"
#include "crystal/finishing/reindex.hpp"
#include "crystal/maps/difference_map.hpp"
#include "crystal/maps/first_map.hpp"
#include "crystal/numerics/rounding.hpp"
#include "pipeline/advice/finish_warnings.hpp"

namespace braggd {
namespace {

/// A reference, and how it compares with the merge as that now stands.
struct CandidateReference {
  const Reference* reference{};
  std::vector<ReferenceReflection> reflections;
  std::optional<ReferenceMatch> match;
  ReferenceUse use;

  /// Returns whether the reference fits, and otherwise notes why not.
  bool compare(const MergedData& data) {
    match = match_reference(data, *reference, reflections);
    use.cc = match ? match->cc : std::nullopt;
    if (!match) {
      use.why_not_used = fmt::format("its cell, {:.1f} in {}, is not that of the data",
                                     fmt::join(reference->cell, " "), reference->space_group);
    } else if (match->is_unrelated()) {
      use.why_not_used = fmt::format("its amplitudes correlate with the data's by only {:.2f}", *match->cc);
    }
    return use.why_not_used.empty();
  }
};

/// Those that say most about the indexing come first: models, then data, then flags; and then the best fits.
std::vector<CandidateReference> ranked_references(const MergedData& data, const Settings& settings) {
  std::vector<CandidateReference> candidates;
  for (const ReferenceFile& file : settings.references.value_or(std::vector<ReferenceFile>{})) {
    CandidateReference& candidate =
        candidates.emplace_back(CandidateReference{.reference = file.content.get(), .use = {file.path}});
    // The cell is compared first, since a far larger one would make the model's structure factors costly.
    if (!candidate.compare(data)) continue;
    candidate.reflections = reflections_to_match(*file.content);
    candidate.compare(data);
  }
  std::ranges::stable_sort(candidates, std::greater{}, [](const CandidateReference& each) {
    return std::pair(!each.reference->atoms.empty(), each.use.cc);
  });
  return candidates;
}

/// Whether a merge in a reference's higher symmetry is worse than the data's own choice. Stills cannot show
/// that, since their crystals would simply be indexed at random, so their own choice stands if it is settled.
bool refutes_symmetry(const MergeReport& own, const MergeReport& imposed) {
  constexpr double most_r_meas_rise = 1.5;  // empirical: true symmetry raises Rmeas only through absorption
  const auto order = [](const MergeReport& report) {
    return CrystalSymmetry(report.cell, report.space_group).rotations().size();
  };
  if (!own.laue_group_settled || order(imposed) < order(own)) return false;
  if (own.serial) return order(imposed) > order(own);
  const std::optional<double>& before = own.statistics.shells.front().r_meas;
  return before && imposed.statistics.shells.front().r_meas > most_r_meas_rise * *before;
}

/// Merges again if the reference has other symmetry. Returns why that cannot be done, or nothing.
std::string take_symmetry(MergeOutcome& outcome, CandidateReference& leader, const FinishRequest& request) {
  const Reference& reference = *leader.reference;
  const MergeReport& own = outcome.reduced.merged->report;
  const auto number_of = [](const std::string& name) { return gemmi::find_spacegroup_by_name(name)->number; };
  if (request.settings.space_group && number_of(own.space_group) != number_of(reference.space_group))
    return fmt::format("it is in {}, and the space group was given as {}", reference.space_group,
                       own.space_group);
  if (leader.match->has_same_symmetry) return "";
  MergeOutcome again = request.merge_like(reference);
  if (!again.reduced.merged) return again.why_not_merged;
  if (!leader.compare(*again.reduced.merged)) return leader.use.why_not_used;
  if (!leader.match->has_same_rotations || refutes_symmetry(own, again.reduced.merged->report))
    return fmt::format("the data are in {}, and do not have the symmetry of its {}", own.space_group,
                       reference.space_group);
  outcome = std::move(again);
  return "";
}

/// Puts the merge on the reference's axes, and in its space group.
MergedData take_setting(MergeOutcome& outcome, CandidateReference& leader, const MakeStore& make_store) {
  SeriesReduced& reduced = outcome.reduced;
  MergedData data =
      reindexed_merge(*reduced.merged, leader.match->cb_op, leader.reference->space_group, make_store);
  data.report.alternatives.clear();
  if (leader.match->cc) data.report.laue_group_settled = true;
  if (reduced.stills && !data.report.members.back().is_left_out()) {
    reduced.stills = reindexed_stills(*reduced.stills, leader.match->cb_op, data.report, make_store);
    outcome.forms = reduced.stills->forms;
  }
  leader.use.gave_symmetry = true;
  leader.use.gave_indexing = leader.match->cc.has_value();
  return data;
}

/// A reference's flags on the data's axes. A reflection that the data's centring forbids is dropped.
std::vector<ReferenceReflection> flags_on_data_axes(const CandidateReference& giver) {
  constexpr float rounding = 0.01F;
  const Mat3 back = rounded_cb_op(transposed(dual(giver.match->cb_op)));
  std::vector<ReferenceReflection> flags;
  for (const ReferenceReflection& each : giver.reference->reflections) {
    if (each.free_flag && is_whole(project(back, to_vector(each.index)), rounding))
      flags.push_back({.index = reindexed(each.index, back), .free_flag = each.free_flag});
  }
  return flags;
}

/// The first reference that fits gives the symmetry, and the first with flags gives those, which are
/// returned.
std::vector<ReferenceReflection> follow_references(MergeOutcome& outcome,
                                                   std::span<CandidateReference> candidates,
                                                   const FinishRequest& request) {
  std::optional<MergedData> data;
  std::vector<ReferenceReflection> flags;
  for (CandidateReference& each : candidates) {
    if (!each.use.why_not_used.empty()) continue;
    if (!data) {
      each.use.why_not_used = take_symmetry(outcome, each, request);
      if (!each.use.why_not_used.empty()) continue;
      data = take_setting(outcome, each, request.make_store);
      each.match->cb_op = identity();
    } else if (!each.compare(*data)) {
      continue;
    }
    each.use.gave_flags = flags.empty() && each.reference->has_flags();
    if (each.use.gave_flags) flags = flags_on_data_axes(each);
  }
  if (!data) return {};
  if (!flags.empty()) {
    const CrystalSymmetry symmetry(data->report.cell, data->report.space_group);
    const FreeSet free_set(flags, FreeSet::Source::reference, symmetry);
    for (MergedReflection& each : data->reflections) each.free_flag = free_set.flag_of(each.index);
  }
  outcome.reduced.merged = std::make_shared<const MergedData>(std::move(*data));
  return flags;
}

void add_first_map(FinishedData& finished, CandidateReference& model) try {
  finished.map = first_map(finished, *model.reference);
  model.use.gave_model = true;
} catch (const std::exception& error) {
  model.use.why_not_used = std::string("no map could be made (") + error.what() + ")";
}

/// The parts take the whole's resolution and free flags, so that they can be compared with each other.
void finish_parts(FinishedData& whole, const MergeReport& report, FinishOptions options) {
  std::vector<ReferenceReflection> flags;
  for (const FinalReflection& each : whole.reflections)
    flags.push_back({.index = each.index, .free_flag = each.free_flag});
  options.free_flags = flags;
  options.limits.d_min = whole.table.overall.d_min;
  for (const MergedPart& part : report.parts) {
    FinishedPart& finished = whole.parts.emplace_back();
    if (!part.data) continue;
    finished.data = std::make_shared<const FinishedData>(finish_data(*part.data, options));
    if (part.is_state && whole.map && whole.parts.size() > 1 && whole.parts.front().data)
      finished.difference = difference_map(*finished.data, *whole.parts.front().data, whole);
  }
}

}  // namespace

std::vector<Advice> finish_outcome(MergeOutcome& outcome, const FinishRequest& request) try {
  if (!outcome.reduced.merged) return {};
  const Settings& settings = request.settings;
  std::vector<CandidateReference> candidates = ranked_references(*outcome.reduced.merged, settings);
  const std::vector<ReferenceReflection> flags = follow_references(outcome, candidates, request);
  const MergedData& merged = *outcome.reduced.merged;
  const FinishOptions options{.limits = {settings.d_min, settings.d_max, request.detector_edge},
                              .keep_all = settings.keep_all.value_or(false),
                              .free_flags = flags};
  FinishedData finished = finish_data(merged, options);
  for (CandidateReference& each : candidates) {
    if (each.use.gave_symmetry && !each.reference->atoms.empty()) add_first_map(finished, each);
    finished.references.push_back(each.use);
  }
  finish_parts(finished, merged.report, options);
  outcome.reduced.finished = std::make_shared<const FinishedData>(std::move(finished));
  return finish_warnings(*outcome.reduced.finished, merged.report, settings);
} catch (const std::exception& error) {
  return {{"files_failed",
           std::string("The data are merged, but could not be finished (") + error.what() + ")."}};
}

}  // namespace braggd
