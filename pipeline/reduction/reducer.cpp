#include "pipeline/reduction/reducer.hpp"

#include "crystal/merging/merge.hpp"
#include "crystal/serial/stills_merge.hpp"
#include "pipeline/advice/decisions.hpp"
#include "pipeline/advice/warnings.hpp"

namespace braggd {

namespace {

/// Empties the earlier members that are of another crystal than the last, and returns their series' ids.
std::vector<std::string> leave_out_strangers(std::vector<Collected>& group) {
  std::vector<std::string> strangers;
  for (Collected& each : std::span(group).first(group.size() - 1)) {
    try {
      if (may_be_merged(each.dataset, group.back().dataset) &&
          may_be_merged(each.stills, group.back().stills))
        continue;
    } catch (const std::system_error&) {
      continue;  // the merge will say that it cannot be read
    }
    strangers.push_back(std::exchange(each, {}).series);
  }
  return strangers;
}

}  // namespace

Reducer::Reducer(std::shared_ptr<const SeriesInfo> info, SeriesContext& context, GroupMembers group,
                 Adviser& adviser)
    : info_(std::move(info)),
      context_(context),
      adviser_(adviser),
      group_(std::move(group)),
      collector_(info_->mode == Mode::rotation ? make_sweep_collector(info_, context)
                                               : make_stills_collector(*info_, context)) {}

void Reducer::take_tasks(Tasks& tasks, SeriesPhase phase, std::int64_t reached) {
  if (final_begun_) return;
  reached_ = reached;
  advise_if_enough();
  collector_->take_tasks(tasks);
  GroupMember& own = *group_.back();
  own.under_way = phase != SeriesPhase::open || reached > 0;
  own.complete = phase == SeriesPhase::learnt && collector_->is_idle();
  if (own.complete || own.collected.count() != collector_->collected().count())
    own.collected = collector_->collected();
  // A series that is armed and has had no frame may never end, so it is not waited for.
  if (own.complete &&
      std::ranges::none_of(group_, [](const auto& each) { return each->under_way && !each->complete; })) {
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
  reduction.scales = merged_.scales;
  reduction.frames_merged = merged_.frames_merged;
  if (reduction.why_not_merged.empty() && final_done_) reduction.why_not_merged = merged_.why_not_merged;
  reduction.only_noise = final_done_ && merged_.only_noise;
  return reduction;
}

std::vector<Collected> Reducer::collected_by_group() const {
  std::vector<Collected> all(group_.size());
  std::ranges::transform(group_, all.begin(), &GroupMember::collected);
  return all;
}

Task<ScaleFitter> Reducer::live_merge() {
  live_running_ = true;
  live_due_ = Clock::now() + std::chrono::milliseconds(200);
  live_count_ = group_.back()->collected.count();
  return [this, group = collected_by_group(),
          frames = collector_->reduction().frames_integrated](ScaleFitter& fitter) mutable -> Completion {
    leave_out_strangers(group);
    return [this, frames, outcome = collector_->merge_live(group, fitter)] {
      live_running_ = false;
      if (!final_done_) take_outcome(outcome, frames);
    };
  };
}

Task<ScaleFitter> Reducer::final_merge() {
  final_begun_ = true;
  const std::string& lost = collector_->reduction().why_not_merged;
  const MergeOutcome refusal{.why_not_merged = lost.empty() ? why_given_up_ : lost, .failed = !lost.empty()};
  return [this, group = collected_by_group(), refusal](ScaleFitter& fitter) mutable -> Completion {
    const std::vector<std::string> strangers = leave_out_strangers(group);
    const MergeOutcome outcome =
        refusal.why_not_merged.empty() ? collector_->merge_finally(group, fitter) : refusal;
    std::vector<Advice> warnings = strangers_warnings(strangers);
    for (int member = 0; outcome.reduced.merged && member < std::ssize(group); ++member)
      std::ranges::move(
          sweeps_left_out(*outcome.reduced.merged, member, group[member].dataset, group[member].series),
          std::back_inserter(warnings));
    if (outcome.failed)
      warnings.push_back(
          {"files_failed", "There are no merged files, since " + outcome.why_not_merged + "."});
    return [this, warnings, outcome] {
      for (const Advice& warning : warnings) adviser_.say(warning);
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
             .why_not_merged = outcome.why_not_merged,
             .only_noise = outcome.only_noise};
  for (Advice& advice : merge_warnings(merged_, final_done_)) adviser_.say_once(std::move(advice));
  if (!data) return;
  advise_if_enough();
  if (data->sweeps.empty() || data->sweeps.back().dataset != outcome.reduced.dataset) return;
  merged_.scales = std::make_shared<const std::vector<FrameScale>>(
      data->scales_of(outcome.reduced.dataset, info_->first_frame));
  const std::int64_t merged_to =
      final_done_ ? reached_ : info_->first_frame + frames + collector_->reduction().frames_left_out;
  if (adviser_.doubts_header()) return;
  for (Advice& advice : damage_advice(*data, merged_to, info_->settings))
    adviser_.say_once(std::move(advice));
}

void Reducer::advise_if_enough() {
  if (!merged_.merge || adviser_.has_said("enough_data") || adviser_.doubts_header()) return;
  if (std::optional<Advice> advice = enough_data(*merged_.merge, reached_))
    adviser_.say_once(std::move(*advice));
}

}  // namespace braggd
