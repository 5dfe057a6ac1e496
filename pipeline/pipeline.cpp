#include "pipeline/pipeline.hpp"

#include <spdlog/spdlog.h>
#include <algorithm>
#include <set>

namespace braggd {
namespace {

/// Frames that wait for an absent frame may fill a quarter of the queue's bytes. That keeps one lost frame
/// well short of causing work to be shed.
std::int64_t max_bytes_behind_absent_frame(const PipelineOptions& options) { return options.queue_bytes / 4; }

}  // namespace

Pipeline::Pipeline(const PipelineOptions& options, std::span<Worker> workers,
                   std::vector<SeriesObserver*> observers)
    : options_(options),
      workers_(workers),
      relay_(std::move(observers)),
      table_({.sources = options.sources,
              .reduction = options.reduction,
              .most_held_bytes = max_bytes_behind_absent_frame(options),
              .emit = [this](SeriesEvent event) { relay_.post(std::move(event)); }},
             options.settings) {
  for (const Worker& worker : workers) {
    status_.workers.push_back({worker.name, static_cast<int>(worker.lanes.size())});
    lane_count_ += status_.workers.back().lanes;
  }
  for (std::size_t i = 0; i < workers.size(); ++i) {
    for (const std::unique_ptr<Lane>& lane : workers[i].lanes) {
      threads_.emplace_back(std::bind_front(&Pipeline::run_lane, this), std::ref(*lane),
                            std::cref(workers[i]), std::ref(status_.workers[i]));
    }
  }
  // With two merging threads, one series' final merge does not hold up the next series' live statistics. Both
  // threads use the same worker, because a GPU and the CPU round differently.
  constexpr int merging_threads = 2;
  for (int i = 0; i < merging_threads; ++i)
    threads_.emplace_back(std::bind_front(&Pipeline::run_merger, this),
                          std::shared_ptr(workers.front().make_scale_fitter()));
  threads_.emplace_back(std::bind_front(&Pipeline::run_timer, this));
}

Pipeline::~Pipeline() { shut_down(Seconds(0)); }  // NOLINT(bugprone-exception-escape)

void Pipeline::accept(int source, DetectorMessage message) {
  Lock lock(mutex_);
  if (!accepting_) return;
  const std::string& key = message.series_key;
  if (auto* frame = std::get_if<Frame>(&message.content))
    return accept_frame(lock, source, key, std::move(*frame));
  if (auto* header = std::get_if<SeriesHeader>(&message.content)) {
    accept_start(source, key, std::move(*header));
  } else {
    accept_end(source, key, std::get<SeriesEnd>(message.content));
  }
  advance_all();
}

void Pipeline::accept_start(int source, const std::string& key, SeriesHeader header) {
  // Frames that overtook this start message begin at number 0, or at 1 if frame 0 is late or lost. Strays
  // that begin higher are late frames of an earlier series with the same key, so they are released first.
  if (strays_.contains(key) && table_.find(key) && *strays_.at(key).numbers().begin() > 1)
    release_strays(key);
  table_.start(source, key, std::move(header));
  release_strays(key);
}

void Pipeline::accept_end(int source, const std::string& key, SeriesEnd end) {
  if (end.is_last_message) release_strays(key);
  if (strays_.contains(key)) {
    strays_.at(key).ended_by.insert(source);
  } else if (const std::shared_ptr<Series> series = table_.find(key)) {
    series->hear_end(source, Clock::now());
    if (end.is_last_message) series->close(end.is_cut_short ? EndReason::stopped : EndReason::finished);
  }
}

void Pipeline::accept_frame(Lock& lock, int source, const std::string& key, Frame frame) {
  status_.received_bytes += frame.stored_bytes();
  if (frame.number >= max_series_frames) return drop(table_.find(key).get());
  const std::shared_ptr<Series> series =
      table_.series_for(key, frame, /*follows_strays=*/strays_.contains(key));
  if (!series) return keep_stray(source, key, std::move(frame));
  release_strays(key);

  FrameLedger& ledger = series->ledger();
  if (series->end_reason() || !ledger.hear(source, frame.number, Clock::now())) return drop(series.get());
  // With Overload::wait, three kinds of frame may enter a full queue, since blocking them could stall a
  // series for ever. One is the frame that the queued frames are waiting for. One is a lone jump in number,
  // which may be wrong and so does not show that any earlier frame is lost. The last is a frame of a series
  // that is ending, while no work can be done: the queued frames may be waiting for that series' frame cache.
  const auto is_needed = [&] {
    return series->needs_next(frame.number) || ledger.is_lone_jump(source, frame.number) ||
           (series->has_heard_end() && has_no_work());
  };
  const auto may_enter = [&] {
    return has_room_for(frame) || (options_.overload == Overload::wait &&
                                   (!relay_.is_behind() || status_.queued_frames > 0) && is_needed());
  };
  const auto is_refused = [&] { return series->end_reason() || !ledger.is_open(frame.number); };
  if (options_.overload == Overload::wait && !may_enter() && !is_refused()) {
    ledger.set_held(source, /*held=*/true, Clock::now());
    held_sources_.insert(source);
    advance(series);
    progress_.wait(lock, [&] { return may_enter() || is_refused(); });
    held_sources_.erase(source);
    ledger.set_held(source, /*held=*/false, Clock::now());
  }
  enter(*series, frame, options_.overload == Overload::wait || has_room_for(frame));
  advance(series);
}

void Pipeline::enter(Series& series, const Frame& frame, bool has_room) {
  if (series.end_reason() || !series.ledger().claim(frame.number)) {
    drop(&series);
  } else if (!has_room) {
    series.finish(not_analysed(frame, FrameStatus::skipped, "the queue was full"));
  } else if (series.admit(frame, Clock::now())) {
    count_queued(frame, 1);
  }
}

void Pipeline::drop(Series* series) {
  if (series != nullptr) series->count_dropped();
  ++status_.dropped_frames;
}

/// A stray is a frame that no open series takes. It is kept briefly, since its start message may be behind
/// it.
void Pipeline::keep_stray(int source, const std::string& key, Frame frame) {
  // These limits bound the memory that a confused stream can take. Strays are released early on reaching one.
  constexpr std::size_t max_keys = 8;
  constexpr std::size_t max_frames_per_key = 10000;
  const std::int64_t max_queued_bytes = options_.queue_bytes / 2;  // well below where shedding begins
  if (!strays_.contains(key) && strays_.size() == max_keys) release_strays_older_than(Seconds(0));
  count_queued(frame, 1);
  Strays& strays = strays_.try_emplace(key, Strays{Clock::now()}).first->second;
  strays.frames.push_back({source, std::move(frame)});
  const bool crowded = status_.queued_bytes > max_queued_bytes || strays.frames.size() == max_frames_per_key;
  if (crowded && strays.frames.size() >= frames_that_make_a_series) release_strays(key);
}

/// Hands a key's stray frames to a series, or drops them. They already count as queued, so none is refused
/// for lack of room.
void Pipeline::release_strays(const std::string& key) {
  const auto node = strays_.extract(key);
  if (!node) return;
  const Strays& strays = node.mapped();
  for (const auto& [source, frame] : strays.frames) {
    // This gives the series its image size, if the header had none.
    if (frame.fault.empty()) table_.series_for(node.key(), frame, /*follows_strays=*/true);
  }
  const std::shared_ptr<Series> series = table_.adopt(node.key(), strays);
  if (series->end_reason())
    spdlog::warn("series {}: {} frames came after its end, and are dropped", series->info()->id,
                 strays.frames.size());
  for (const auto& [source, frame] : strays.frames) {
    count_queued(frame, -1);
    if (series->end_reason() || !series->ledger().hear(source, frame.number, Clock::now())) {
      drop(series.get());
    } else {
      enter(*series, frame, /*has_room=*/true);
    }
  }
  for (const int source : strays.ended_by) series->hear_end(source, Clock::now());
  advance(series);
}

void Pipeline::release_strays_older_than(Seconds age) {
  for (auto next = strays_.begin(); next != strays_.end();) {
    const auto& [key, strays] = *next++;
    if (Clock::now() - strays.since >= age) release_strays(key);
  }
}

/// An empty queue takes a frame of any size.
bool Pipeline::has_room_for(const Frame& frame) const {
  if (relay_.is_behind() || status_.queued_frames >= options_.queue_frames) return false;
  return status_.queued_frames == 0 || status_.queued_bytes + frame.stored_bytes() <= options_.queue_bytes;
}

/// Stages are shed before the queue is full, so that whole frames need not be skipped. Indexing is shed
/// first, because it costs the most.
Shed Pipeline::stages_to_shed() const {
  if (options_.overload == Overload::wait) return Shed::nothing;
  // One more frame of the mean size is counted too. Otherwise a queue that holds only a few frames would
  // never seem nearly full.
  const std::int64_t frames = status_.queued_frames;
  const std::int64_t bytes = frames > 1 ? status_.queued_bytes / frames * (frames + 1) : 0;
  const std::int64_t three_quarters_full = options_.queue_bytes / 4 * 3;
  const std::int64_t seven_eighths_full = options_.queue_bytes / 8 * 7;
  if (bytes > seven_eighths_full) return Shed::all_but_spots;
  return bytes > three_quarters_full ? Shed::indexing : Shed::nothing;
}

void Pipeline::count_queued(const Frame& frame, int change) {
  status_.queued_frames += change;
  status_.queued_bytes += change * frame.stored_bytes();
  // Where work is shed, the final merge of one series must not take the cores from the next one's frames.
  if (status_.queued_frames == 0) {
    cores_for_frames_.reset();
  } else if (options_.overload == Overload::shed && !cores_for_frames_) {
    cores_for_frames_.emplace();
  }
}

void Pipeline::advance(const std::shared_ptr<Series>& series) {
  for (const int source : held_sources_) series->ledger().note_unread(source, Clock::now());
  series->advance(Clock::now(), options_.idle_timeout);
  for (ReadyFrame& work : series->take_ready()) {
    ready_.push_back({series, std::move(work)});
    work_ready_.notify_one();
  }
  Tasks tasks = series->take_tasks();
  if (tasks.for_model) {
    lane_tasks_.emplace_front(series, std::move(tasks.for_model));
    work_ready_.notify_one();
  }
  for (Task<Lane>& task : tasks.for_lanes) {
    lane_tasks_.emplace_back(series, std::move(task));
    work_ready_.notify_one();
  }
  for (Task<ScaleFitter>& task : tasks.for_mergers) {
    merge_tasks_.emplace_back(series, std::move(task));
    merge_ready_.notify_one();
  }
  progress_.notify_all();
}

void Pipeline::advance_all() {
  for (const std::shared_ptr<Series>& series : table_.live()) advance(series);
}

/// Frames are batched only when there are more ready frames than lanes, so that a lone frame never waits.
Pipeline::Batch Pipeline::take_batch(int max_frames) {
  const ImageFormat format = ready_.front().work.frame.format;
  const std::size_t wanted = std::min({ready_.size() / lane_count_, batch_image_bytes / format.bytes(),
                                       static_cast<std::size_t>(max_frames)});
  Batch batch{ready_.front().series, ready_.front().work.snapshot, {}, stages_to_shed()};
  do {
    batch.frames.push_back(std::move(ready_.front().work.frame));
    ready_.pop_front();
  } while (batch.frames.size() < wanted && ready_.front().work.snapshot == batch.snapshot &&
           ready_.front().work.frame.format == format);
  return batch;
}

template <class Tool>
void Pipeline::run_task(Lock& lock, TaskQueue<Tool>& queue, Tool& tool) {
  auto [series, task] = std::move(queue.front());
  queue.pop_front();
  lock.unlock();
  const Completion complete = std::exchange(task, {})(tool);
  lock.lock();
  complete();
  if (std::is_same_v<Tool, Lane>) last_progress_ = Clock::now();
  series->note_news();
  advance(series);
  if (std::is_same_v<Tool, ScaleFitter>) series->report_progress();
}

/// A worker whose GPU has failed stops taking work. If every worker has failed, the lanes that are still
/// running continue on their CPU fallback, so that the series can end.
bool Pipeline::should_leave_work_to_others(const Worker& worker) const {
  return worker.is_retired() && !std::ranges::all_of(workers_, &Worker::is_retired);
}

void Pipeline::run_lane(const std::stop_token& stop, Lane& lane, const Worker& worker, WorkerStatus& status) {
  const OnCores beside_device(worker.cores);
  Lock lock(mutex_);
  while (work_ready_.wait(lock, stop, [&] { return !ready_.empty() || !lane_tasks_.empty(); })) {
    if (should_leave_work_to_others(worker)) return work_ready_.notify_all();
    ++busy_lanes_;
    // Tasks go before frames, because later frames wait for the model, and earlier frames hold memory until
    // they are integrated.
    if (lane_tasks_.empty()) {
      run_batch(lock, take_batch(worker.batch_frames), lane, status);
      lock.lock();
    } else {
      Stopwatch stopwatch;
      const WithHelp help(Help::always);
      run_task(lock, lane_tasks_, lane);
      status.busy_seconds += stopwatch.lap();
    }
    --busy_lanes_;
  }
}

void Pipeline::run_merger(const std::stop_token& stop, const std::shared_ptr<ScaleFitter>& fitter) {
  Lock lock(mutex_);
  while (merge_ready_.wait(lock, stop, [&] { return !merge_tasks_.empty(); }))
    run_task(lock, merge_tasks_, *fitter);
}

void Pipeline::run_batch(Lock& lock, const Batch& batch, Lane& lane, WorkerStatus& worker) {
  const bool abandon = abandoning_;
  lock.unlock();
  Stopwatch stopwatch;
  auto frame = batch.frames.begin();
  const auto finish = [&](Analysis analysis) {
    const std::scoped_lock finishing(mutex_);
    ++worker.frames;
    worker.busy_seconds += stopwatch.lap();
    status_.latency_seconds += Seconds(Clock::now() - frame->arrival).count();
    count_queued(*frame, -1);
    last_progress_ = Clock::now();
    recent_frames_.add(
        {batch.series->info(), *frame++, batch.series->finish(std::move(analysis)), batch.snapshot});
    advance(batch.series);
  };
  if (!abandon) return options_.analyse(batch.frames, *batch.snapshot, lane, finish, batch.shed);
  for (const Frame& each : batch.frames)
    finish(not_analysed(each, FrameStatus::skipped, "the daemon was stopped"));
}

void Pipeline::watch_gpus(Seconds passed) {
  std::set<GpuHealth*> watched;
  for (std::size_t i = 0; i < workers_.size(); ++i) {
    GpuHealth* const health = workers_[i].health.get();
    if (health == nullptr) continue;
    if (watched.insert(health).second) health->watch(passed);
    if (health->is_retired() && std::exchange(status_.workers[i].why_retired, health->why_retired()).empty())
      spdlog::error(
          "worker {} ({}) is retired, and its work in flight goes to the CPU: {}; check the GPU with "
          "nvidia-smi, and restart between series",
          i, workers_[i].name, health->why_retired());
  }
}

void Pipeline::run_timer(const std::stop_token& stop) {
  constexpr Seconds tick{0.05};        // well below the shortest timeout, `longest_wait_for_a_frame`
  constexpr int ticks_per_report = 5;  // four progress messages a second
  Lock lock(mutex_);
  std::condition_variable_any only_by_stop;
  for (int ticks = 1; !only_by_stop.wait_for(lock, stop, tick, [&] { return stop.stop_requested(); });
       ticks = ticks % ticks_per_report + 1) {
    release_strays_older_than(source_silence);
    advance_all();
    // Frames that wait for the detector to send an earlier one do not make the pipeline stuck.
    if (has_no_work()) last_progress_ = Clock::now();
    if (ticks < ticks_per_report) continue;
    watch_gpus(ticks_per_report * tick);
    for (const std::shared_ptr<Series>& series : table_.live()) series->report_progress();
  }
}

void Pipeline::wait_until_idle() {
  Lock lock(mutex_);
  progress_.wait(lock, [&] { return table_.live().empty() && strays_.empty(); });
  lock.unlock();
  relay_.flush();
}

void Pipeline::shut_down(Seconds grace) {
  Lock lock(mutex_);
  accepting_ = false;
  release_strays_older_than(Seconds(0));
  for (const std::shared_ptr<Series>& series : table_.live())
    series->close(series->has_heard_end() ? EndReason::finished : EndReason::shutdown);
  advance_all();
  progress_.notify_all();
  progress_.wait_for(lock, grace, [&] { return table_.live().empty(); });
  abandoning_ = true;
  lock.unlock();
  wait_until_idle();
}

void Pipeline::set_defaults(Settings settings) {
  const std::scoped_lock lock(mutex_);
  table_.set_defaults(std::move(settings));
}

std::optional<NextSeries> Pipeline::set_next_series(NextSeries next) {
  const std::scoped_lock lock(mutex_);
  return table_.set_next(std::move(next));
}

std::vector<NextSeries> Pipeline::next_series() const {
  const std::scoped_lock lock(mutex_);
  return table_.next();
}

Revision Pipeline::revise_series(const std::string& id, const UserSettings& settings) {
  const std::scoped_lock lock(mutex_);
  return table_.revise(id, [&](SeriesHeader& header) { header.take(settings); });
}

bool Pipeline::end_group(const std::string& name) {
  Lock lock(mutex_);
  const bool was_in_memory = table_.end_group(name);
  lock.unlock();
  return (options_.reduction.archive && options_.reduction.archive->end(name)) || was_in_memory;
}

std::optional<Preview> Pipeline::preview(bool of_a_hit) const {
  const std::scoped_lock lock(mutex_);
  return recent_frames_.latest(of_a_hit);
}

std::optional<Preview> Pipeline::preview(const std::string& id, std::optional<std::int64_t> frame,
                                         bool of_a_hit) const {
  const std::scoped_lock lock(mutex_);
  return recent_frames_.find(id, frame, of_a_hit);
}

PipelineStatus Pipeline::status() const {
  const std::scoped_lock lock(mutex_);
  PipelineStatus status = status_;
  status.open_series = std::ssize(table_.live());
  const Seconds waited = status.queued_frames > 0 ? Clock::now() - last_progress_ : Seconds(0);
  status.stuck = std::max(waited, relay_.time_held()) > options_.stuck_timeout;
  status.wedged = std::ranges::any_of(
      workers_, [](const Worker& each) { return each.health && each.health->is_wedged(); });
  return status;
}

}  // namespace braggd
