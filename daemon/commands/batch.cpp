// `braggd batch`: processes a campaign or the shards of one run, here or through Slurm.
#include <fmt/format.h>
#include <spdlog/spdlog.h>
#include <memory>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include "daemon/batch/slurm.hpp"
#include "daemon/batch/work.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/reduction/writable_folder.hpp"
#include "model/experiment/detector_layout.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

std::vector<FoundDataSet> data_sets_to_process(const Options& options) {
  const bool plain_stacks = options.settings.layout && !options.settings.layout->paths.images.empty();
  std::vector<FoundDataSet> found = find_data_sets(options.files, options.output, plain_stacks);
  if (found.empty()) throw InputError("there is no master file or CBF file under these paths");
  if (options.batch.shards == 0) return found;
  if (found.size() > 1 && !plain_stacks)
    throw InputError(fmt::format("--shards divides one serial run, and these paths have {}", found.size()));
  // A run's plain stacks are one series.
  for (const FoundDataSet& later : std::span(found).subspan(1))
    found.front().files.push_back(later.files.front());
  found.resize(1);
  return found;
}

std::vector<int> not_done(std::vector<int> parts, const BatchWork& work) {
  std::erase_if(parts, [&](int part) { return work.is_done(part); });
  return parts;
}

bool do_parts(const std::vector<int>& parts, BatchWork& work) { return parts.empty() || work.work(parts); }

}  // namespace

int run_batch(const Options& options) {
  if (options.settings.group)
    throw InputError("batch keeps its data sets apart; to merge them, give their results to braggd merge");
  const std::string& step = options.batch.step;
  const BatchPlan plan =
      step.empty() ? BatchPlan{data_sets_to_process(options)} : read_plan(options.batch.plan);
  require_writable(options.output);
  const std::unique_ptr<BatchWork> work = options.batch.shards > 0
                                              ? make_shards(plan.data_sets.at(0).files, options)
                                              : make_campaign(plan.data_sets, options);
  if (step == "work") return do_parts(not_done(parts_of_this_task(plan), *work), *work) ? 0 : 1;
  if (step == "finish") return work->finish();

  std::vector<int> all(work->parts());
  std::iota(all.begin(), all.end(), 0);
  if (step.empty() && options.batch.slurm) {
    submit_to_slurm(plan.data_sets, not_done(all, *work), options);
    return 0;
  }
  work->prepare();
  if (step == "prepare") return 0;
  const std::vector<int> left = not_done(all, *work);
  spdlog::info("{} of {} are done already", all.size() - left.size(), all.size());
  const bool written = do_parts(left, *work);
  const int status = work->finish();
  return written ? status : 1;
}

}  // namespace braggd
