// One series, from its start to its end. It has no threads: the pipeline runs its tasks, and tells it the
// time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "model/experiment/detector_message.hpp"
#include "model/results/series.hpp"
#include "pipeline/advice/adviser.hpp"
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
  const Series* revised{};  // it has had no frame, and this one takes its place with other settings
  Series* continued{};      // it was closed, and its frames have gone on
};

class Series {
 public:
  /// The context must outlive it.
  Series(SeriesHeader header, std::int64_t first_frame, SeriesContext& context, SeriesOrigin origin = {});

  [[nodiscard]] const std::shared_ptr<const SeriesInfo>& info() const { return info_; }

  [[nodiscard]] const SeriesHeader& header() const { return header_; }
  [[nodiscard]] FrameLedger& ledger() { return ledger_; }

  /// False if this source has already sent a start: the detector has then begun again.
  bool hear_start(int source) { return started_by_.insert(source).second; }
  void hear_end(int source, Clock::time_point now);

  [[nodiscard]] bool has_heard_end() const { return first_end_.has_value(); }

  /// Whether this is the frame that the series' model needs next.
  [[nodiscard]] bool needs_next(std::int64_t frame) const { return frame == checkpoints_.next_frame(); }

  /// These take a frame that the ledger has let be claimed. `admit` is true if the frame now waits for a
  /// worker.
  bool admit(Frame frame, Clock::time_point now);
  std::shared_ptr<const FrameResult> finish(Analysis analysis);

  void count_dropped() { counts_.add_dropped(); }

  /// The admitted frames whose checkpoints have been reached.
  std::vector<ReadyFrame> take_ready();

  /// The work on its model and its reduction that can now be done. The series must outlive it.
  Tasks take_tasks();

  /// Reports frames that are now missing, and closes or ends the series if its time has come.
  void advance(Clock::time_point now, std::optional<Seconds> idle_timeout);
  void report_progress();
  /// After a task of its own has completed.
  void note_news() { has_news_ = true; }

  /// No more frames are taken. The series ends when those that it has are finished.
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
  GroupMembers group_;                    // kept after a timeout, for a continuation to join
  std::unique_ptr<Processor> processor_;  // this and the next two go when the series ends
  std::optional<SeriesModel> model_;      // it comes with the first frame
  std::optional<MergeScheduler> merges_;  // empty if the series' intensities are not kept
  std::shared_ptr<GridWatcher> grids_;    // shared with a continuation, which then makes the decisions
  std::optional<Geometry> refined_geometry_;
  std::vector<Lattice> lattices_;
  FrameCounts counts_;
  std::set<int> started_by_;
  std::optional<Clock::time_point> first_end_;
  std::optional<EndReason> end_reason_;
  std::int64_t reached_{};  // one beyond the latest frame that was analysed
  bool has_news_{}, is_continued_{}, ended_{};
};

}  // namespace braggd
