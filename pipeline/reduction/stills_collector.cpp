// Has a run's first hits analysed again, and stores all its crystals.
#include "crystal/serial/stills_merge.hpp"
#include "pipeline/reduction/collector.hpp"
#include "pipeline/reduction/ordered_work.hpp"
#include "pipeline/series/setup.hpp"

namespace braggd {
namespace {

/// The live result stands if the second finds nothing.
PlannedStills redone(PlannedStills planned, const Snapshot& snapshot, Lane& lane) {
  analyse({&*planned.to_redo, 1}, snapshot, lane, [&](Analysis analysis) {
    if (!analysis.lesson.crystals.stills.empty()) planned.crystals = std::move(analysis.lesson.crystals);
  });
  planned.to_redo->data = {};
  return planned;
}

std::vector<StillsRun> runs_of(std::span<const Collected> group) {
  std::vector<StillsRun> runs(group.size());
  std::ranges::transform(group, runs.begin(), &Collected::stills);
  return runs;
}

/// Empty if the crystals are to be merged too.
std::string why_only_sorted(const SeriesInfo& info) {
  if (info.mode == Mode::grid) return "they are a grid scan's";
  return info.mode_is_guessed ? "the series' start was missed, and no option says whether the crystal turns"
                              : "";
}

class StillsCollector final : public Collector {
 public:
  StillsCollector(const SeriesInfo& info, const SeriesContext& context)
      : make_store_(context.reduction.make_store),
        options_(merge_options(info)),
        why_only_sorted_(why_only_sorted(info)) {
    collected_.series = info.id;
    collected_.stills.polarisation = info.settings.polarisation.value_or(synchrotron_polarisation);
  }

  void take(ModelUpdate& update) override {
    collected_.cell_was_wrong |= update.cell_was_wrong;
    if (update.stills_plan.empty()) return;
    collected_.stills.geometry = *update.snapshot.geometry;
    const auto snapshot = std::make_shared<const Snapshot>(update.snapshot);
    for (PlannedStills& planned : update.stills_plan) {
      if (!planned.to_redo) {
        blocks_.add_done(std::move(planned));
        continue;
      }
      blocks_.add([planned = std::move(planned), snapshot](Lane& lane) mutable {
        return redone(std::move(planned), *snapshot, lane);
      });
    }
  }

  void take_tasks(Tasks& tasks) override {
    blocks_.take_tasks(tasks, [this, run = collected_.stills](PlannedStills& block, Lane& /*lane*/) {
      return store(block, run);
    });
  }

  [[nodiscard]] bool is_idle() const override { return blocks_.is_idle(); }

  /// Solves afresh whenever the crystals have become half as many again, and in between only adds the new
  /// ones.
  MergeOutcome merge_live(std::span<const Collected> group, ScaleFitter& fitter) override {
    constexpr std::int64_t last_solved_at = 10000;  // crystals: the sample is full by then
    MergeOutcome outcome;
    outcome.attempt([&] {
      const std::vector<StillsRun> runs = runs_of(group);
      std::int64_t crystals = 0;
      for (const StillsRun& run : runs) crystals += run.stills.count;
      if (!live_ || (2 * crystals >= 3 * solved_at_ && solved_at_ < last_solved_at)) {
        live_.emplace(runs, options_for(group.back(), options_), effort(StillsMerge::Effort::live), fitter);
        solved_at_ = crystals;
        taken_.assign(runs.size(), 0);
      }
      for (std::size_t i = 0; i < runs.size(); ++i)
        live_->add(runs[i], std::exchange(taken_[i], runs[i].stills.count), fitter, nullptr);
      outcome.forms = live_->forms();
      return live_->merged();
    });
    return outcome;
  }

  [[nodiscard]] MergeOutcome merge_finally(std::span<const Collected> group,
                                           ScaleFitter& fitter) const override {
    MergeOutcome outcome;
    outcome.attempt([&] {
      const std::vector<StillsRun> runs = runs_of(group);
      if (runs.back().stills.count == 0) throw NotMerged("no crystal was indexed");
      StillsMerge merge(runs, options_for(group.back(), options_), effort(StillsMerge::Effort::final),
                        fitter);
      Stored<Placement> placements{make_store_()};
      for (const StillsRun& run : runs)
        merge.add(run, 0, fitter, &run == &runs.back() ? &placements : nullptr);
      outcome.forms = merge.forms();
      outcome.reduced.stills = {runs.back(), placements, outcome.forms};
      if (!why_only_sorted_.empty()) throw NotMerged(why_only_sorted_);
      return merge.merged();
    });
    return outcome;
  }

 private:
  [[nodiscard]] StillsMerge::Effort effort(StillsMerge::Effort wanted) const {
    return why_only_sorted_.empty() ? wanted : StillsMerge::Effort::sort_only;
  }

  Completion store(PlannedStills& block, StillsRun run) try {
    if (!block.crystals.stills.empty()) {
      if (!run.stills.store) {
        run.stills.store = make_store_();
        run.reflections.store = make_store_();
      }
      for (Still& still : block.crystals.stills) still.first_reflection += run.reflections.count;
      run.stills.append(block.crystals.stills);
      run.reflections.append(block.crystals.reflections);
    }
    return [this, run, frames = block.frames, again = block.to_redo.has_value()] {
      blocks_.note_gathered();
      collected_.stills.stills = run.stills;
      collected_.stills.reflections = run.reflections;
      reduction_.frames_integrated += frames;
      reduction_.frames_redone += again ? 1 : 0;
    };
  } catch (const std::exception& error) {
    return note_loss(error, [this] { blocks_.note_gathered(); });
  }

  MakeStore make_store_;
  MergeOptions options_;
  std::string why_only_sorted_;
  OrderedWork<PlannedStills> blocks_;
  std::optional<StillsMerge> live_;
  std::int64_t solved_at_{};
  std::vector<std::int64_t> taken_;  // crystals, from each run
};

}  // namespace

std::unique_ptr<Collector> make_stills_collector(const SeriesInfo& info, const SeriesContext& context) {
  return std::make_unique<StillsCollector>(info, context);
}

}  // namespace braggd
