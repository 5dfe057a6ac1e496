#include "pipeline/series/series.hpp"

#include <spdlog/spdlog.h>

#include <utility>

#include "pipeline/series/setup.hpp"

namespace braggd {

Series::Series(SeriesHeader header, std::int64_t first_frame, SeriesContext& context, const Series* revises)
    : header_(std::move(header)),
      info_(std::make_shared<const SeriesInfo>(
          describe_series(header_, first_frame, revises != nullptr ? revises->info_.get() : nullptr))),
      context_(context),
      ledger_(first_frame, context.sources),
      checkpoints_(first_frame, initial_snapshot(header_, *info_, context.reduction.stills)),

      reducer_(info_->mode == Mode::rotation || context.reduction.stills
                   ? std::make_unique<Reducer>(info_, context)
                   : nullptr),
      refined_geometry_(info_->geometry) {
  context_.emit({info_, SeriesStarted{}});
  std::vector<std::string> problems = bad_settings(header_, info_->settings);
  if (info_->mode == Mode::grid)
    std::ranges::copy(grids_.emplace(*info_, context.grids).problems(), std::back_inserter(problems));
  for (const std::string& problem : problems) advise({"bad_settings", "A setting was left out. " + problem});
  header_.bad_settings.clear();
  if (revises != nullptr) {
    ledger_ = revises->ledger_;
    started_by_ = revises->started_by_;
    first_end_ = revises->first_end_;
  }
  if (!info_->geometry && !lacks_only_size(header_, info_->settings) &&
      (revises == nullptr || revises->info_->geometry)) {
    advise({"no_geometry", "Spots are counted but not indexed, since these are not known: " +
                               missing_geometry(header_, info_->settings) + "."});
  }
}

void Series::hear_end(int source, Clock::time_point now) {
  ledger_.hear_end(source);
  first_end_ = first_end_.value_or(now);
}

bool Series::is_waiting_for(std::int64_t frame) const {
  // Frames up to the horizon are needed too: only they can show that the next one is lost.
  return ledger_.next_hole() == checkpoints_.next_frame() && frame <= ledger_.next_hole() + reorder_horizon;
}

/// The header had none, and a damaged frame or a missing geometry has kept the series from being revised.
void Series::take_size(ImageSize size) {
  if (lacks_only_size(header_, info_->settings))
    advise({"no_geometry",
            "Spots are counted but not indexed, since neither the start nor the first frame gave the image "
            "size."});
  header_.size = size;
  checkpoints_.set_initial_mask(initial_mask(size, header_.mask.get(), info_->settings.mask.get()));
}

std::string Series::fault_of(const Frame& frame) const {
  const ImageSize size = frame.format.size;
  if (!frame.fault.empty() || size == header_.size) return frame.fault;
  return fmt::format("the image is {} x {}, in a series of {} x {}", size.width, size.height,
                     header_.size->width, header_.size->height);
}

bool Series::admit(Frame frame) {
  if (!header_.size && frame.fault.empty()) take_size(frame.format.size);
  if (std::string fault = fault_of(frame); !fault.empty()) {
    finish(not_analysed(frame, FrameStatus::corrupt, std::move(fault)));
    return false;
  }
  if (grids_) grids_->expect(frame.number);
  waiting_.emplace(frame.number, std::move(frame));
  return true;
}

std::shared_ptr<const FrameResult> Series::finish(Analysis analysis) {
  const std::int64_t number = analysis.result.number;
  const FrameStatus status = analysis.result.status;
  const std::string why = analysis.result.fault.empty() ? "" : ": " + analysis.result.fault;
  tally_.add(analysis.result);
  has_news_ = true;
  checkpoints_.learn(number, std::move(analysis.lesson));
  auto result = std::make_shared<const FrameResult>(std::move(analysis.result));
  context_.emit({info_, result});
  if (grids_) grids_->add(*result);
  if (status == FrameStatus::ok) reached_ = std::max(reached_, number + 1);
  if (status != FrameStatus::ok && !std::exchange(warned_of_loss_, true)) {
    advise({"frames_lost",
            fmt::format("Frame {} is {}{}. The summary counts any others.", number, name(status), why),
            {{"frame", number}}});
  }
  if (result->shed != Shed::nothing && !std::exchange(warned_of_shedding_, true)) {
    advise({"work_shed",
            fmt::format("Frames come faster than they can be analysed, so from frame {} some are not "
                        "indexed. The summary counts them.",
                        number),
            {{"frame", number}}});
  }
  return result;
}

std::vector<ReadyFrame> Series::take_ready() {
  std::vector<ReadyFrame> ready;
  while (!waiting_.empty()) {
    const std::int64_t first = waiting_.begin()->first;
    std::shared_ptr<const Snapshot> snapshot = checkpoints_.snapshot_for(first);
    if (!snapshot && grids_ && grids_->is_awaited(first))
      snapshot = checkpoints_.snapshot_despite(first, ledger_.next_hole());
    if (!snapshot) break;
    ready.push_back({std::move(waiting_.extract(waiting_.begin()).mapped()), std::move(snapshot)});
  }
  return ready;
}

/// It may have to be called again, once another series has let its cache go.
void Series::start_model() {
  if (reducer_ && info_->geometry && ledger_.heard_any()) {
    if (context_.caches.is_worth_waiting()) return;
    cache_ = context_.caches.claim();
    if (!cache_) {
      advise({"no_frame_cache",
              fmt::format("{} other series are running, so this one keeps no frames: {}.", FrameCaches::most,
                          info_->mode == Mode::rotation ? "it is indexed, but not merged"
                                                        : "its first hits are not analysed again")});
    }
  }
  model_.emplace(checkpoints_.latest(), *info_, cache_ ? context_.reduction.cache_bytes : 0);
}

Tasks Series::take_tasks() {
  Tasks tasks;
  if (!model_ && !ended_ && (end_reason_ || ledger_.heard_any())) start_model();
  if (!model_) return tasks;
  if (cache_) cache_->closing = end_reason_.has_value();
  if (checkpoints_.is_finished() && !(reducer_ && reducer_->holds_frames())) cache_.reset();
  if (std::optional<ModelJob> job =
          checkpoints_.take_job(end_reason_ && checkpoints_.next_frame() == ledger_.next_hole()))
    tasks.for_model = [this, job = std::move(*job)](Lane& lane) mutable {
      return learn(std::move(job), lane);
    };
  const SeriesPhase unlearnt = end_reason_ ? SeriesPhase::closed : SeriesPhase::open;
  if (reducer_)
    reducer_->take_tasks(tasks, checkpoints_.is_finished() ? SeriesPhase::learnt : unlearnt, reached_);
  return tasks;
}

Completion Series::learn(ModelJob job, Lane& lane) {
  ModelUpdate update{*job.snapshot};
  try {
    update = model_->advance(std::move(job), lane.lattice_search());
  } catch (const std::exception& error) {
    spdlog::error("series {}: its model stays as it was, since learning failed: {}", info_->id, error.what());
  }
  return [this, update = std::move(update)]() mutable { publish(std::move(update)); };
}

void Series::publish(ModelUpdate update) {
  if (reducer_) reducer_->take(update);
  refined_geometry_ = update.snapshot.geometry;
  if (!update.lattices.empty()) lattices_ = std::move(update.lattices);
  checkpoints_.publish(std::move(update.snapshot));
  for (Advice& advice : update.advice) advise(std::move(advice));
}

SeriesTotals Series::totals() const {
  SeriesTotals totals = tally_.totals();
  totals.geometry = refined_geometry_;
  totals.lattices = lattices_;
  if (!lattices_.empty()) {
    totals.bravais = lattices_.front().bravais;
    totals.cell = lattices_.front().cell;
  }
  if (reducer_) totals.reduction = reducer_->reduction();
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

void Series::advance(Clock::time_point now, std::optional<Seconds> idle_timeout) {
  if (!end_reason_) {
    report_missing(now, false);
    const std::optional<Seconds> silence = ledger_.silence(now);
    const bool quiet = silence.value_or(source_silence) >= source_silence;
    if (ledger_.all_ended() || (first_end_ && now - *first_end_ >= source_silence && quiet)) {
      close(EndReason::finished);
    } else if (idle_timeout && silence && *silence >= *idle_timeout) {
      close(EndReason::timeout);
    }
  }
  if (grids_) decide_grids(ledger_.silence(now) >= source_silence);
  if (end_reason_ && !ended_ && checkpoints_.is_finished() && (!reducer_ || reducer_->is_finished())) end();
}

void Series::decide_grids(bool silent) {
  for (Advice& decision : grids_->take_decisions(silent, end_reason_.has_value()))
    advise(std::move(decision));
}

void Series::close(EndReason reason) {
  if (end_reason_) return;
  report_missing({}, true);
  const bool cut_short = ledger_.next_hole() < header_.frames_expected.value_or(0);
  end_reason_ = reason == EndReason::finished && cut_short ? EndReason::stopped : reason;
}

void Series::report_progress() {
  if (std::exchange(has_news_, false) && !ended_) context_.emit({info_, totals()});
}

void Series::advise(Advice advice) { context_.emit({info_, std::move(advice)}); }

void Series::end() {
  SeriesTotals totals = this->totals();
  totals.not_sent = std::max<std::int64_t>(header_.frames_expected.value_or(0) - ledger_.next_hole(), 0);
  totals.end_reason = end_reason_;
  if (const std::int64_t analysed = totals.count(FrameStatus::ok); analysed > 0 && totals.hits == 0) {
    advise({"no_diffraction",
            fmt::format("None of the {} frames has {} spots.", analysed, spots_for_a_hit),
            {{"frames", analysed}}});
  }
  ended_ = true;
  cache_.reset();
  model_.reset();
  reducer_.reset();
  context_.emit({info_, totals});
}

}  // namespace braggd
