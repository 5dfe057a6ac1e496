// `braggd merge`: scales, merges and finishes unmerged intensities.
#include "crystal/merging/merge.hpp"

#include <spdlog/spdlog.h>

#include <sstream>
#include "crystal/merging/recover_orientations.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/commands/writable_folder.hpp"
#include "daemon/options/devices.hpp"
#include "daemon/terminal/terminal.hpp"
#include "ingest/files/unmerged_mtz.hpp"
#include "output/messages.hpp"
#include "output/scratch_store.hpp"
#include "output/series_files.hpp"
#include "pipeline/advice/merge_warnings.hpp"
#include "pipeline/advice/verdict.hpp"
#include "pipeline/advice/warnings.hpp"
#include "pipeline/merging/finisher.hpp"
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

Dataset read_dataset(const std::filesystem::path& path) {
  UnmergedFile file = read_unmerged_file(path, make_scratch_store);
  recover_orientations(file.dataset);
  spdlog::info("{}: {} observations, and {} rows that cannot be used", path.string(),
               file.dataset.observations.count, file.unusable_rows);
  if (!std::ranges::all_of(file.dataset.sweeps, &Sweep::oriented))
    spdlog::warn("{}: batches whose headers give no angles that fit are scaled without an absorption surface",
                 path.string());
  return std::move(file.dataset);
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
  summary.update(verdict_fields(verdict));
  summary.update(merge_fields(reduction));
  summary["warnings"] = Json::array();
  for (const Advice& warning : warnings) summary["warnings"].push_back(advice_fields(warning));
  return summary;
}

/// Merges and finishes the data sets, or else says why they cannot be merged. Adds the warnings of finishing,
/// and one for each sweep that is left out.
MergeOutcome merge_and_finish(std::span<const Dataset> datasets, const MergeOptions& merging,
                              const Options& options, std::vector<Advice>& warnings) {
  const auto fitter = make_scale_fitter(options.compute);
  const auto merge_with = [&](const MergeOptions& choices) {
    MergeOutcome outcome;
    outcome.attempt([&] { return merge_datasets(datasets, choices, *fitter, make_scratch_store); });
    if (outcome.failed) throw std::runtime_error(outcome.why_not_merged);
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
  warnings = finish_outcome(
      outcome, {.settings = options.settings, .make_store = make_scratch_store, .merge_like = merge_like});
  const MergedData& data = *outcome.reduced.merged;
  for (const ScaledSweep& each : data.sweeps) {
    const std::int64_t first = each.sweep.first_frame + each.batch_offset;
    spdlog::info("batches {}-{} are from {}", first, first + each.sweep.frames - 1,
                 options.files.at(each.dataset).string());
  }
  for (int file = 0; file < std::ssize(datasets); ++file)
    std::ranges::move(sweeps_left_out(data, file, datasets[file], options.files.at(file)),
                      std::back_inserter(warnings));
  return outcome;
}

}  // namespace

int run_merge(const Options& options) {
  MergeOptions merging{options.settings.space_group, options.settings.cell};
  std::ranges::transform(options.excluded_batches, std::back_inserter(merging.excluded_batches), batch_range);
  std::vector<Dataset> datasets;
  for (const std::filesystem::path& path : options.files) {
    if (std::filesystem::weakly_canonical(path) ==
        std::filesystem::weakly_canonical(options.output / "unmerged.mtz"))
      throw InputError(path.string() + " would be overwritten; choose another --output");
    datasets.push_back(read_dataset(path));
  }
  require_writable(options.output);
  clear_results(options.output);
  std::vector<Advice> warnings;
  const MergeOutcome outcome = merge_and_finish(datasets, merging, options, warnings);
  const SeriesReduced& reduced = outcome.reduced;
  const Provenance provenance = merge_provenance(options);
  run_together(data_file_jobs(reduced, provenance, options.output));
  const Reduction reduction{.merge = reduced.merged ? std::optional(reduced.merged->report) : std::nullopt,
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
  const Json summary = merge_summary(options, reduction, verdict, warnings);
  write_reports(summary, reduced, FrameTrace(), provenance, options.output);
  write_summary(summary, options.output);
  if (reduction.merge)
    print_lattice(reduction.merge->bravais, reduction.merge->cell, reduction.merge->resolution);
  print_row("Results", options.output.string());
  print_merge(reduction);
  print_verdict(verdict);
  return codes.contains("files_failed") ? 1 : exit_status(verdict, options);
}

}  // namespace braggd
