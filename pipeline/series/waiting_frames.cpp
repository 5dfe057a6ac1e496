#include "pipeline/series/waiting_frames.hpp"

namespace braggd {

void WaitingFrames::add(Frame frame, Clock::time_point now) {
  const std::int64_t number = frame.number;
  entries_.emplace(number, Entry{std::move(frame), now});
}

void WaitingFrames::pass_over_overdue(const FrameLedger& ledger, Checkpoints& checkpoints,
                                      Clock::time_point now, std::int64_t most_bytes) {
  const std::int64_t overdue_below = ledger.overdue_below(now);
  std::int64_t& hole = examined_below_ = std::max(examined_below_, ledger.next_hole());
  while (hole < overdue_below && !ledger.is_open(hole)) ++hole;
  if (hole >= overdue_below) return;

  std::int64_t held_bytes = 0;
  Clock::time_point held_since = now;
  for (auto entry = entries_.rbegin();
       entry != entries_.rend() && checkpoints.needed_below(entry->first) > hole; ++entry) {
    held_bytes += entry->second.frame.stored_bytes();
    held_since = std::min(held_since, entry->second.since);
  }
  if (held_bytes <= most_bytes && now - held_since < longest_wait_for_a_frame) return;
  for (; hole < std::min(overdue_below, checkpoints.needed_below(entries_.rbegin()->first)); ++hole) {
    if (!ledger.is_open(hole)) continue;
    checkpoints.learn(hole, {});
    passed_over_.insert(hole);
  }
}

void WaitingFrames::finish(std::int64_t frame, FrameUpdate frame_update, Checkpoints& checkpoints) {
  if (passed_over_.erase(frame) == 0) checkpoints.learn(frame, std::move(frame_update));
}

std::vector<ReadyFrame> WaitingFrames::take_ready(const Checkpoints& checkpoints, std::int64_t urgent_below,
                                                  std::int64_t hole) {
  std::vector<ReadyFrame> ready;
  while (!entries_.empty()) {
    const std::int64_t first = entries_.begin()->first;
    std::shared_ptr<const Snapshot> snapshot = checkpoints.snapshot_for(first);
    const bool cannot_wait = first < urgent_below && checkpoints.needed_below(first) > hole;
    if (!snapshot && (cannot_wait || passed_over_.contains(first))) snapshot = checkpoints.latest();
    if (!snapshot) break;
    ready.push_back({std::move(entries_.extract(entries_.begin()).mapped().frame), std::move(snapshot)});
  }
  return ready;
}

}  // namespace braggd
