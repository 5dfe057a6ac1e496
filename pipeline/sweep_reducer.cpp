// A rotation is merged again and again while it runs, and once more from the start when it is over.
#include "crystal/merging/merge.hpp"
#include "pipeline/reducer.hpp"
#include "pipeline/sweep_integrator.hpp"
#include "pipeline/warnings.hpp"

namespace braggd {
namespace {

struct MergeOutcome {
  std::shared_ptr<const MergedData> merged;
  std::string why_not;
};

template <class Merge>
MergeOutcome attempt(Merge merge) try {
  return {std::make_shared<const MergedData>(merge())};
} catch (const NotMerged& error) {
  return {nullptr, error.what()};
} catch (const std::exception& error) {
  return {nullptr, std::string("merging failed (") + error.what() + ")"};
}

class SweepReducer final : public Reducer {
 public:
  SweepReducer(std::shared_ptr<const SeriesInfo> info, SeriesContext& context)
      : info_(std::move(info)),
        context_(context),
        options_{info_->settings.space_group, info_->settings.cell},
        group_(context.groups.join(info_->settings.group)),
        integrator_(context.reduction.make_store, [this](SweepReflections reflections) {
          context_.emit({info_, std::move(reflections)});
        }) {}

  void take(ModelUpdate& update) override {
    if (update.sweep_plan)
      integrator_.add(std::move(*update.sweep_plan), std::make_shared<const Snapshot>(update.snapshot));
  }

  void take_tasks(Tasks& tasks, SeriesPhase phase) override {
    integrator_.take_tasks(tasks);
    GroupMember& own = *group_.back();
    own.closed = phase != SeriesPhase::open;
    own.complete = phase == SeriesPhase::learnt && integrator_.is_idle();
    if (own.complete || own.dataset.measurements.count != integrator_.dataset().measurements.count)
      own.dataset = integrator_.dataset();
    // A series that began earlier and is still open may never end, so only those that are closed are waited
    // for.
    const bool all_in = own.complete && std::ranges::none_of(group_, [](const auto& each) {
                          return each->closed && !each->complete;
                        });
    if (all_in && !std::exchange(final_begun_, true)) tasks.for_mergers.push_back(final_merge());
    if (!own.complete && context_.reduction.live && !live_running_ && Clock::now() >= live_due_ &&
        own.dataset.measurements.count > live_count_)
      tasks.for_mergers.push_back(live_merge());
  }

  [[nodiscard]] Reduction reduction() const override {
    Reduction reduction = integrator_.reduction();
    reduction.merge = report_;
    reduction.frames_merged = final_done_ ? reduction.frames_integrated : live_frames_;
    if (final_done_) reduction.why_not_merged = why_not_merged_;
    return reduction;
  }

  [[nodiscard]] bool is_finished() const override { return final_done_ && !live_running_; }

 private:
  [[nodiscard]] std::vector<Dataset> datasets() const {
    std::vector<Dataset> datasets(group_.size());
    std::ranges::transform(group_, datasets.begin(), &GroupMember::dataset);
    return datasets;
  }

  Task<ScaleFitter> live_merge() {
    live_running_ = true;
    live_count_ = group_.back()->dataset.measurements.count;
    return [this, datasets = datasets(), frames = integrator_.reduction().frames_integrated](ScaleFitter& fitter) -> Completion {
 constexpr std::chrono::milliseconds pause{200};
      const MergeOutcome outcome = attempt([&] { return live_.update(datasets, fitter); });
      return [this, outcome, frames, due = Clock::now() + pause] {
        live_running_ = false;
        live_due_ = due;
        if (!outcome.merged || final_done_) return;
 report_ = outcome.merged->report;
 live_frames_ = frames;
      };
    };
  }

  Task<ScaleFitter> final_merge() {
    std::string obstacle = integrator_.reduction().why_not_merged;
    if (info_->settings.wedges) obstacle = "they are screening shots";
    if (obstacle.empty() && integrator_.dataset().sweeps.empty())
      obstacle = "no lattice was followed through the rotation";
    return [this, obstacle, datasets = datasets()](ScaleFitter& fitter) -> Completion {
      const MergeOutcome outcome = attempt([&] {
        if (!obstacle.empty()) throw NotMerged(obstacle);
        return merge_datasets(datasets, options_, fitter, context_.reduction.make_store);
      });
      return [this, outcome] { finish(outcome); };
    };
  }

  void finish(const MergeOutcome& outcome) {
    final_done_ = true;
    why_not_merged_ = outcome.why_not;
    report_ = outcome.merged ? std::optional(outcome.merged->report) : std::nullopt;
    if (report_ && report_->twinning && report_->twinning->suspected)
      context_.emit({info_, twinning_warning(*report_->twinning)});
    context_.emit({info_, SeriesReduced{integrator_.dataset().sweeps, outcome.merged,
                                        static_cast<int>(group_.size()) - 1}});
  }

  std::shared_ptr<const SeriesInfo> info_;
  SeriesContext& context_;
  MergeOptions options_;
  GroupMembers group_;
  SweepIntegrator integrator_;
  LiveMerge live_{options_};
  std::int64_t live_count_{};  // the measurements that it has been given
  std::int64_t live_frames_{};  // that its latest report is from
  Clock::time_point live_due_;
  bool live_running_{}, final_begun_{}, final_done_{};
  std::optional<MergeReport> report_;
  std::string why_not_merged_;
};

}  // namespace

std::unique_ptr<Reducer> make_sweep_reducer(const std::shared_ptr<const SeriesInfo>& info,
                                            SeriesContext& context) {
  return std::make_unique<SweepReducer>(info, context);
}

}  // namespace braggd
