#include "pipeline/series/series.hpp"

#include <fmt/format.h>

#include <utility>

#include "model/experiment/detector_layout.hpp"
#include "pipeline/advice/header_checks.hpp"
#include "pipeline/advice/warnings.hpp"
#include "pipeline/series/setup.hpp"

namespace braggd {

namespace {

/// How long a series that lacks frames stays open after its end message, which may have overtaken them. A
/// longer wait would delay the results of every series that is stopped early.
constexpr Seconds wait_after_end{1};

std::unique_ptr<Processor> make_processor(ProcessorSetup setup) {
  const bool is_rotation = setup.series->mode == Mode::rotation;
  return is_rotation ? make_rotation_processor(std::move(setup)) : make_stills_processor(std::move(setup));
}

const SeriesInfo* info_of(const Series* series) { return series != nullptr ? series->info().get() : nullptr; }

}  // namespace

Series::Series(SeriesHeader header, std::int64_t first_frame, SeriesContext& context, SeriesOrigin origin)
    : header_(std::move(header)),
      info_(std::make_shared<const SeriesInfo>(
          describe_series(header_, first_frame, info_of(origin.revised), info_of(origin.continued)))),
      context_(context),
      adviser_([&context, info = info_](Advice advice) {
        context.emit({info, std::move(advice)});
      }),
      ledger_(first_frame, context.sources),
      checkpoints_(first_frame, initial_snapshot(header_, *info_, context.reduction.stills),
                   first_checkpoint_lag(*info_)),
      processor_(make_processor({info_, merge_options(*info_), context.reduction.make_store, context.emit,
                                 std::bind_front(&Adviser::say_once, &adviser_)})),
      refined_geometry_(info_->geometry) {
  if (info_->mode == Mode::rotation || context.reduction.stills) {
    const bool follows_a_pause =
        origin.continued != nullptr && origin.continued->end_reason_ == EndReason::timeout;
    const Membership membership = context.groups.join(
        info_->mode == Mode::grid ? std::nullopt : info_->settings.group,
        follows_a_pause ? std::exchange(origin.continued->group_, {}) : nullptr, context.reduction);
    if (membership.group->name.empty()) group_ = membership.group;
    merges_.emplace(info_, *processor_, membership, adviser_, context.emit, context.reduction);
  }
  context_.emit({info_, SeriesStarted{}});
  if (const Series* revised = origin.revised) {
    ledger_ = revised->ledger_;
    started_by_ = revised->started_by_;
    first_end_ = revised->first_end_;
    adviser_.remember(revised->adviser_);
  }
  if (info_->mode == Mode::grid) watch_grids(origin.continued);
  if (wants_strategy(*info_) && origin.continued == nullptr)
    strategist_.emplace(info_, merge_options(*info_));
  warn_of_settings();
}

void Series::watch_grids(Series* continued) {
  if (continued != nullptr) {
    continued->is_continued_ = true;
    grids_ = continued->grids_;
    return grids_->resume();
  }
  grids_ = std::make_shared<GridWatcher>(*info_, context_.grids);
  std::ranges::copy(grids_->problems(), std::back_inserter(header_.bad_settings));
}

void Series::warn_of_settings() {
  if (header_.start_missed) adviser_.say_once(start_missed_warning(*info_));
  for (const std::string& problem : bad_settings(header_, info_->settings))
    adviser_.say({"bad_settings", "A setting was left out. " + problem});
  header_.bad_settings.clear();
  if (!info_->geometry && !lacks_only_size(header_, info_->settings))
    adviser_.say_once(no_geometry_warning(missing_geometry(header_, info_->settings),
                                          why_no_pose(header_, info_->settings)));
  if (std::optional<Advice> warning = implausible_header_warning(header_, *info_)) adviser_.say(*warning);
}

void Series::hear_end(int source, Clock::time_point now) {
  ledger_.hear_end(source);
  first_end_ = first_end_.value_or(now);
}

/// Takes the image size from a frame. This is needed when the header gave no size, and a damaged first frame
/// or an incomplete geometry kept the series from being revised with one.
void Series::take_size(ImageSize size) {
  if (lacks_only_size(header_, info_->settings))
    adviser_.say_once(
        {"no_geometry",
         "Spots are counted but not indexed, since neither the start nor the first frame gave the image "
         "size."});
  header_.size = size;
  checkpoints_.set_initial_mask(initial_mask(header_, info_->settings));
}

std::string Series::fault_of(const Frame& frame) const {
  const ImageSize size = frame.format.size;
  if (!frame.fault.empty() || size == header_.size) return frame.fault;
  return fmt::format("the image is {} x {}, in a series of {} x {}", size.width, size.height,
                     header_.size->width, header_.size->height);
}

bool Series::admit(Frame frame, Clock::time_point now) {
  if (!header_.size && frame.fault.empty()) take_size(frame.format.size);
  if (std::string fault = fault_of(frame); !fault.empty()) {
    finish(not_analysed(frame, FrameStatus::corrupt, std::move(fault)));
    return false;
  }
  describe_values(header_, info_->settings, frame);
  if (grids_) grids_->expect(frame.number);
  waiting_.add(std::move(frame), now);
  return true;
}

std::shared_ptr<const FrameResult> Series::finish(Analysis analysis) {
  const std::int64_t number = analysis.result.number;
  counts_.add(analysis.result);
  has_news_ = true;
  waiting_.finish(number, std::move(analysis.frame_update), checkpoints_);
  auto result = std::make_shared<const FrameResult>(std::move(analysis.result));
  context_.emit({info_, result});
  if (grids_) grids_->add(*result);
  if (strategist_) strategist_->add(result);
  if (result->status == FrameStatus::ok) analysed_end_ = std::max(analysed_end_, number + 1);
  if (std::optional<Advice> warning = frame_warning(*result)) adviser_.say_once(std::move(*warning));
  return result;
}

std::vector<ReadyFrame> Series::take_ready() {
  return waiting_.take_ready(checkpoints_, grids_ ? grids_->awaited_below() : 0, ledger_.next_hole());
}

/// Does nothing if another series is about to free a frame cache. `take_tasks` then calls it again later.
void Series::start_model() {
  if (merges_ && info_->geometry && ledger_.heard_any()) {
    if (context_.caches.is_worth_waiting()) return;
    cache_ = context_.caches.claim();
    if (!cache_) {
      if (info_->mode == Mode::rotation) merges_->give_up("it had no frame cache");
      adviser_.say({"no_frame_cache",
                    fmt::format("{} other series are running, so this one keeps no frames: {}.",
                                FrameCaches::max_caches,
                                info_->mode == Mode::rotation ? "it is indexed, but not merged"
                                                              : "its first hits are not analysed again")});
    }
  }
  model_.emplace(*info_, *processor_);
  processor_->start(*checkpoints_.latest(),
                    cache_ ? std::optional(context_.reduction.cache_bytes) : std::nullopt);
}

Tasks Series::take_tasks() {
  Tasks tasks;
  if (!model_ && !ended_ && (end_reason_ || ledger_.heard_any())) start_model();
  if (!model_) return tasks;
  if (cache_) cache_->closing = end_reason_ || first_end_;
  if (checkpoints_.is_finished() && processor_->is_idle()) cache_.reset();
  const bool all_in = end_reason_ && checkpoints_.next_frame() == ledger_.next_hole();
  if (std::optional<ModelJob> job = processor_->is_behind() ? std::nullopt : checkpoints_.take_job(all_in))
    tasks.for_model = [this, job = std::move(*job)](Lane& lane) mutable {
      return learn(std::move(job), lane);
    };
  processor_->take_tasks(tasks);
  const SeriesPhase phase_while_learning = end_reason_ ? SeriesPhase::closed : SeriesPhase::open;
  if (merges_)
    merges_->take_tasks(tasks, checkpoints_.is_finished() ? SeriesPhase::learnt : phase_while_learning,
                        analysed_end_);
  if (strategist_ && strategist_->is_ready()) plan_strategy(tasks);
  return tasks;
}

void Series::plan_strategy(Tasks& tasks) {
  std::optional<std::vector<Dataset>> earlier = merges_->earlier_rotations();
  if (!earlier) return;
  is_planning_ = true;
  tasks.for_mergers.emplace_back(
      [this, work = strategist_->take_work(std::move(*earlier))](ScaleFitter& /*fitter*/) -> Completion {
        return [this, advice = work()] {
          for (const Advice& each : advice) adviser_.say(each);
          is_planning_ = false;
        };
      });
  strategist_.reset();
}

/// A model that has thrown may be half updated, so it is abandoned. Later frames use its last good snapshot.
Completion Series::learn(ModelJob job, Lane& lane) {
  const std::shared_ptr<const Snapshot> before = job.snapshot;
  try {
    return [this, update = model_->advance(std::move(job), lane.lattice_search())]() mutable {
      publish(std::move(update));
    };
  } catch (const std::exception& error) {
    model_->abandon();
    return [this, before, why = std::string(error.what())] {
      adviser_.say_once(analysis_failed_warning(why));
      publish({*before});
    };
  }
}

void Series::publish(ModelUpdate update) {
  if (update.cell_was_wrong) processor_->drop_given_cell();
  update.release_frames();
  refined_geometry_ = update.snapshot.geometry;
  if (!update.lattices.empty()) lattices_ = std::move(update.lattices);
  checkpoints_.publish(std::move(update.snapshot));
  // A distance or a resolution would be wrong if the header is.
  if (strategist_ && !adviser_.doubts_header())
    strategist_->learn(*checkpoints_.latest(), lattices_, checkpoints_.end_of_latest_job(),
                       checkpoints_.is_finished());
  for (Advice& advice : update.advice) adviser_.say_once(std::move(advice));
  if (update.corrections) adviser_.hold_corrections(std::move(*update.corrections));
}

SeriesTotals Series::totals() const {
  SeriesTotals totals = counts_.totals();
  if (refined_geometry_) totals.geometry = on_central_panel(*refined_geometry_);
  totals.lattices = lattices_;
  if (!lattices_.empty()) {
    totals.bravais = lattices_.front().bravais;
    totals.cell = lattices_.front().cell;
  }
  if (merges_) totals.reduction = merges_->reduction();
  if (totals.reduction && totals.reduction->merge) {
    const MergeReport& merge = *totals.reduction->merge;
    totals.bravais = merge.bravais;
    totals.cell = merge.cell;
    totals.resolution = merge.resolution;
  }
  return totals;
}

void Series::report_missing(Clock::time_point now, bool all) {
  for (const std::int64_t number : ledger_.give_up(now, all))
    finish({{.number = number, .status = FrameStatus::missing}});
}

bool Series::is_over(Clock::time_point now) const {
  if (!first_end_) return false;
  const bool is_whole = header_.frames_expected == 0
                            ? !ledger_.heard_any()
                            : ledger_.next_hole() >= header_.frames_expected.value_or(max_series_frames);
  if (ledger_.all_ended() && is_whole) return true;
  const Seconds wait = ledger_.all_ended() ? wait_after_end : source_silence;
  return now - *first_end_ >= wait && ledger_.silence(now).value_or(wait) >= wait;
}

void Series::advance(Clock::time_point now, std::optional<Seconds> idle_timeout) {
  if (!end_reason_) {
    report_missing(now, /*all=*/false);
    waiting_.pass_over_overdue(ledger_, checkpoints_, now, context_.most_held_bytes);
    if (is_over(now)) {
      close(EndReason::finished);
    } else if (idle_timeout && !first_end_ && ledger_.silence(now) >= *idle_timeout) {
      close(EndReason::timeout);
    }
  }
  if (ended_) return;
  if (grids_ && !is_continued_) decide_grids(ledger_.silence(now) >= source_silence);
  const bool owes_a_strategy = is_planning_ || (strategist_ && strategist_->is_ready());
  if (end_reason_ && checkpoints_.is_finished() && !waiting_.owes_a_result() && !owes_a_strategy &&
      (!merges_ || merges_->is_finished()))
    end();
}

void Series::decide_grids(bool silent) {
  GridStream stream = silent ? GridStream::silent : GridStream::running;
  if (end_reason_) stream = end_reason_ == EndReason::timeout ? GridStream::paused : GridStream::ended;
  for (Advice& decision : grids_->take_decisions(stream)) adviser_.say(std::move(decision));
}

void Series::close(EndReason reason) {
  if (end_reason_) return;
  report_missing({}, /*all=*/true);
  const bool cut_short = ledger_.next_hole() < header_.frames_expected.value_or(0);
  end_reason_ = reason == EndReason::finished && cut_short ? EndReason::stopped : reason;
}

void Series::report_progress() {
  if (!std::exchange(has_news_, false) || ended_) return;
  SeriesTotals totals = this->totals();
  totals.verdict = adviser_.judge(*info_, totals);
  context_.emit({info_, totals});
}

void Series::end() {
  SeriesTotals totals = this->totals();
  totals.not_sent = std::max<std::int64_t>(header_.frames_expected.value_or(0) - ledger_.next_hole(), 0);
  totals.end_reason = end_reason_;
  // This difference includes the frames that came too late for the model, or that the model held when it
  // failed.
  if (totals.reduction && info_->geometry && !info_->settings.wedges)
    totals.reduction->frames_left_out = totals.count(FrameStatus::ok) - totals.reduction->frames_integrated;
  totals.verdict = adviser_.judge(*info_, totals);
  ended_ = true;
  cache_.reset();
  model_.reset();
  merges_.reset();
  strategist_.reset();
  processor_.reset();
  if (end_reason_ != EndReason::timeout) group_.reset();
  context_.emit({info_, totals});
}

}  // namespace braggd
