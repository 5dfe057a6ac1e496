#include "pipeline/merging/merge_scheduler.hpp"

#include "crystal/merging/merge.hpp"
#include "crystal/serial/stills_merge.hpp"
#include "pipeline/advice/decisions.hpp"
#include "pipeline/advice/merge_warnings.hpp"
#include "pipeline/advice/warnings.hpp"
#include "pipeline/merging/finisher.hpp"
#include "pipeline/merging/member_reports.hpp"
#include "support/parallel.hpp"

namespace braggd {

namespace {

/// Marks the earlier members that are of the other kind, or whose cells do not match the last member's.
/// Returns the number of the latter.
int leave_out_other_cells(std::vector<Intensities>& group) {
  const Intensities& own = group.back();
  int other_cells = 0;
  for (Intensities& each : std::span(group).first(group.size() - 1)) {
    if (each.count() == 0 || !each.why_left_out.empty()) continue;
    if (each.data.index() != own.data.index()) {
      each.why_left_out = "rotations and stills cannot be merged with each other";
      continue;
    }
    try {
      if (may_be_merged(each.as<Dataset>(), own.as<Dataset>()) &&
          may_be_merged(each.as<StillsRun>(), own.as<StillsRun>()))
        continue;
    } catch (const std::system_error&) {
      // The stills' scratch file could not be read. The member is kept, so that the merge fails on the same
      // file and reports that, instead of a different cell.
      continue;
    }
    each.why_left_out = "it has another cell";
    ++other_cells;
  }
  return other_cells;
}

/// A scratch file that failed is known only once it is read. Such an earlier member must not fail every later
/// merge.
void leave_out_unreadable(std::vector<Intensities>& group) {
  for (Intensities& each : std::span(group).first(group.size() - 1)) {
    try {
      if (each.count() == 0) continue;
      const auto read_last = [](const auto& stored) {
        return stored.count > 0 && !stored.read(stored.count - 1, 1).empty();
      };
      read_last(each.as<Dataset>().observations);
      read_last(each.as<StillsRun>().stills);
      read_last(each.as<StillsRun>().reflections);
    } catch (const std::system_error& error) {
      each.why_left_out = std::string("its reflections were lost (") + error.what() + ")";
    }
  }
}

/// One series with the wrong sample must not replace the result of all the others.
bool speaks_for_group(const MergeOutcome& outcome, int other_cells) {
  return outcome.reduced.merged && std::ranges::count(outcome.reduced.merged->report.members, false,
                                                      &MemberReport::is_left_out) >= other_cells;
}

}  // namespace

MergeScheduler::MergeScheduler(std::shared_ptr<const SeriesInfo> info, Processor& processor,
                               Membership membership, Adviser& adviser, std::function<void(SeriesEvent)> emit,
                               const ReductionOptions& options)
    : info_(std::move(info)),
      processor_(processor),
      adviser_(adviser),
      group_(std::move(membership.group)),
      own_(std::move(membership.own)),
      emit_(std::move(emit)),
      options_(options) {
  if (!info_->settings.references || info_->mode == Mode::grid) references_.emplace();
}

void MergeScheduler::take_tasks(Tasks& tasks, SeriesPhase phase, std::int64_t reached) {
  if (final_begun_) return;
  reached_ = reached;
  if (!references_ && !reading_begun_) tasks.for_mergers.push_back(read_references());
  if (group_->archive == Group::Archive::unread) tasks.for_mergers.push_back(read_archive());
  advise_if_enough();
  update_own_member(phase);
  if (group_->archive != Group::Archive::read) return;
  if (own_->complete && references_ && earlier_are_complete()) {
    tasks.for_mergers.push_back(final_merge());
  } else if (options_.live && !live_running_ && own_->intensities.count() > live_count_ &&
             Clock::now() >= live_due_) {
    tasks.for_mergers.push_back(live_merge());
  }
}

/// A series that has started but has had no frame may never end, so it is not waited for.
bool MergeScheduler::earlier_are_complete() const {
  return std::ranges::none_of(earlier_members(),
                              [](const auto& each) { return each->under_way && !each->complete; });
}

std::optional<std::vector<Dataset>> MergeScheduler::earlier_rotations() const {
  if (group_->archive != Group::Archive::read || !earlier_are_complete()) return std::nullopt;
  std::vector<Dataset> rotations = all_as<Dataset>(intensities_of_group());
  rotations.pop_back();
  return rotations;
}

void MergeScheduler::update_own_member(SeriesPhase phase) {
  group_->last_used = std::chrono::system_clock::now();
  own_->under_way = phase != SeriesPhase::open || reached_ > 0;
  own_->complete = phase == SeriesPhase::learnt && processor_.is_idle();
  if (!own_->complete && own_->intensities.count() == processor_.intensities().count()) return;
  own_->intensities = processor_.intensities();
  own_->intensities.why_left_out = processor_.reduction().why_not_merged;
  // A series with no name is no member of the merge.
  if (reached_ == 0 || info_->settings.wedges) own_->intensities.name.clear();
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

std::span<const std::shared_ptr<GroupMember>> MergeScheduler::earlier_members() const {
  return {group_->members.begin(), std::ranges::find(group_->members, own_)};
}

std::vector<Intensities> MergeScheduler::intensities_of_group() const {
  std::vector<Intensities> all;
  for (const std::shared_ptr<GroupMember>& member : earlier_members()) {
    // The same file may have been processed before.
    const bool is_replaced = member->intensities.name == own_->intensities.name;
    all.push_back(is_replaced ? Intensities{} : member->intensities);
  }
  all.push_back(own_->intensities);
  return all;
}

Task<ScaleFitter> MergeScheduler::read_archive() {
  group_->archive = Group::Archive::being_read;
  return [this](ScaleFitter& /*fitter*/) -> Completion {
    std::vector<MergeMember> archived;
    try {
      archived = options_.archive->load(group_->name, options_.group_lifetime);
    } catch (const std::exception& error) {
      archived = {{.series = "unknown",
                   .name = "Any earlier series of the group",
                   .why_left_out = std::string("its folder cannot be read (") + error.what() + ")"}};
    }
    return [this, archived] { group_->take_archived(archived); };
  };
}

std::string MergeScheduler::save(const MergeMember& own) const try {
  options_.archive->save(group_->name, own, info_->start_time);
  return "";
} catch (const std::exception& error) {
  return error.what();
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
  // A rotation is stopped on the merge's advice, so its lag matters more than its frames' latency. Stills
  // need only have fresh statistics for each progress report, and a burst on every core would delay their
  // frames.
  const bool is_urgent = info_->mode == Mode::rotation;
  const std::chrono::milliseconds live_merge_interval{is_urgent ? 50 : 200};
  live_running_ = true;
  live_due_ = Clock::now() + live_merge_interval;
  live_count_ = own_->intensities.count();
  return [this, is_urgent, group = intensities_of_group(),
          frames = processor_.reduction().frames_integrated](ScaleFitter& fitter) mutable -> Completion {
    const WithHelp help(is_urgent ? Help::always : Help::none);
    leave_out_unreadable(group);
    leave_out_other_cells(group);
    return [this, frames, group, outcome = processor_.merge_live(group, fitter)] {
      live_running_ = false;
      if (!final_done_) take_outcome(outcome, group, frames);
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
    std::vector<Advice> warnings;
    const bool is_to_be_saved =
        options_.archive && !group_->name.empty() && !group_->ended && !group.back().name.empty();
    const std::string why_not_saved = is_to_be_saved ? save(group.back()) : "";
    if (!why_not_saved.empty())
      warnings.push_back({"files_failed", "The series will be missing from its group after a restart (" +
                                              why_not_saved + ")."});
    leave_out_unreadable(group);
    const int other_cells = leave_out_other_cells(group);
    if (other_cells > 0) warnings.push_back(other_cells_warning(other_cells));
    MergeOutcome outcome = refusal.why_not_merged.empty() ? processor_.merge_finally(group, fitter) : refusal;
    std::ranges::move(finish(outcome, group, fitter), std::back_inserter(warnings));
    if (outcome.reduced.merged)
      std::ranges::move(member_warnings(*outcome.reduced.merged, group, /*of_empty_members=*/false),
                        std::back_inserter(warnings));
    outcome.reduced.is_groups_result =
        is_to_be_saved && !group_->ended && speaks_for_group(outcome, other_cells);
    if (outcome.failed)
      warnings.push_back(
          {"files_failed", "There are no merged files, since " + outcome.why_not_merged + "."});
    return [this, warnings, outcome, group, saved = is_to_be_saved && why_not_saved.empty()] {
      own_->saved = saved;
      for (const Advice& warning : warnings) adviser_.say(warning);
      final_done_ = true;
      take_outcome(outcome, group, processor_.reduction().frames_integrated);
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

void MergeScheduler::take_outcome(const MergeOutcome& outcome, std::span<const Intensities> group,
                                  std::int64_t frames) {
  const std::shared_ptr<const MergedData>& data = outcome.reduced.merged;
  merged_ = {.forms = outcome.forms,
             .merge = data ? std::optional(with_named_members(data->report, group)) : std::nullopt,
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
