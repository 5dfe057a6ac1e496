// Has a rotation's blocks summed on any lanes, harvests them in order, and stores the measurements.
#pragma once

#include "crystal/integration/harvest.hpp"
#include "model/series.hpp"
#include "pipeline/sweep_planner.hpp"
#include "pipeline/task.hpp"

namespace braggd {

class SweepIntegrator {
 public:
  using Tell = std::function<void(SweepReflections)>;

  SweepIntegrator(MakeStore make_store, Tell tell)
      : make_store_(std::move(make_store)), tell_(std::move(tell)) {}

  void add(SweepPlan plan, const std::shared_ptr<const Snapshot>& snapshot);
  void take_tasks(Tasks& tasks);

  [[nodiscard]] bool is_idle() const { return harvested_ == planned_; }
  /// What has been harvested so far.
  [[nodiscard]] const Dataset& dataset() const { return dataset_; }
  /// Without a merge. It says why there can be none, if the measurements cannot be stored.
  [[nodiscard]] const Reduction& reduction() const { return reduction_; }

 private:
  Completion sum(std::int64_t place, PlannedBlock block, const Snapshot& snapshot, Lane& lane);
  Completion harvest(const SummedBlock& block, StoredMeasurements stored, Lane& lane);

  MakeStore make_store_;
  Tell tell_;
  std::vector<Task<Lane>> to_sum_;
  std::map<std::int64_t, SummedBlock> summed_;  // by place in the series of blocks
  std::int64_t planned_{}, harvested_{};        // blocks
  Harvest harvest_;                             // one task at a time has it
  Dataset dataset_;
  Reduction reduction_;
};

}  // namespace braggd
