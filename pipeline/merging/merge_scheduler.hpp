// Schedules the live merges, which are repeated while a series runs, and the final merge, which starts afresh
// at its end. The scheduler is called under the pipeline's lock, and does its work in tasks.
#pragma once

#include "pipeline/advice/adviser.hpp"
#include "pipeline/merging/groups.hpp"
#include "pipeline/modes/processor.hpp"

namespace braggd {

/// A series is `open` while it takes frames, and then `closed`. It is `learnt` once its model (the mask,
/// geometry and lattices that are learnt from the frames) has taken in the last frame and is final. Frames
/// may still be waiting for integration then.
enum class SeriesPhase { open, closed, learnt };

class MergeScheduler {
 public:
  /// The series is merged with the members of its group that started before it. The processor, the adviser
  /// and the options must outlive the scheduler. `emit` gets the final merge.
  MergeScheduler(std::shared_ptr<const SeriesInfo> info, Processor& processor, Membership membership,
                 Adviser& adviser, std::function<void(SeriesEvent)> emit, const ReductionOptions& options);

  /// Skips the final merge for a reason that is not an error, such as having no frame cache. The text
  /// completes "The data were not merged, since".
  void give_up(std::string why) { why_given_up_ = std::move(why); }

  /// Adds a live or final merge to `tasks`, if one is due. `reached` is one more than the highest frame
  /// number that was analysed.
  void take_tasks(Tasks& tasks, SeriesPhase phase, std::int64_t reached);

  /// The processor's counts of integrated frames, with the results of the latest merge.
  [[nodiscard]] Reduction reduction() const;
  /// The rotations of the group's earlier series. Empty until they are all integrated.
  [[nodiscard]] std::optional<std::vector<Dataset>> earlier_rotations() const;
  [[nodiscard]] bool is_finished() const { return final_done_ && !live_running_; }

 private:
  [[nodiscard]] std::span<const std::shared_ptr<GroupMember>> earlier_members() const;
  [[nodiscard]] bool earlier_are_complete() const;
  /// The earlier members, and then this series.
  [[nodiscard]] std::vector<Intensities> intensities_of_group() const;
  void update_own_member(SeriesPhase phase);
  Task<ScaleFitter> read_archive();
  /// Called without the lock. Returns why the series could not be saved, or nothing.
  [[nodiscard]] std::string save(const MergeMember& own) const;

  Task<ScaleFitter> read_references();
  Task<ScaleFitter> live_merge();
  Task<ScaleFitter> final_merge();
  /// Called without the lock.
  std::vector<Advice> finish(MergeOutcome& outcome, std::vector<Intensities> group,
                             ScaleFitter& fitter) const;
  /// `frames` is how many of the series' frames had been integrated when the merge began.
  void take_outcome(const MergeOutcome& outcome, std::span<const Intensities> group, std::int64_t frames);
  void advise_if_enough();

  std::shared_ptr<const SeriesInfo> info_;
  Processor& processor_;
  Adviser& adviser_;
  std::shared_ptr<Group> group_;
  std::shared_ptr<GroupMember> own_;
  std::function<void(SeriesEvent)> emit_;
  const ReductionOptions& options_;
  std::optional<std::vector<ReferenceFile>> references_;  // empty until they have been read
  Reduction merged_;                                      // only the fields that merging fills in
  std::int64_t live_count_{};  // how many intensities the latest live merge was given
  std::int64_t reached_{};
  Clock::time_point live_due_;
  bool reading_begun_{}, live_running_{}, final_begun_{}, final_done_{};
  std::string why_given_up_;
};

}  // namespace braggd
