#include "daemon/reduction/merge.hpp"

#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <optional>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "daemon/options/devices.hpp"
#include "daemon/reduction/writable_folder.hpp"
#include "daemon/terminal/terminal.hpp"
#include "output/file_names.hpp"
#include "output/messages.hpp"
#include "output/scratch_store.hpp"
#include "output/series_files.hpp"
#include "pipeline/advice/merge_warnings.hpp"
#include "pipeline/advice/verdict.hpp"
#include "pipeline/merging/finisher.hpp"
#include "pipeline/merging/member_reports.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

BatchRange batch_range(const std::string& text) {
  BatchRange range;
  char dash = '-';
  std::istringstream stream(text);
  const bool has_first = static_cast<bool>(stream >> range.first);
  range.last = range.first;
  if (!has_first || (stream >> dash && !(stream >> range.last)) || dash != '-' || !stream.eof() ||
      range.last < range.first)
    throw InputError("--exclude-batches takes batches and ranges such as 7,90-120, not '" + text + "'");
  return range;
}

MergeOptions merge_options_from(const Options& options) {
  const Settings& settings = options.settings;
  MergeOptions merging{.space_group = settings.space_group,
                       .cell = settings.cell,
                       .keep_all = settings.keep_all.value_or(false),
                       .cluster = settings.cluster,
                       .split = settings.split};
  std::ranges::transform(options.excluded_batches, std::back_inserter(merging.excluded_batches), batch_range);
  merging.targets = {.resolution = settings.threshold(Threshold::target_resolution),
                     .completeness = settings.threshold(Threshold::target_completeness)};
  return merging;
}

Provenance merge_provenance(const Options& options) {
  Provenance provenance{.settings = chosen_settings(options.settings)};
  for (const std::filesystem::path& path : options.files)
    provenance.files.push_back(std::filesystem::absolute(path));
  if (!options.excluded_batches.empty()) provenance.settings["exclude_batches"] = options.excluded_batches;
  return provenance;
}

Json merge_summary(const Options& options, const Reduction& reduction, const Verdict& verdict,
                   std::span<const Advice> warnings) {
  Json summary{{"format_version", format_version},
               {"files", options.files},
               {"settings", merge_provenance(options).settings},
               {"bravais", nullptr},
               {"cell", nullptr},
               {"resolution", nullptr}};
  if (options.settings.metadata) summary["metadata"] = Json::parse(*options.settings.metadata);
  summary.update(verdict_fields(verdict));
  summary.update(merge_fields(reduction));
  summary["warnings"] = Json::array();
  for (const Advice& warning : warnings) summary["warnings"].push_back(advice_fields(warning));
  return summary;
}

/// Throws InputError if some members are rotations and others are stills.
bool are_stills(std::span<const Intensities> members) {
  const auto first_of_kind = [&](bool stills) {
    return std::ranges::find_if(members, [&](const Intensities& each) {
      return each.count() > 0 && std::holds_alternative<StillsRun>(each.data) == stills;
    });
  };
  const auto run = first_of_kind(/*stills=*/true), rotation = first_of_kind(/*stills=*/false);
  if (run != members.end() && rotation != members.end())
    throw InputError(fmt::format("{} has stills and {} has a rotation; merge each kind by itself", run->name,
                                 rotation->name));
  return rotation == members.end() && std::ranges::any_of(members, [](const Intensities& each) {
           return std::holds_alternative<StillsRun>(each.data);
         });
}

/// Logs which batch numbers each member has, and warns of settings that had nothing to act on.
std::vector<Advice> idle_settings(const MergedData& data, std::span<const Intensities> members,
                                  const MergeOptions& merging) {
  std::vector<BatchRange> unused = merging.excluded_batches;
  for (const ScaledSweep& each : data.sweeps) {
    const std::int64_t first = each.sweep.first_frame + each.batch_offset;
    const std::int64_t last = first + each.sweep.frames - 1;
    spdlog::info("batches {}-{} are from {}", first, last, members[each.dataset].name);
    std::erase_if(unused, [&](BatchRange range) { return range.first <= last && range.last >= first; });
  }
  std::vector<Advice> warnings;
  for (const auto [first, last] : unused)
    warnings.push_back(
        {"bad_settings",
         fmt::format("A setting was left out. exclude_batches: the merge has no batch from {} to {}.", first,
                     last)});
  if (merging.split && !data.report.serial)
    warnings.push_back(
        {"bad_settings", "A setting was left out. split: only stills can be split into states"});
  return warnings;
}

/// Merges and finishes the members, or else says why they cannot be merged. Adds the warnings of both.
MergeOutcome merge_and_finish(std::span<const Intensities> members, const MergeOptions& merging,
                              const Options& options, std::vector<Advice>& warnings) {
  const auto fitter = make_scale_fitter(options.compute);
  const auto merge_with = [&, stills = are_stills(members)](const MergeOptions& choices) {
    const FinalMerge job{members, choices, *fitter, make_scratch_store};
    MergeOutcome outcome = stills ? merge_stills(job) : merge_rotations(job);
    if (outcome.failed) throw std::runtime_error(outcome.why_not_merged);
    outcome.reduced.stills.reset();  // the crystals stay in their own files
    return outcome;
  };
  const auto merge_like = [&](const Reference& reference) {
    MergeOptions choices = merging;
    choices.cell = reference.cell;
    choices.space_group = reference.space_group;
    return merge_with(choices);
  };
  MergeOutcome outcome = merge_with(merging);
  if (!outcome.reduced.merged) return outcome;
  std::ranges::move(finish_outcome(outcome, {.settings = options.settings,
                                             .make_store = make_scratch_store,
                                             .merge_like = merge_like}),
                    std::back_inserter(warnings));
  std::ranges::move(idle_settings(*outcome.reduced.merged, members, merging), std::back_inserter(warnings));
  std::ranges::move(member_warnings(*outcome.reduced.merged, members, /*of_empty_members=*/true),
                    std::back_inserter(warnings));
  return outcome;
}

void refuse_to_overwrite(std::span<const MergeInput> inputs, const std::filesystem::path& output) {
  if (!std::filesystem::is_directory(output)) return;
  const std::filesystem::path folder = std::filesystem::canonical(output);
  for (const auto& [path, name] : inputs) {
    const std::filesystem::path real = std::filesystem::canonical(path);
    if (real == folder || (real.parent_path() == folder &&
                           std::ranges::count(result_files(folder), real.filename().string()) > 0))
      throw InputError(path.string() + " would be overwritten; choose another --output");
  }
}

}  // namespace

int merge_inputs(std::span<const MergeInput> inputs, const Options& options) {
  const bool writes = !options.output.empty();
  const MergeOptions merging = merge_options_from(options);
  std::vector<Advice> warnings;
  const std::vector<Intensities> members = read_merge_inputs(inputs, warnings);
  are_stills(members);
  if (writes) {
    refuse_to_overwrite(inputs, options.output);
    require_writable(options.output);
    clear_results(options.output);
  }

  const MergeOutcome outcome = merge_and_finish(members, merging, options, warnings);
  const SeriesReduced& reduced = outcome.reduced;
  const Reduction reduction{.forms = outcome.forms,
                            .merge = reduced.merged
                                         ? std::optional(with_named_members(reduced.merged->report, members))
                                         : std::nullopt,
                            .why_not_merged = outcome.why_not_merged,
                            .only_noise = outcome.only_noise,
                            .finished = reduced.finished};
  std::ranges::move(merge_warnings(reduction, /*is_final=*/true), std::back_inserter(warnings));
  std::set<std::string> codes;
  for (const Advice& warning : warnings) {
    spdlog::warn("{}: {}", warning.code, warning.text);
    codes.insert(warning.code);
  }
  const Verdict verdict = verdict_on_merge(reduction, codes);
  if (writes) {
    const Provenance provenance = merge_provenance(options);
    const Json summary = merge_summary(options, reduction, verdict, warnings);
    run_together(data_file_jobs(reduced, provenance, options.output));
    write_reports(summary, reduced, FrameTrace(), provenance, options.output);
    write_summary(summary, options.output);
  }

  if (reduction.merge)
    print_lattice(reduction.merge->bravais, reduction.merge->cell, reduction.merge->resolution);
  if (writes) print_row("Results", options.output.string());
  print_merge(reduction);
  print_verdict(verdict);
  return codes.contains("files_failed") ? 1 : exit_status(verdict, options);
}

}  // namespace braggd
