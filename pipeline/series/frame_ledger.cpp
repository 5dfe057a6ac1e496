#include "pipeline/series/frame_ledger.hpp"

#include <algorithm>
#include <utility>

namespace braggd {

bool FrameLedger::hear(int source, std::int64_t frame, Clock::time_point now) {
  // In frames. Even a confirmed jump is limited, because every frame that it passes gets a `missing` message.
  constexpr std::int64_t longest_confirmed_jump = 1000000;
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
  const bool jumps = frame > std::max(highest(), next_hole_) + reorder_horizon;
  if (jumps && (sender.lone_jump <= sender.highest || sender.lone_jump == frame)) {
    sender.lone_jump = frame;
  } else if (frame > sender.highest) {
    sender.highest = frame;
    sender.recent.emplace_back(now, frame);
  }
  sender.last_heard = now;
  return true;
}

std::int64_t FrameLedger::highest() const {
  return std::ranges::max_element(sources_, {}, &Source::highest)->highest;
}

void FrameLedger::set_held(int source, bool held, Clock::time_point now) {
  Source& sender = sources_.at(source);
  sender.held = held;
  sender.last_heard = now;
  sender.recent.clear();  // a late frame may be just behind the held frame
}

std::int64_t FrameLedger::Source::done_below(Clock::time_point now) {
  for (; !recent.empty() && now - recent.front().first >= source_silence; recent.pop_front())
    highest_long_ago = recent.front().second;
  return std::max(highest - reorder_horizon + 1, highest_long_ago);
}

bool FrameLedger::claim(std::int64_t frame) {
  if (!is_open(frame)) return false;
  claimed_.insert(frame);
  pass_claimed();
  return true;
}

void FrameLedger::pass_claimed() {
  while (claimed_.erase(next_hole_) > 0) ++next_hole_;
}

std::vector<std::int64_t> FrameLedger::give_up(Clock::time_point now, bool all) {
  // `highest` counts a frame that waits for room and is not claimed yet, and does not count a lone jump.
  std::int64_t limit = all ? end_of_claimed() : highest();
  for (Source& source : sources_) {
    const bool was_unread = source.last_unread && now - *source.last_unread < source_silence;
    if (!all && (was_unread || source.silence(now) < source_silence))
      limit = std::min(limit, source.done_below(now));
  }
  std::vector<std::int64_t> lost;
  while (next_hole_ < limit) {
    lost.push_back(next_hole_++);
    pass_claimed();
  }
  return lost;
}

std::int64_t FrameLedger::overdue_below(Clock::time_point now) const {
  std::int64_t limit = highest();
  for (const Source& source : sources_) {
    if (source.silence(now) < longest_wait_for_a_frame) limit = std::min(limit, source.highest);
  }
  return limit;
}

bool FrameLedger::all_ended() const { return std::ranges::all_of(sources_, &Source::ended); }

std::optional<Seconds> FrameLedger::silence(Clock::time_point now) const {
  if (!heard_any_) return std::nullopt;
  const auto silence_of = [&](const Source& source) { return source.silence(now); };
  return silence_of(*std::ranges::min_element(sources_, {}, silence_of));
}

}  // namespace braggd
