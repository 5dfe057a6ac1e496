// Merges a series again and again while it runs, and once more from the start when it is over. It is called
// under the pipeline's lock, and does its work in tasks.
#pragma once

#include "pipeline/advice/adviser.hpp"
#include "pipeline/reduction/collector.hpp"

namespace braggd {

enum class SeriesPhase { open, closed, learnt };

class Reducer {
 public:
  /// The series is the last of `group`. The context and the adviser must outlive it.
  Reducer(std::shared_ptr<const SeriesInfo> info, SeriesContext& context, GroupMembers group,
          Adviser& adviser);

  /// Nothing will be merged. The text completes "The data were not merged, since".
  void give_up(std::string why) { why_given_up_ = std::move(why); }

  /// Takes its part of each of the model's updates.
  void take(ModelUpdate& update) { collector_->take(update); }
  /// Once the series is `learnt`, no more updates come. `reached` is the first frame that has not been
  /// analysed.
  void take_tasks(Tasks& tasks, SeriesPhase phase, std::int64_t reached);

  [[nodiscard]] Reduction reduction() const;
  [[nodiscard]] bool holds_frames() const { return !collector_->is_idle(); }
  [[nodiscard]] bool is_finished() const { return final_done_ && !live_running_; }

 private:
  [[nodiscard]] std::vector<Collected> collected_by_group() const;

  Task<ScaleFitter> live_merge();
  Task<ScaleFitter> final_merge();
  void take_outcome(const MergeOutcome& outcome, std::int64_t frames);
  void advise_if_enough();

  std::shared_ptr<const SeriesInfo> info_;
  SeriesContext& context_;
  Adviser& adviser_;
  GroupMembers group_;
  std::unique_ptr<Collector> collector_;
  Reduction merged_;           // the fields that merging gives
  std::int64_t live_count_{};  // the intensities that the latest live merge was given
  std::int64_t reached_{};
  Clock::time_point live_due_;
  bool live_running_{}, final_begun_{}, final_done_{};
  std::string why_given_up_;
};

}  // namespace braggd
