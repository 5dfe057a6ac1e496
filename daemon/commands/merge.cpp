// `braggd merge`: scales and merges unmerged MTZ files.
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
  UnmergedFile file = read_unmerged_mtz(path, make_scratch_store);
  recover_orientations(file.dataset);
  spdlog::info("{}: {} observations, and {} rows that cannot be used", path.string(),
               file.dataset.observations.count, file.unusable_rows);
  if (!std::ranges::all_of(file.dataset.sweeps, &Sweep::oriented))
    spdlog::warn("{}: batches whose headers give no angles that fit are scaled without an absorption surface",
                 path.string());
  return std::move(file.dataset);
}

Json merge_summary(const Options& options, const Reduction& reduction, const Verdict& verdict,
                   std::span<const Advice> warnings) {
  Json summary{{"format_version", format_version},
               {"files", options.files},
               {"bravais", nullptr},
               {"cell", nullptr},
               {"resolution", nullptr}};
  summary.update(verdict_fields(verdict));
  summary.update(merge_fields(reduction));
  summary["warnings"] = Json::array();
  for (const Advice& warning : warnings) summary["warnings"].push_back(advice_fields(warning));
  return summary;
}

/// Merges the data sets and writes the merged files, or else returns why they cannot be merged. Adds a
/// warning for each sweep that is left out.
Reduction merge_into_files(std::span<const Dataset> datasets, const MergeOptions& merging,
                           const Options& options, std::vector<Advice>& warnings) try {
  const MergedData data =
      merge_datasets(datasets, merging, *make_scale_fitter(options.compute), make_scratch_store);
  write_merged_files(data, options.output);
  for (const ScaledSweep& each : data.sweeps) {
    const std::int64_t first = each.sweep.first_frame + each.batch_offset;
    spdlog::info("batches {}-{} are from {}", first, first + each.sweep.frames - 1,
                 options.files.at(each.dataset).string());
  }
  for (int file = 0; file < std::ssize(datasets); ++file)
    std::ranges::move(sweeps_left_out(data, file, datasets[file], options.files.at(file)),
                      std::back_inserter(warnings));
  return {.merge = data.report};
} catch (const NotMerged& error) {
  return {.why_not_merged = error.what(), .only_noise = dynamic_cast<const NoSignal*>(&error) != nullptr};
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
  const Reduction reduction = merge_into_files(datasets, merging, options, warnings);
  std::ranges::move(merge_warnings(reduction, /*is_final=*/true), std::back_inserter(warnings));
  std::set<std::string> codes;
  for (const Advice& warning : warnings) {
    spdlog::warn("{}: {}", warning.code, warning.text);
    codes.insert(warning.code);
  }
  const Verdict verdict = verdict_on_merge(reduction, codes);
  write_summary(to_text(merge_summary(options, reduction, verdict, warnings), 2), options.output);
  if (reduction.merge)
    print_lattice(reduction.merge->bravais, reduction.merge->cell, reduction.merge->resolution);
  print_row("Results", options.output.string());
  print_merge(reduction);
  print_verdict(verdict);
  return exit_status(verdict, options);
}

}  // namespace braggd
