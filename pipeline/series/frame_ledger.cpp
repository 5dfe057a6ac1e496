#include "pipeline/series/frame_ledger.hpp"

#include <algorithm>
#include <utility>

namespace braggd {

bool FrameLedger::hear(int source, std::int64_t frame, Clock::time_point now) {
  constexpr std::int64_t longest_jump = 10000;
  constexpr std::int64_t longest_confirmed_jump = 1000000;  // each frame in between gets its own message
  if (const std::int64_t jump = frame - end_of_claimed(); jump >= longest_jump) {
    const std::optional<std::int64_t> earlier = std::exchange(far_ahead_, frame);
    const bool confirmed = earlier && *earlier != frame && std::abs(frame - *earlier) <= reorder_horizon;
    if (!confirmed || jump > longest_confirmed_jump) return false;
  }
  // Detectors are armed early, so silence is counted from the first frame.
  if (!std::exchange(heard_any_, true)) {
    for (Source& each : sources_) each.last_heard = now;
  }
  Source& sender = sources_.at(source);
  // One wrong number must not make all the frames before it seem lost.
  const std::int64_t reached = std::ranges::max(sources_, {}, &Source::highest).highest;
  const bool jumps = frame > std::max(reached, next_hole_) + reorder_horizon;
  if (jumps && (sender.lone_jump <= sender.highest || sender.lone_jump == frame)) {
    sender.lone_jump = frame;
  } else {
    sender.highest = std::max(sender.highest, frame);
  }
  sender.last_heard = now;
  return true;
}

void FrameLedger::set_held(int source, bool held, Clock::time_point now) {
  sources_.at(source).held = held;
  sources_.at(source).last_heard = now;
}

bool FrameLedger::claim(std::int64_t frame) {
  if (frame < next_hole_ || !claimed_.insert(frame).second) return false;
  pass_claimed();
  return true;
}

void FrameLedger::pass_claimed() {
  while (claimed_.erase(next_hole_) > 0) ++next_hole_;
}

std::vector<std::int64_t> FrameLedger::give_up(Clock::time_point now, bool all) {
  // A frame that waits for room is not claimed yet, but it too shows how far the series has come.
  std::int64_t limit = end_of_claimed();
  for (const Source& source : sources_) limit = std::max(limit, all ? 0 : source.highest);
  for (const Source& source : sources_) {
    if (!all && !source.ended && source.silence(now) < source_silence)
      limit = std::min(limit, source.highest - reorder_horizon + 1);
  }
  std::vector<std::int64_t> lost;
  while (next_hole_ < limit) {
    lost.push_back(next_hole_++);
    pass_claimed();
  }
  return lost;
}

bool FrameLedger::all_ended() const { return std::ranges::all_of(sources_, &Source::ended); }

std::optional<Seconds> FrameLedger::silence(Clock::time_point now) const {
  if (!heard_any_) return std::nullopt;
  const auto silence_of = [&](const Source& source) { return source.silence(now); };
  return silence_of(std::ranges::min(sources_, {}, silence_of));
}

}  // namespace braggd
