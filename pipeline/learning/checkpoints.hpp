// A series' model advances by frame number, never by the clock: checkpoint C holds what frames before
// C taught, and which checkpoint a frame uses depends on its number alone. So results are the same at
// any rate, in any order of arrival, and on any number of workers.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "model/results/snapshot.hpp"
#include "pipeline/modes/model_step.hpp"

namespace braggd {

/// How far a frame's checkpoint lies behind it, at least, once the series is under way.
constexpr std::int64_t checkpoint_lag = 256;

/// The checkpoint for the frame at this position in its series. At first the lag is shorter (half the
/// position), so that a series of a few frames learns too.
std::int64_t checkpoint_for(std::int64_t position, std::int64_t spacing);

/// In frames: a power of two up to 64, and no more than a few degrees of a rotation.
std::int64_t checkpoint_spacing(double step_rad);

class Checkpoints {
 public:
  Checkpoints(std::int64_t first_frame, Snapshot initial);

  /// For a series whose image size was not known at its start.
  void set_initial_mask(std::shared_ptr<const PixelMask> mask);

  [[nodiscard]] const std::shared_ptr<const Snapshot>& latest() const { return current_; }

  /// A frame's analysis needs the frame updates of the frames below this one.
  [[nodiscard]] std::int64_t needed_below(std::int64_t frame) const {
    return first_frame_ + checkpoint_for(frame - first_frame_, spacing_);
  }

  /// Null until the frames before this frame's checkpoint have all been learnt from.
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot_for(std::int64_t frame) const;

  /// Once for every frame, in any order. A frame that was lost teaches an empty frame update.
  void learn(std::int64_t frame, FrameUpdate frame_update);

  /// The first frame that has not handed in its frame update.
  [[nodiscard]] std::int64_t next_frame() const { return first_frame_ + learnt_; }

  /// The work that reaches the next checkpoint, once its frame updates are in and the job before it is
  /// published. With `all_in`, no more frame updates will come, and one last job takes those that are left.
  std::optional<ModelJob> take_job(bool all_in);
  void publish(Snapshot snapshot);

  /// Whether the last job is published.
  [[nodiscard]] bool is_finished() const { return last_taken_ && !job_running_; }

 private:
  std::int64_t first_frame_;
  std::int64_t spacing_;
  std::int64_t learnt_{};                              // frame updates handed in without a gap
  std::int64_t taken_{};                               // of those, given to jobs
  std::map<std::int64_t, FrameUpdate> frame_updates_;  // the others, by position
  bool job_running_{}, last_taken_{};
  std::shared_ptr<const Snapshot> current_;
  std::map<std::int64_t, std::shared_ptr<const Snapshot>> snapshots_;  // by checkpoint
};

}  // namespace braggd
