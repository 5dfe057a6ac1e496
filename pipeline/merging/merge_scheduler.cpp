#include "pipeline/merging/merge_scheduler.hpp"

#include "crystal/merging/merge.hpp"
#include "crystal/serial/stills_merge.hpp"
#include "pipeline/advice/decisions.hpp"
#include "pipeline/advice/merge_warnings.hpp"
#include "pipeline/advice/warnings.hpp"
#include "pipeline/merging/finisher.hpp"

namespace braggd {

namespace {

/// Empties the earlier members whose cells do not match the last member's, and returns their series' ids.
std::vector<std::string> leave_out_other_cells(std::vector<Intensities>& group) {
  std::vector<std::string> left_out;
  for (Intensities& each : std::span(group).first(group.size() - 1)) {
    try {
      // A member is a rotation (Dataset) or stills (StillsRun). Asked for the kind that it is not, it gives
      // empty data, which match anything. So at most one of these two tests compares cells.
      if (may_be_merged(each.as<Dataset>(), group.back().as<Dataset>()) &&
          may_be_merged(each.as<StillsRun>(), group.back().as<StillsRun>()))
        continue;
    } catch (const std::system_error&) {
      // The stills' scratch file could not be read. The member is kept, so that the merge fails on the same
      // file and reports that, instead of a different cell.
      continue;
    }
    left_out.push_back(std::exchange(each, {}).series);
  }
  return left_out;
}

}  // namespace

MergeScheduler::MergeScheduler(std::shared_ptr<const SeriesInfo> info, Processor& processor,
                               GroupMembers group, Adviser& adviser, std::function<void(SeriesEvent)> emit,
                               const ReductionOptions& options)
    : info_(std::move(info)),
      processor_(processor),
      adviser_(adviser),
      group_(std::move(group)),
      emit_(std::move(emit)),
      options_(options) {
  if (!info_->settings.references || info_->mode == Mode::grid) references_.emplace();
}

void MergeScheduler::take_tasks(Tasks& tasks, SeriesPhase phase, std::int64_t reached) {
  if (final_begun_) return;
  reached_ = reached;
  if (!references_ && !reading_begun_) tasks.for_mergers.push_back(read_references());
  advise_if_enough();
  GroupMember& own = *group_.back();
  own.under_way = phase != SeriesPhase::open || reached > 0;
  own.complete = phase == SeriesPhase::learnt && processor_.is_idle();
  if (own.complete || own.intensities.count() != processor_.intensities().count())
    own.intensities = processor_.intensities();
  // The final merge waits for the group's earlier series. A series that has started but has had no frame may
  // never end, so it is not waited for.
  if (own.complete && references_ &&
      std::ranges::none_of(group_, [](const auto& each) { return each->under_way && !each->complete; })) {
    tasks.for_mergers.push_back(final_merge());
  } else if (options_.live && !live_running_ && own.intensities.count() > live_count_ &&
             Clock::now() >= live_due_) {
    tasks.for_mergers.push_back(live_merge());
  }
}

Reduction MergeScheduler::reduction() const {
  Reduction reduction = processor_.reduction();
  reduction.forms = merged_.forms;  // of stills: the sets of crystals whose cells agree
  reduction.merge = merged_.merge;
  reduction.scales = merged_.scales;
  reduction.finished = merged_.finished;
  reduction.frames_merged = merged_.frames_merged;
  if (reduction.why_not_merged.empty() && final_done_) reduction.why_not_merged = merged_.why_not_merged;
  reduction.only_noise = final_done_ && merged_.only_noise;
  return reduction;
}

std::vector<Intensities> MergeScheduler::intensities_of_group() const {
  std::vector<Intensities> all(group_.size());
  std::ranges::transform(group_, all.begin(), &GroupMember::intensities);
  return all;
}

/// The files are read while the frames arrive, so that a bad one is reported in time to correct it.
Task<ScaleFitter> MergeScheduler::read_references() {
  reading_begun_ = true;
  return [this](ScaleFitter& /*fitter*/) -> Completion {
    std::vector<ReferenceFile> files;
    std::vector<Advice> warnings;
    for (ReferenceFile file : *info_->settings.references) {
      try {
        if (!file.content)
          file.content = std::make_shared<const Reference>(options_.read_reference(file.path));
        files.push_back(std::move(file));
      } catch (const std::exception& error) {
        warnings.push_back(
            {"bad_settings", std::string("A setting was left out. reference: ") + error.what()});
      }
    }
    return [this, files, warnings] {
      for (const Advice& warning : warnings) adviser_.say(warning);
      references_ = files;
    };
  };
}

Task<ScaleFitter> MergeScheduler::live_merge() {
  // Just under the 250 ms between the pipeline's progress reports, so that each can have fresh statistics.
  constexpr std::chrono::milliseconds live_merge_interval{200};
  live_running_ = true;
  live_due_ = Clock::now() + live_merge_interval;
  live_count_ = group_.back()->intensities.count();
  return [this, group = intensities_of_group(),
          frames = processor_.reduction().frames_integrated](ScaleFitter& fitter) mutable -> Completion {
    leave_out_other_cells(group);
    return [this, frames, outcome = processor_.merge_live(group, fitter)] {
      live_running_ = false;
      if (!final_done_) take_outcome(outcome, frames);
    };
  };
}

Task<ScaleFitter> MergeScheduler::final_merge() {
  final_begun_ = true;
  // Two things rule the merge out. Reflections that were lost during integration, as when the disk is full,
  // are an error and raise `files_failed`. A call to `give_up` is not an error, and only gives its reason.
  const std::string& lost = processor_.reduction().why_not_merged;
  const MergeOutcome refusal{.why_not_merged = lost.empty() ? why_given_up_ : lost, .failed = !lost.empty()};
  return [this, group = intensities_of_group(), refusal](ScaleFitter& fitter) mutable -> Completion {
    const std::vector<std::string> left_out = leave_out_other_cells(group);
    MergeOutcome outcome = refusal.why_not_merged.empty() ? processor_.merge_finally(group, fitter) : refusal;
    std::vector<Advice> warnings = other_cell_warnings(left_out);
    std::ranges::move(finish(outcome, group, fitter), std::back_inserter(warnings));
    for (int member = 0; outcome.reduced.merged && member < std::ssize(group); ++member)
      std::ranges::move(
          sweeps_left_out(*outcome.reduced.merged, member, group[member].as<Dataset>(), group[member].series),
          std::back_inserter(warnings));
    if (outcome.failed)
      warnings.push_back(
          {"files_failed", "There are no merged files, since " + outcome.why_not_merged + "."});
    return [this, warnings, outcome] {
      for (const Advice& warning : warnings) adviser_.say(warning);
      final_done_ = true;
      take_outcome(outcome, processor_.reduction().frames_integrated);
      emit_({info_, outcome.reduced});
    };
  };
}

std::vector<Advice> MergeScheduler::finish(MergeOutcome& outcome, std::vector<Intensities> group,
                                           ScaleFitter& fitter) const {
  Settings settings = info_->settings;
  settings.references = references_;
  if (group.back().cell_was_wrong) settings.space_group.reset();
  const auto merge_like = [&](const Reference& reference) {
    group.back().symmetry_from = &reference;
    return processor_.merge_finally(group, fitter);
  };
  return finish_outcome(outcome, {.settings = settings,
                                  .detector_edge = processor_.edge_resolution(),
                                  .make_store = options_.make_store,
                                  .merge_like = merge_like});
}

void MergeScheduler::take_outcome(const MergeOutcome& outcome, std::int64_t frames) {
  const std::shared_ptr<const MergedData>& data = outcome.reduced.merged;
  merged_ = {.forms = outcome.forms,
             .merge = data ? std::optional(data->report) : std::nullopt,
             .frames_merged = frames,
             .why_not_merged = outcome.why_not_merged,
             .only_noise = outcome.only_noise,
             .finished = outcome.reduced.finished};
  for (Advice& advice : merge_warnings(merged_, final_done_)) adviser_.say_once(std::move(advice));
  if (!data) return;
  advise_if_enough();
  // Frame scales and damage advice need a sweep of this series, which would be the merge's last. Stills have
  // no sweeps, and the merge of a group may hold only those of earlier series.
  if (data->sweeps.empty() || data->sweeps.back().dataset != outcome.reduced.dataset) return;
  merged_.scales = std::make_shared<const std::vector<FrameScale>>(
      data->scales_of(outcome.reduced.dataset, info_->first_frame));
  // The frame number that the merge has reached. A live merge lags behind the analysis.
  const std::int64_t merged_to =
      final_done_ ? reached_ : info_->first_frame + frames + processor_.reduction().frames_left_out;
  // The loss of intensity is judged at a resolution, which an implausible distance or wavelength would
  // falsify.
  if (adviser_.doubts_header()) return;
  for (Advice& advice : damage_advice(*data, merged_to, info_->settings))
    adviser_.say_once(std::move(advice));
}

void MergeScheduler::advise_if_enough() {
  if (!merged_.merge || adviser_.has_said("enough_data") || adviser_.doubts_header()) return;
  if (!has_anomalous_signal_wanted(*merged_.merge, info_->settings)) return;
  if (std::optional<Advice> advice = enough_data(*merged_.merge, reached_))
    adviser_.say_once(std::move(*advice));
}

}  // namespace braggd
