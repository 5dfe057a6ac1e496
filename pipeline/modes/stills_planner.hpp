// Holds a run's first hits until its cell and geometry are settled, so that they can be analysed again, and
// hands all crystals on in frame order. Frame numbers and sizes alone decide which are redone.
#pragma once

#include <deque>

#include "pipeline/frames/frame_update.hpp"

namespace braggd {

struct PlannedStills {
  StoredCrystals crystals;  // as they were found live
  std::int64_t frames{};
  std::optional<Frame> to_redo;  // if so, these are that one frame's
};

class StillsPlanner {
 public:
  explicit StillsPlanner(std::int64_t cache_bytes) : room_bytes_(cache_bytes) {}

  /// Frames come in order.
  void keep(StillsUpdate frame);
  /// Until `settled`, only what no longer fits the cache goes, as it is. With `last`, everything does.
  std::vector<PlannedStills> release(bool settled, bool last);

 private:
  std::int64_t room_bytes_;
  std::deque<PlannedStills> kept_;
};

}  // namespace braggd
