// A series' model (its learnt mask, geometry, ice rings and lattices) advances by frame number, never by the
// clock. Checkpoint C is a snapshot (a fixed copy) of the model after the updates of all frames before C, and
// a frame's number alone decides which checkpoint it uses. Results are therefore the same at any rate, in any
// order of arrival, and on any number of workers.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "model/results/snapshot.hpp"
#include "pipeline/modes/model_step.hpp"

namespace braggd {

/// The least number of frames by which a frame's checkpoint lies behind it, once the series is under way. A
/// longer lag lets more frames be analysed in parallel, but the model then follows the crystal more slowly.
constexpr std::int64_t checkpoint_lag = 256;

/// The checkpoint for the frame at this position in its series. At first the lag is shorter: half the
/// position, so that a series of a few frames learns too, or `first_lag` if that is more.
std::int64_t checkpoint_for(std::int64_t position, std::int64_t spacing, std::int64_t first_lag = 0);

/// The model's first steps take tens of milliseconds, for which the frames of a fast detector should not
/// wait. A long run of stills loses nothing by a lag from its start, since its first hits are analysed again
/// anyway.
std::int64_t first_checkpoint_lag(const SeriesInfo& series);

/// The number of frames between checkpoints: a power of two up to 64, which spans at most a few degrees of a
/// rotation.
std::int64_t checkpoint_spacing(double step_rad);

class Checkpoints {
 public:
  Checkpoints(std::int64_t first_frame, Snapshot initial, std::int64_t first_lag = 0);

  /// For a series whose image size was not known at its start.
  void set_initial_mask(std::shared_ptr<const PixelMask> mask);

  [[nodiscard]] const std::shared_ptr<const Snapshot>& latest() const { return current_; }

  /// Analysing `frame` needs the updates of all frames below the returned number.
  [[nodiscard]] std::int64_t needed_below(std::int64_t frame) const {
    return first_frame_ + checkpoint_for(frame - first_frame_, spacing_, first_lag_);
  }

  /// Null until the model has reached this frame's checkpoint.
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot_for(std::int64_t frame) const;

  /// Call once for every frame, in any order. A lost frame gives an empty update.
  void learn(std::int64_t frame, FrameUpdate frame_update);

  /// The lowest frame whose update has not been received.
  [[nodiscard]] std::int64_t next_frame() const { return first_frame_ + learnt_; }
  /// The latest job has the frames below this number.
  [[nodiscard]] std::int64_t end_of_latest_job() const { return first_frame_ + taken_; }

  /// The job that advances the model to the next checkpoint, once its frame updates are in and the previous
  /// job is published. With `all_in`, no more updates will come, and one last job takes the remainder.
  std::optional<ModelJob> take_job(bool all_in);
  void publish(Snapshot snapshot);

  /// Whether the last job is published.
  [[nodiscard]] bool is_finished() const { return last_taken_ && !job_running_; }

 private:
  std::int64_t first_frame_;
  std::int64_t spacing_, first_lag_;
  std::int64_t learnt_{};                              // updates received so far without a gap
  std::int64_t taken_{};                               // updates already given to jobs
  std::map<std::int64_t, FrameUpdate> frame_updates_;  // not yet in a job, by position in the series
  bool job_running_{}, last_taken_{};
  std::shared_ptr<const Snapshot> current_;
  std::map<std::int64_t, std::shared_ptr<const Snapshot>> snapshots_;  // by checkpoint
};

}  // namespace braggd
