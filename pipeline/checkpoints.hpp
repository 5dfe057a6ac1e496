// A series' model advances by frame number, never by the clock: checkpoint C holds what frames before
// C taught, and which checkpoint a frame uses depends on its number alone. So results are the same at
// any rate, in any order of arrival, and on any number of workers.
#pragma once

#include <cstdint>
#include <map>
#include <memory>

#include "model/snapshot.hpp"
#include "pipeline/analysis.hpp"

namespace braggd {

/// How far a frame's checkpoint lies behind it, at least, once the series is under way.
constexpr std::int64_t checkpoint_lag = 256;

/// The checkpoint for the frame at this position in its series. At first the lag is shorter (half the
/// position), so that a series of a few frames learns too.
std::int64_t checkpoint_for(std::int64_t position);

class Checkpoints {
 public:
  Checkpoints(std::int64_t first_frame, Snapshot initial);

  /// For a series whose image size was not known at its start.
  void set_initial_mask(std::shared_ptr<const PixelMask> mask);

  /// Null until the frames before this frame's checkpoint have all been learnt from.
  [[nodiscard]] std::shared_ptr<const Snapshot> snapshot_for(std::int64_t frame) const;

  /// Once for every frame, in any order. A frame that was lost teaches an empty lesson.
  void learn(std::int64_t frame, Lesson lesson);

  /// The first frame that has not been learnt from.
  [[nodiscard]] std::int64_t next_frame() const { return first_frame_ + learnt_; }

 private:
  void apply(const Lesson& lesson);

  std::int64_t first_frame_;
  std::int64_t learnt_{};
  std::map<std::int64_t, Lesson> early_;  // by position
  std::shared_ptr<const Snapshot> current_;
  std::map<std::int64_t, std::shared_ptr<const Snapshot>> snapshots_;  // by checkpoint
};

}  // namespace braggd
