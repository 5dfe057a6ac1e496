#include "pipeline/sweep_integrator.hpp"

#include <spdlog/spdlog.h>

#include "crystal/integration/neighbours.hpp"

namespace braggd {

void SweepIntegrator::add(SweepPlan plan, const std::shared_ptr<const Snapshot>& snapshot) {
  dataset_.sweeps = std::move(plan.sweeps);
  reduction_.frames_left_out += plan.frames_left_out;
  for (PlannedBlock& block : plan.blocks) {
    to_sum_.emplace_back([this, place = planned_++, block = std::move(block), snapshot](Lane& lane) mutable {
      return sum(place, std::move(block), *snapshot, lane);
    });
  }
}

void SweepIntegrator::take_tasks(Tasks& tasks) {
  // The next block leaves `summed_` when its harvest begins, so no second one can begin beside it.
  if (auto next = summed_.extract(harvested_)) {
    tasks.for_lanes.emplace_back([this, block = std::move(next.mapped()), stored = dataset_.measurements](
                                     Lane& lane) { return harvest(block, stored, lane); });
  }
  std::ranges::move(std::exchange(to_sum_, {}), std::back_inserter(tasks.for_lanes));
}

Completion SweepIntegrator::sum(std::int64_t place, PlannedBlock block, const Snapshot& snapshot,
                                Lane& lane) {
  SummedBlock summed{block.end_frame};
  std::int64_t failed = 0;
  try {
    ShoeboxPlan plan = with_neighbours(std::move(block.passages));
    std::vector<ShoeboxSums> sums = lane.sum_shoeboxes(block.frames, snapshot, plan);
    summed = {block.end_frame, std::ssize(block.frames), std::move(block.ids), std::move(plan.passages), std::move(sums)};
  } catch (const std::exception& error) {
    failed = std::ssize(block.frames);
    spdlog::error("{} frames before frame {} are left out, since the worker failed: {}", failed,
                  block.end_frame, error.what());
  }
  return [this, place, failed, summed = std::move(summed)]() mutable {
    reduction_.frames_left_out += failed;
    summed_.emplace(place, std::move(summed));
  };
}

Completion SweepIntegrator::harvest(const SummedBlock& block, StoredMeasurements stored, Lane& lane) try {
  auto reflections = std::make_shared<const std::vector<SweepReflection>>(harvest_.take(block, lane));
  if (!stored.store) stored.store = make_store_();
  stored.append(measurements_of(*reflections));
  return [this, reflections, stored, frames = block.frames] {
 ++harvested_;
 reduction_.frames_integrated += frames;
    dataset_.measurements = stored;
    if (!reflections->empty()) tell_(reflections);
  };
} catch (const std::exception& error) {
  return [this, why = std::string(error.what())] {
    ++harvested_;
    reduction_.why_not_merged = "some reflections were lost (" + why + ")";
  };
}

}  // namespace braggd
