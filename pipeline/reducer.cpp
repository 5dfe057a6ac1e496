#include "pipeline/reducer.hpp"

#include "pipeline/warnings.hpp"

namespace braggd {

Reducer::Reducer(std::shared_ptr<const SeriesInfo> info, SeriesContext& context)
    : info_(std::move(info)),
      context_(context),
      group_(context.groups.join(info_->mode == Mode::grid ? std::nullopt : info_->settings.group)),
      collector_(info_->mode == Mode::rotation ? make_sweep_collector(info_, context)
                                               : make_stills_collector(*info_, context)) {}

void Reducer::take_tasks(Tasks& tasks, SeriesPhase phase) {
  if (final_begun_) return;
  collector_->take_tasks(tasks);
  GroupMember& own = *group_.back();
  own.closed = phase != SeriesPhase::open;
  own.complete = phase == SeriesPhase::learnt && collector_->is_idle();
  if (own.complete || own.collected.count() != collector_->collected().count())
    own.collected = collector_->collected();
  // A series that began earlier and is still open may never end, so only those that are closed are waited
  // for.
  if (own.complete &&
      std::ranges::none_of(group_, [](const auto& each) { return each->closed && !each->complete; })) {
    tasks.for_mergers.push_back(final_merge());
  } else if (context_.reduction.live && !live_running_ && own.collected.count() > live_count_ &&
             Clock::now() >= live_due_) {
    tasks.for_mergers.push_back(live_merge());
  }
}

Reduction Reducer::reduction() const {
  Reduction reduction = collector_->reduction();
  reduction.forms = merged_.forms;
  reduction.merge = merged_.merge;
  reduction.frames_merged = merged_.frames_merged;
  if (reduction.why_not_merged.empty() && final_done_) reduction.why_not_merged = merged_.why_not_merged;
  return reduction;
}

std::vector<Collected> Reducer::collected_by_group() const {
  std::vector<Collected> all(group_.size());
  std::ranges::transform(group_, all.begin(), &GroupMember::collected);
  return all;
}

Task<ScaleFitter> Reducer::live_merge() {
  live_running_ = true;
  live_count_ = group_.back()->collected.count();
  return [this, group = collected_by_group(),
          frames = collector_->reduction().frames_integrated](ScaleFitter& fitter) -> Completion {
    return [this, frames, outcome = collector_->merge_live(group, fitter)] {
      live_running_ = false;
      live_due_ = Clock::now() + std::chrono::milliseconds(200);
      if (!final_done_) take_outcome(outcome, frames);
    };
  };
}

Task<ScaleFitter> Reducer::final_merge() {
  final_begun_ = true;
  return [this, group = collected_by_group(),
          is_whole = collector_->reduction().why_not_merged.empty()](ScaleFitter& fitter) -> Completion {
    return [this, outcome = is_whole ? collector_->merge_finally(group, fitter) : MergeOutcome{}] {
      final_done_ = true;
      take_outcome(outcome, collector_->reduction().frames_integrated);
      context_.emit({info_, outcome.reduced});
    };
  };
}

void Reducer::take_outcome(const MergeOutcome& outcome, std::int64_t frames) {
  const std::shared_ptr<const MergedData>& data = outcome.reduced.merged;
  merged_ = {.forms = outcome.forms,
             .merge = data ? std::optional(data->report) : std::nullopt,
             .frames_merged = frames,
             .why_not_merged = outcome.why_not_merged};
  for (Advice& advice : merge_warnings(merged_, final_done_)) {
    if (warned_of_.insert(advice.code).second) context_.emit({info_, std::move(advice)});
  }
}

}  // namespace braggd
