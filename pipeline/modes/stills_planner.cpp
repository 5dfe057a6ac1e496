#include "pipeline/modes/stills_planner.hpp"

namespace braggd {

void StillsPlanner::keep(StillsUpdate frame) {
  if (frame.to_redo || kept_.empty() || kept_.back().to_redo) kept_.emplace_back();
  kept_.back().crystals.append(frame.crystals);
  ++kept_.back().frames;
  if (frame.to_redo) room_bytes_ -= frame.to_redo->stored_bytes();
  kept_.back().to_redo = std::move(frame.to_redo);
}

std::vector<PlannedStills> StillsPlanner::release(bool settled, bool last) {
  std::vector<PlannedStills> released;
  for (; !kept_.empty() && (settled || last || room_bytes_ < 0 || !kept_.front().to_redo);
       kept_.pop_front()) {
    PlannedStills& first = released.emplace_back(std::move(kept_.front()));
    if (first.to_redo) room_bytes_ += first.to_redo->stored_bytes();
    if (!settled) first.to_redo.reset();
  }
  return released;
}

}  // namespace braggd
