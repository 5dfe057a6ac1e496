// Takes detectors' messages, deals their frames to the workers' lanes, and tells observers the results.
#pragma once

#include <condition_variable>
#include <deque>
#include <mutex>
#include <thread>
#include <vector>

#include "model/backend/worker.hpp"
#include "model/status/pipeline_status.hpp"
#include "pipeline/event_relay.hpp"
#include "pipeline/series/series_table.hpp"

namespace braggd {

/// What happens as the queue fills: stages are left out and then frames are skipped, or the sender waits.
enum class Overload { shed, wait };

struct PipelineOptions {
  Settings settings;
  int sources = 1;
  Overload overload = Overload::wait;
  std::int64_t queue_bytes = std::int64_t{2048} << 20;
  std::optional<Seconds> idle_timeout;
  ReductionOptions reduction;
  Analyse analyse = braggd::analyse;
  Seconds stuck_timeout{30};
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

  /// Returns once every series has ended and the observers have been told.
  void wait_until_idle();

  /// Takes no more messages, and ends every series. Frames that no worker has begun after `grace` are
  /// skipped.
  void shut_down(Seconds grace);

  /// In place of the options' settings, for series that start from now on.
  void set_defaults(Settings settings);
  /// Returns the settings that these replace.
  std::optional<NextSeries> set_next_series(NextSeries next);
  [[nodiscard]] std::vector<NextSeries> next_series() const;
  Revision revise_series(const std::string& id, const UserSettings& settings);

  /// The frame that was analysed last, or the hit that was.
  [[nodiscard]] std::optional<Preview> preview(bool of_a_hit) const;
  [[nodiscard]] PipelineStatus status() const;

 private:
  using Lock = std::unique_lock<std::mutex>;

  struct Job {
    std::shared_ptr<Series> series;
    ReadyFrame work;
  };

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
  [[nodiscard]] Shed stages_to_shed() const;
  void count_queued(const Frame& frame, int change);
  void advance(const std::shared_ptr<Series>& series);
  void advance_all();
  Batch take_batch(int most_frames);
  void run_lane(const std::stop_token& stop, Lane& lane, const Worker& worker, WorkerStatus& status);
  [[nodiscard]] bool may_rest(const Worker& worker) const;
  void watch_gpus(Seconds passed);
  void run_merger(const std::stop_token& stop, const std::shared_ptr<ScaleFitter>& fitter);
  template <class Tool>
  void run_task(Lock& lock, TaskQueue<Tool>& queue, Tool& tool);
  void run_batch(Lock& lock, const Batch& batch, Lane& lane, WorkerStatus& worker);
  void keep_time(const std::stop_token& stop);

  PipelineOptions options_;
  std::span<const Worker> workers_;
  EventRelay relay_;
  int lane_count_{};

  mutable std::mutex mutex_;  // guards all below
  std::condition_variable_any work_ready_, merge_ready_;
  std::condition_variable_any progress_;  // room in the queue, or a series that opened or ended
  SeriesTable table_;
  std::map<std::string, Strays> strays_;  // by series key; their frames count as queued
  std::deque<Job> ready_;
  TaskQueue<Lane> lane_tasks_;
  TaskQueue<ScaleFitter> merge_tasks_;
  PipelineStatus status_;
  int busy_lanes_{};
  Clock::time_point last_alive_ = Clock::now();  // when work was last finished, or none could be done
  std::optional<Preview> latest_frame_, latest_hit_;
  bool accepting_ = true;
  bool abandoning_{};

  std::vector<std::jthread> threads_;  // last, so that they stop first
};

}  // namespace braggd
