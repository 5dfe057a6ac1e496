// Has a rotation's blocks summed, harvests them, and stores the measurements.
#include <spdlog/spdlog.h>

#include "crystal/integration/harvest.hpp"
#include "crystal/integration/neighbours.hpp"
#include "crystal/merging/merge.hpp"
#include "pipeline/reduction/collector.hpp"
#include "pipeline/reduction/ordered_work.hpp"
#include "pipeline/series/setup.hpp"

namespace braggd {
namespace {

/// A block whose worker fails has its frames, but no sums.
SummedBlock summed(PlannedBlock block, const Snapshot& snapshot, Lane& lane) {
  SummedBlock sums{block.end_frame, std::ssize(block.frames)};
  try {
    ShoeboxPlan plan = with_neighbours(std::move(block.passages));
    sums.sums = lane.sum_shoeboxes(block.frames, snapshot, plan);
    sums.ids = std::move(block.ids);
    sums.passages = std::move(plan.passages);
  } catch (const std::exception& error) {
    sums.failed = true;
    spdlog::error("{} frames before frame {} are left out, since the worker failed: {}", sums.frames,
                  block.end_frame, error.what());
  }
  return sums;
}

std::vector<Dataset> datasets_of(std::span<const Collected> group) {
  std::vector<Dataset> datasets(group.size());
  std::ranges::transform(group, datasets.begin(), &Collected::dataset);
  return datasets;
}

class SweepCollector final : public Collector {
 public:
  SweepCollector(std::shared_ptr<const SeriesInfo> info, const SeriesContext& context)
      : info_(std::move(info)), context_(context), options_(merge_options(*info_)) {
    collected_.series = info_->id;
  }

  void take(ModelUpdate& update) override {
    collected_.cell_was_wrong |= update.cell_was_wrong;
    if (!update.sweep_plan) return;
    collected_.dataset.sweeps = std::move(update.sweep_plan->sweeps);
    collected_.mask = update.snapshot.mask;
    reduction_.frames_left_out += update.sweep_plan->frames_left_out;
    const auto snapshot = std::make_shared<const Snapshot>(update.snapshot);
    for (PlannedBlock& block : update.sweep_plan->blocks)
      blocks_.add([block = std::move(block), snapshot](Lane& lane) mutable {
        return summed(std::move(block), *snapshot, lane);
      });
  }

  void take_tasks(Tasks& tasks) override {
    blocks_.take_tasks(
        tasks, [this, stored = collected_.dataset.measurements](const SummedBlock& block, Lane& lane) {
          return harvest(block, stored, lane);
        });
  }

  [[nodiscard]] bool is_idle() const override { return blocks_.is_idle(); }

  MergeOutcome merge_live(std::span<const Collected> group, ScaleFitter& fitter) override {
    MergeOutcome outcome{{.dataset = static_cast<int>(group.size()) - 1}};
    if (!live_ ||
        std::exchange(live_without_cell_, group.back().cell_was_wrong) != group.back().cell_was_wrong)
      live_.emplace(options_for(group.back(), options_));
    outcome.attempt([&] {
      return live_->update(datasets_of(group), group.back().mask ? &group.back().mask->masked : nullptr,
                           fitter);
    });
    return outcome;
  }

  [[nodiscard]] MergeOutcome merge_finally(std::span<const Collected> group,
                                           ScaleFitter& fitter) const override {
    MergeOutcome outcome{
        {.sweeps = group.back().dataset.sweeps, .dataset = static_cast<int>(group.size()) - 1}};
    outcome.attempt([&] {
      if (info_->settings.wedges) throw NotMerged("they are screening shots");
      if (outcome.reduced.sweeps.empty()) throw NotMerged("no lattice was followed through the rotation");
      return merge_datasets(datasets_of(group), options_for(group.back(), options_), fitter,
                            context_.reduction.make_store);
    });
    return outcome;
  }

 private:
  Completion harvest(const SummedBlock& block, Stored<Measurement> stored, Lane& lane) {
    const auto reflections = std::make_shared<std::vector<SweepReflection>>();
    const Completion pass_on = [this, reflections, frames = block.frames, failed = block.failed] {
      blocks_.note_gathered();
      (failed ? reduction_.frames_left_out : reduction_.frames_integrated) += frames;
      if (!reflections->empty()) context_.emit({info_, SweepReflections(reflections)});
    };
    try {
      *reflections = harvest_.take(block, lane);
      if (!stored.store) stored.store = context_.reduction.make_store();
      stored.append(measurements_of(*reflections));
    } catch (const std::exception& error) {
      return note_loss(error, pass_on);
    }
    return [this, stored, pass_on] {
      collected_.dataset.measurements = stored;
      pass_on();
    };
  }

  std::shared_ptr<const SeriesInfo> info_;
  const SeriesContext& context_;
  MergeOptions options_;
  OrderedWork<SummedBlock> blocks_;
  Harvest harvest_;  // one task at a time has it
  std::optional<LiveMerge> live_;
  bool live_without_cell_{};
};

}  // namespace

std::unique_ptr<Collector> make_sweep_collector(const std::shared_ptr<const SeriesInfo>& info,
                                                const SeriesContext& context) {
  return std::make_unique<SweepCollector>(info, context);
}

}  // namespace braggd
