#include "pipeline/modes/final_merge.hpp"

#include <algorithm>

#include "crystal/merging/merge.hpp"
#include "crystal/serial/stills_merge.hpp"

namespace braggd {
namespace {

/// Adds every run to the merge, and keeps the last run's placements in the outcome.
void add_runs(StillsMerge& merge, std::span<const StillsRun> runs, const FinalMerge& job,
              MergeOutcome& outcome) {
  Stored<Placement> placements{job.make_store()};
  for (int number = 0; number < std::ssize(runs); ++number)
    merge.add(runs[number], number, 0, job.fitter, number + 1 == std::ssize(runs) ? &placements : nullptr);
  outcome.forms = merge.forms();
  if (runs.back().stills.count > 0) outcome.reduced.stills = {runs.back(), placements, outcome.forms};
}

/// Gives the last run's crystals the indices for their own files, without merging them.
void sort_last_run(const StillsRun& run, const FinalMerge& job, MergeOutcome& outcome) {
  StillsMerge sorted({&run, 1}, job.options, StillsMerge::Effort::sort_only, job.fitter);
  add_runs(sorted, {&run, 1}, job, outcome);
}

}  // namespace

MergeOutcome merge_rotations(const FinalMerge& job) {
  const std::vector<Dataset> datasets = all_as<Dataset>(job.group);
  MergeOutcome outcome{{.sweeps = datasets.back().sweeps, .dataset = static_cast<int>(datasets.size()) - 1}};
  outcome.attempt([&] { return merge_datasets(datasets, job.options, job.fitter, job.make_store); });
  return outcome;
}

MergeOutcome merge_stills(const FinalMerge& job, const std::string& why_only_sorted) {
  MergeOutcome outcome;
  outcome.attempt([&] {
    std::vector<StillsRun> runs = all_as<StillsRun>(job.group);
    if (std::ranges::all_of(runs, [](const StillsRun& each) { return each.stills.count == 0; }))
      throw NotMerged("no crystal was indexed");
    if (!why_only_sorted.empty()) {
      sort_last_run(runs.back(), job, outcome);
      throw NotMerged(why_only_sorted);
    }
    const std::vector<MemberReport> members = choose_runs(runs, job.options, job.fitter);
    if (members.back().is_left_out()) sort_last_run(runs.back(), job, outcome);
    for (std::size_t i = 0; i < runs.size(); ++i) {
      if (members[i].is_left_out()) runs[i] = {};
    }
    StillsMerge merge(runs, job.options, StillsMerge::Effort::final, job.fitter);
    add_runs(merge, runs, job, outcome);
    MergedData data = merge.merged();
    data.report.members = members;
    return data;
  });
  return outcome;
}

}  // namespace braggd
