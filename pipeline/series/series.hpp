// One series, from its start to its end. It has no threads: the pipeline runs its tasks, and tells it the
// time.
#pragma once

#include <functional>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "model/detector_message.hpp"
#include "model/series.hpp"
#include "pipeline/reduction/reducer.hpp"
#include "pipeline/series/checkpoints.hpp"
#include "pipeline/series/frame_ledger.hpp"
#include "pipeline/series/tally.hpp"

namespace braggd {

struct ReadyFrame {
  Frame frame;
  std::shared_ptr<const Snapshot> snapshot;
};

class Series {
 public:
  /// The context must outlive it. It may take the place of a series that has had no frame, with other
  /// settings.
  Series(SeriesHeader header, std::int64_t first_frame, SeriesContext& context,
         const Series* revises = nullptr);

  [[nodiscard]] const std::shared_ptr<const SeriesInfo>& info() const { return info_; }

  [[nodiscard]] const SeriesHeader& header() const { return header_; }
  [[nodiscard]] FrameLedger& ledger() { return ledger_; }

  /// False if this source has already sent a start: the detector has then begun again.
  bool hear_start(int source) { return started_by_.insert(source).second; }
  void hear_end(int source, Clock::time_point now);

  /// Whether the series cannot go on without this frame, so that a full queue must not keep it out.
  [[nodiscard]] bool is_waiting_for(std::int64_t frame) const;

  /// These take a frame that the ledger has let be claimed. `admit` is true if the frame now waits for a
  /// worker.
  bool admit(Frame frame);
  std::shared_ptr<const FrameResult> finish(Analysis analysis);

  void count_dropped() { tally_.add_dropped(); }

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
  void take_size(ImageSize size);
  [[nodiscard]] std::string fault_of(const Frame& frame) const;
  void start_model();
  Completion learn(ModelJob job, Lane& lane);
  void publish(ModelUpdate update);
  void report_missing(Clock::time_point now, bool all);
  [[nodiscard]] SeriesTotals totals() const;
  void decide_grids(bool silent);
  void advise(Advice advice);
  void end();

  SeriesHeader header_;
  std::shared_ptr<const SeriesInfo> info_;
  SeriesContext& context_;
  FrameLedger ledger_;
  Checkpoints checkpoints_;
  std::shared_ptr<CacheClaim> cache_;
  std::optional<SeriesModel> model_;  // it comes with the first frame; these two go when the series ends
  std::unique_ptr<Reducer> reducer_;
  std::optional<GridWatcher> grids_;
  std::optional<Geometry> refined_geometry_;
  std::vector<Lattice> lattices_;
  Tally tally_;
  std::map<std::int64_t, Frame> waiting_;  // for their checkpoints
  std::set<int> started_by_;
  std::optional<Clock::time_point> first_end_;
  std::optional<EndReason> end_reason_;
  std::int64_t reached_{};  // one beyond the latest frame that was analysed
  bool warned_of_loss_{}, warned_of_shedding_{}, has_news_{}, ended_{};
};

}  // namespace braggd
