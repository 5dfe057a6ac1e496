// Processes a rotation: tracks its lattice, predicts its reflections, has the lanes sum their shoeboxes in
// blocks of frames, and stores the observations. The four stages work at once, each on later frames than the
// next.
#include <spdlog/spdlog.h>

#include "crystal/integration/neighbours.hpp"
#include "crystal/integration/shoebox_accumulator.hpp"
#include "crystal/integration/spot_ellipse.hpp"
#include "crystal/merging/merge.hpp"
#include "crystal/rotation/spindle_gauge.hpp"
#include "crystal/rotation/sweep_tracker.hpp"
#include "crystal/serial/stills_surveyor.hpp"
#include "pipeline/advice/warnings.hpp"
#include "pipeline/modes/ordered_work.hpp"
#include "pipeline/modes/processor.hpp"
#include "pipeline/modes/sweep_planner.hpp"

namespace braggd {
namespace {

/// If the worker fails, the result has the block's frame count but no sums.
SummedBlock sum_planned_block(PlannedBlock block, const Snapshot& snapshot, Lane& lane) {
  SummedBlock sums{block.end_frame, std::ssize(block.frames)};
  try {
    sums.plan = with_neighbours(std::move(block.predictions), rotation_radii);
    sums.sums = lane.sum_shoeboxes(block.frames, snapshot, sums.plan);
    sums.ids = std::move(block.ids);
  } catch (const std::exception& error) {
    sums.failed = true;
    spdlog::error("{} frames before frame {} are left out, since the worker failed: {}", sums.frames,
                  block.end_frame, error.what());
  }
  return sums;
}

class RotationProcessor final : public Processor {
 public:
  using Processor::Processor;

  void start(const Snapshot& initial, std::optional<std::int64_t> cache_bytes) override {
    if (!initial.geometry) return;
    const Experiment header{*initial.geometry, initial.goniometer};
    // A series may be declared a rotation but have no oscillation. Its frames are then indexed as stills,
    // only to check the header.
    const bool turns = header.goniometer.step_rad != 0 || header.goniometer.wedges;
    learning_ = {header, turns ? make_sweep_tracker(header) : make_stills_surveyor(header)};
    learning_.integrates = initial.keep == Keep::rotation_frames && cache_bytes;
    if (learning_.integrates)
      planner_.emplace(header.goniometer.step_rad,
                       setup_.series->settings.polarisation.value_or(synchrotron_polarisation), *cache_bytes);
  }

  [[nodiscard]] bool integrates() const override { return learning_.integrates; }
  void abandon() override { learning_.integrates = false; }

  void learn(ModelJob& job, LatticeSearch& search, ModelUpdate& update) override {
    if (!learning_.indexer) return;
    index_together(*learning_.indexer, learning_.header, job, search, update);
    if (update.snapshot.keep != Keep::rotation_frames) return;
    check_rotation_rate(job, update);
    if (!learning_.integrates) return;
    update.release_frames = [this, is_wrong = learning_.has_wrong_rotation,
                             planning = Planning{step_of(job, update), std::make_shared<const Snapshot>(
                                                                           update.snapshot)}]() mutable {
      dataset().has_wrong_rotation = is_wrong;
      to_plan_.push_back(std::move(planning));
    };
  }

  void take_tasks(Tasks& tasks) override {
    if (!is_planning_ && !to_plan_.empty()) {
      is_planning_ = true;
      tasks.for_lanes.emplace_back([this, planning = std::move(to_plan_.front())](Lane& /*lane*/) mutable {
        return plan(std::move(planning));
      });
      to_plan_.pop_front();
    }
    blocks_.take_tasks(tasks,
                       [this, stored = dataset().observations](const SummedBlock& block, Lane& /*lane*/) {
                         return accumulate(block, stored);
                       });
  }

  [[nodiscard]] bool is_idle() const override {
    return !is_planning_ && to_plan_.empty() && blocks_.is_idle();
  }

  [[nodiscard]] bool is_behind() const override {
    constexpr std::size_t most_steps_waiting = 3;  // enough to ride out a search for a split
    return to_plan_.size() >= most_steps_waiting;
  }

  MergeOutcome merge_live(std::span<const Intensities> group, ScaleFitter& fitter) override {
    const Intensities& own = group.back();
    if (!live_.merge || live_.cell_was_wrong != own.cell_was_wrong) live_.merge.emplace(merge_options(own));
    live_.cell_was_wrong = own.cell_was_wrong;
    MergeOutcome outcome{{.dataset = static_cast<int>(group.size()) - 1}};
    using enum LiveMerge::Judging;
    const auto judging = Clock::now() >= live_.judgement_due ? always : if_in_doubt;
    outcome.attempt([&] {
      return live_.merge->update(all_as<Dataset>(group), own.mask ? &own.mask->masked : nullptr, fitter,
                                 judging);
    });
    // A crystal that turns at less than about 15 degrees a second is still judged after every sector.
    constexpr std::chrono::milliseconds between_judgements{250};
    if (judging == always) live_.judgement_due = Clock::now() + between_judgements;
    return outcome;
  }

  [[nodiscard]] MergeOutcome merge_finally(std::span<const Intensities> group,
                                           ScaleFitter& fitter) const override {
    if (setup_.series->settings.wedges) return {.why_not_merged = "they are screening shots"};
    return merge_rotations({group, merge_options(group.back()), fitter, setup_.make_store});
  }

 private:
  /// Only the model's task touches this.
  struct Learning {
    Experiment header;
    std::unique_ptr<SeriesIndexer> indexer;  // null with no geometry
    SpindleGauge gauge;
    bool integrates{}, has_wrong_rotation{};
  };

  struct Planning {
    SweepStep step;
    std::shared_ptr<const Snapshot> snapshot;  // after the model's step
  };

  /// Only the live merge touches this.
  struct Live {
    std::optional<LiveMerge> merge;
    bool cell_was_wrong{};
    Clock::time_point judgement_due;  // of the symmetry
  };

  Dataset& dataset() { return std::get<Dataset>(intensities_.data); }

  /// Warns if the crystal's measured rotation contradicts the goniometer in use, whose axis may already have
  /// been corrected from the data.
  void check_rotation_rate(const ModelJob& job, ModelUpdate& update) {
    const Vec3 stated = update.snapshot.goniometer.rotation_per_frame();
    for (const FrameUpdate& each : job.frame_updates) {
      if (const auto& own = std::get<RotationUpdate>(each.kept); own.lab_a_matrix)
        learning_.gauge.add(own.frame.number, *own.lab_a_matrix, norm(stated));
    }
    const std::optional<Vec3> measured = learning_.gauge.contradiction_of(stated);
    if (!measured) return;
    update.advice.push_back(spindle_warning(stated, *measured));
    learning_.has_wrong_rotation = true;
  }

  SweepStep step_of(ModelJob& job, const ModelUpdate& update) const {
    SweepStep step{.sectors = learning_.indexer->take_sectors(),
                   .ice = update.snapshot.ice_background,
                   .mask_is_rough = update.mask_is_rough,
                   .last = job.last};
    for (FrameUpdate& each : job.frame_updates)
      step.frames.push_back(std::get<RotationUpdate>(std::move(each.kept)));
    if (const SeriesFindings& findings = learning_.indexer->findings();
        findings.best_a_matrix && findings.refined)
      step.best = {*findings.best_a_matrix, findings.refined->experiment()};
    return step;
  }

  /// A planner that has thrown may be half updated, so it is given up, with the frames that it holds.
  Completion plan(Planning planning) try {
    if (!planner_) return [this] { is_planning_ = false; };
    return [this, plan = planner_->plan(std::move(planning.step)), snapshot = planning.snapshot]() mutable {
      is_planning_ = false;
      if (plan.split) setup_.say_once(split_warning(plan.split->angle_rad, plan.split->smaller_share));
      queue_blocks(std::move(plan), snapshot);
    };
  } catch (const std::exception& error) {
    planner_.reset();
    return [this, why = std::string(error.what())] {
      is_planning_ = false;
      setup_.say_once(analysis_failed_warning(why));
    };
  }

  void queue_blocks(SweepPlan plan, const std::shared_ptr<const Snapshot>& snapshot) {
    dataset().sweeps = std::move(plan.sweeps);
    intensities_.mask = snapshot->mask;
    reduction_.frames_left_out += plan.frames_left_out;
    for (PlannedBlock& block : plan.blocks)
      blocks_.add([block = std::move(block), snapshot](Lane& lane) mutable {
        return sum_planned_block(std::move(block), *snapshot, lane);
      });
  }

  void warn_of_shadow(float shadowed_share) const {
    constexpr float least_share = 0.04F;  // more than a beam stop's holder can hide
    if (shadowed_share > least_share) setup_.say_once(shadow_warning(shadowed_share));
  }

  Completion accumulate(const SummedBlock& block, Stored<Observation> stored) {
    const auto reflections = std::make_shared<std::vector<SweepReflection>>();
    const Completion pass_on = [this, reflections, frames = block.frames, failed = block.failed] {
      blocks_.note_gathered();
      (failed ? reduction_.frames_left_out : reduction_.frames_integrated) += frames;
      if (!reflections->empty()) setup_.emit({setup_.series, SweepReflections(reflections)});
    };
    try {
      *reflections = accumulator_.take(block);
      if (!stored.store) stored.store = setup_.make_store();
      stored.append(observations_of(*reflections));
    } catch (const std::exception& error) {
      return note_loss(error, pass_on);
    }
    return [this, stored, pass_on, shadowed = accumulator_.shadowed_share()] {
      dataset().observations = stored;
      warn_of_shadow(shadowed);
      pass_on();
    };
  }

  Learning learning_;
  std::deque<Planning> to_plan_;
  bool is_planning_{};
  std::optional<SweepPlanner> planner_;  // used only by the one task that is planning
  OrderedWork<SummedBlock> blocks_;
  ShoeboxAccumulator accumulator_;  // used only by the one task that is gathering a block
  Live live_;
};

}  // namespace

std::unique_ptr<Processor> make_rotation_processor(ProcessorSetup setup) {
  return std::make_unique<RotationProcessor>(std::move(setup));
}

}  // namespace braggd
