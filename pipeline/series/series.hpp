// A series is one acquisition: the frames between a detector's start and end messages. A Series has no
// threads of its own. The pipeline runs its tasks, and passes it the time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "model/experiment/detector_message.hpp"
#include "model/results/series.hpp"
#include "pipeline/advice/adviser.hpp"
#include "pipeline/advice/strategist.hpp"
#include "pipeline/frames/analysis.hpp"
#include "pipeline/learning/checkpoints.hpp"
#include "pipeline/learning/series_model.hpp"
#include "pipeline/merging/merge_scheduler.hpp"
#include "pipeline/series/frame_counts.hpp"
#include "pipeline/series/frame_ledger.hpp"
#include "pipeline/series/series_context.hpp"
#include "pipeline/series/waiting_frames.hpp"

namespace braggd {

class Series;

/// A series may follow on from another in one of two ways.
struct SeriesOrigin {
  const Series* revised{};  // a series with no frames yet, which this one replaces with other settings
  Series* continued{};      // a closed series whose later frames this one takes
};

class Series {
 public:
  /// The context must outlive the series.
  Series(SeriesHeader header, std::int64_t first_frame, SeriesContext& context, SeriesOrigin origin = {});

  [[nodiscard]] const std::shared_ptr<const SeriesInfo>& info() const { return info_; }

  [[nodiscard]] const SeriesHeader& header() const { return header_; }
  [[nodiscard]] FrameLedger& ledger() { return ledger_; }

  /// Returns false if this source has already sent a start message. The message is then a repeat, or the
  /// detector has restarted.
  bool hear_start(int source) { return started_by_.insert(source).second; }
  void hear_end(int source, Clock::time_point now);

  [[nodiscard]] bool has_heard_end() const { return first_end_.has_value(); }

  /// Whether this is the frame that the series' model needs next.
  [[nodiscard]] bool needs_next(std::int64_t frame) const { return frame == checkpoints_.next_frame(); }

  /// Takes a frame that has been claimed in the ledger. Returns true if the frame waits for a worker, and
  /// false if it was reported as corrupt at once.
  bool admit(Frame frame, Clock::time_point now);
  /// Reports a frame's result, and passes its frame update to the model. Call it exactly once for each frame.
  std::shared_ptr<const FrameResult> finish(Analysis analysis);

  void count_dropped() { counts_.add_dropped(); }

  /// The admitted frames whose checkpoints have been reached.
  std::vector<ReadyFrame> take_ready();

  /// The work on the model, integration and merging that is ready to run. The series must outlive the tasks.
  Tasks take_tasks();

  /// Reports lost frames as missing, and closes or ends the series when that is due.
  void advance(Clock::time_point now, std::optional<Seconds> idle_timeout);
  void report_progress();
  /// Marks the totals as changed, so that `report_progress` sends them.
  void note_news() { has_news_ = true; }

  /// Stops taking frames. The series ends once the frames that it already has are finished.
  void close(EndReason reason);

  [[nodiscard]] std::optional<EndReason> end_reason() const { return end_reason_; }
  [[nodiscard]] bool has_ended() const { return ended_; }

 private:
  void watch_grids(Series* continued);
  void warn_of_settings();
  void take_size(ImageSize size);
  [[nodiscard]] std::string fault_of(const Frame& frame) const;
  void start_model();
  Completion learn(ModelJob job, Lane& lane);
  void publish(ModelUpdate update);
  void plan_strategy(Tasks& tasks);
  void report_missing(Clock::time_point now, bool all);
  [[nodiscard]] bool is_over(Clock::time_point now) const;
  [[nodiscard]] SeriesTotals totals() const;
  void decide_grids(bool silent);
  void end();

  SeriesHeader header_;
  std::shared_ptr<const SeriesInfo> info_;
  SeriesContext& context_;
  Adviser adviser_;
  FrameLedger ledger_;
  Checkpoints checkpoints_;
  WaitingFrames waiting_;
  std::shared_ptr<CacheClaim> cache_;
  std::shared_ptr<Group> group_;  // if it has no name; kept after a timeout, for a continuation to join
  std::unique_ptr<Processor> processor_;  // freed when the series ends, as are `model_` and `merges_`
  std::optional<SeriesModel> model_;      // made when the first frame arrives
  std::optional<MergeScheduler> merges_;  // empty if the series' intensities are not kept
  std::shared_ptr<GridWatcher> grids_;    // shared with a continuation, which then makes the decisions
  std::optional<Strategist> strategist_;  // empty if no strategy is wanted, and once it is given
  std::optional<Geometry> refined_geometry_;
  std::vector<Lattice> lattices_;
  FrameCounts counts_;
  std::set<int> started_by_;                    // the sources that have sent a start message
  std::optional<Clock::time_point> first_end_;  // when the first end message arrived
  std::optional<EndReason> end_reason_;
  std::int64_t analysed_end_{};  // one more than the highest frame number that was analysed
  bool has_news_{}, is_continued_{}, is_planning_{}, ended_{};
};

}  // namespace braggd
