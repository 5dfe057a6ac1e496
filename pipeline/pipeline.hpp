// Takes the detectors' messages, hands their frames to the workers' lanes, and reports the results to the
// observers. A worker is one GPU or the CPU, and a lane is one of a worker's threads.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <set>
#include <thread>
#include <vector>

#include "model/backend/worker.hpp"
#include "model/status/pipeline_status.hpp"
#include "pipeline/event_relay.hpp"
#include "pipeline/recent_frames.hpp"
#include "pipeline/series/series_table.hpp"
#include "support/latest_first.hpp"
#include "support/parallel.hpp"

namespace braggd {

/// What happens as the queue fills. With `shed`, stages of the analysis are left out, and then whole frames
/// are skipped. With `wait`, the sender is blocked.
enum class Overload { shed, wait };

struct PipelineOptions {
  Settings settings;
  int sources = 1;  // endpoints that deliver the detector's stream
  Overload overload = Overload::wait;
  std::int64_t queue_bytes = std::int64_t{2048} << 20;  // compressed frames that wait for analysis
  std::int64_t queue_frames = max_series_frames;        // the most of them, however small they are
  std::optional<Seconds> idle_timeout;                  // a series ends after this long without a frame
  ReductionOptions reduction;
  Analyse analyse = braggd::analyse;
  Seconds stuck_timeout{30};     // unhealthy after this long without progress; far longer than a frame takes
  std::int64_t preview_bytes{};  // the latest frames that are kept for display
};

class Pipeline {
 public:
  /// The workers and the observers must outlive the pipeline.
  Pipeline(const PipelineOptions& options, std::span<Worker> workers, std::vector<SeriesObserver*> observers);
  Pipeline(const Pipeline&) = delete;
  Pipeline& operator=(const Pipeline&) = delete;
  ~Pipeline();  // NOLINT(bugprone-exception-escape): only if memory runs out

  /// Each source calls from one thread.
  void accept(int source, DetectorMessage message);

  /// Returns once every series has ended and the observers have received all its events.
  void wait_until_idle();

  /// Takes no more messages, and ends every series. Frames that no worker has begun after `grace` are
  /// skipped.
  void shut_down(Seconds grace);

  /// Replaces the options' settings, for series that start after this call.
  void set_defaults(Settings settings);
  /// Keeps settings for a series that has yet to start. Returns any earlier settings that they replace.
  std::optional<NextSeries> set_next_series(NextSeries next);
  [[nodiscard]] std::vector<NextSeries> next_series() const;
  Revision revise_series(const std::string& id, const UserSettings& settings);

  /// Later series that name the group begin a new one. Returns false if there is no such group.
  bool end_group(const std::string& name);

  /// The latest frame that was analysed, or the latest hit.
  [[nodiscard]] std::optional<Preview> preview(bool of_a_hit) const;
  /// The same for one series, or one of its frames. Empty if that is no longer kept.
  [[nodiscard]] std::optional<Preview> preview(const std::string& id, std::optional<std::int64_t> frame,
                                               bool of_a_hit) const;
  [[nodiscard]] PipelineStatus status() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Job {
    std::shared_ptr<Series> series;
    ReadyFrame work;
  };

  /// Frames of one series, with one snapshot and one image format, that a lane analyses together.
  struct Batch {
    std::shared_ptr<Series> series;
    std::shared_ptr<const Snapshot> snapshot;
    std::vector<Frame> frames;
    Shed shed{};
  };
  template <class Tool>
  using TaskQueue = std::deque<std::pair<std::shared_ptr<Series>, Task<Tool>>>;

  void accept_start(int source, const std::string& key, SeriesHeader header);
  void accept_end(int source, const std::string& key, SeriesEnd end);
  void accept_frame(Lock& lock, int source, const std::string& key, Frame frame);
  void keep_stray(int source, const std::string& key, Frame frame);
  void release_strays(const std::string& key);
  void release_strays_older_than(Seconds age);
  void enter(Series& series, const Frame& frame, bool has_room);
  void drop(Series* series);
  [[nodiscard]] bool has_room_for(const Frame& frame) const;
  [[nodiscard]] bool has_no_work() const { return busy_lanes_ == 0 && ready_.empty() && lane_tasks_.empty(); }
  [[nodiscard]] Shed stages_to_shed() const;
  void count_queued(const Frame& frame, int change);
  void advance(const std::shared_ptr<Series>& series);
  void advance_all();
  Batch take_batch(int max_frames);
  void run_lane(const std::stop_token& stop, Lane& lane, const Worker& worker, WorkerStatus& status);
  [[nodiscard]] bool should_leave_work_to_others(const Worker& worker) const;
  void watch_gpus(Seconds passed);
  void run_merger(const std::stop_token& stop, const std::shared_ptr<ScaleFitter>& fitter);
  template <class Tool>
  void run_task(Lock& lock, TaskQueue<Tool>& queue, Tool& tool);
  void run_batch(Lock& lock, const Batch& batch, Lane& lane, WorkerStatus& worker);
  void run_timer(const std::stop_token& stop);

  PipelineOptions options_;
  std::span<const Worker> workers_;
  EventRelay relay_;
  int lane_count_{};

  mutable std::mutex mutex_;  // guards every member below
  LatestFirst work_ready_;
  std::condition_variable_any merge_ready_;
  std::condition_variable_any progress_;  // signals room in the queue, or a change in a series
  SeriesTable table_;
  std::map<std::string, Strays> strays_;  // by series key; their frames count as queued
  std::deque<Job> ready_;
  TaskQueue<Lane> lane_tasks_;
  TaskQueue<ScaleFitter> merge_tasks_;
  PipelineStatus status_;
  std::set<int> held_sources_;  // each waits for room in the queue
  int busy_lanes_{};
  std::optional<HelpersPaused> cores_for_frames_;
  Clock::time_point last_progress_ = Clock::now();  // when work last finished, or there was none to do
  RecentFrames recent_frames_{options_.preview_bytes};
  bool accepting_ = true;
  bool abandoning_{};  // the shutdown's grace period is over, so queued frames are skipped

  std::vector<std::jthread> threads_;  // declared last, so that the threads stop first
};

}  // namespace braggd
