// Holds a serial run's first hits until its cell and geometry are settled, so that they can be analysed
// again, and passes all crystals on in frame order. Which hits are analysed again depends only on frame
// numbers and sizes, never on timing.
#pragma once

#include <deque>

#include "pipeline/frames/frame_update.hpp"

namespace braggd {

/// Either one frame to analyse again, or consecutive frames whose first analysis is final.
struct PlannedStills {
  StoredCrystals crystals;  // from the first analysis
  std::int64_t frames{};
  std::optional<Frame> to_redo;  // if set, `crystals` are from this frame alone
};

class StillsPlanner {
 public:
  explicit StillsPlanner(std::int64_t cache_bytes) : room_bytes_(cache_bytes) {}

  /// Frames must be given in order.
  void keep(StillsUpdate frame);
  /// Until `settled`, a hit is released only when the cache overflows, and is then not analysed again. With
  /// `last`, every frame is released.
  std::vector<PlannedStills> release(bool settled, bool last);

 private:
  std::int64_t room_bytes_;  // free space in the frame cache
  std::deque<PlannedStills> kept_;
};

}  // namespace braggd
