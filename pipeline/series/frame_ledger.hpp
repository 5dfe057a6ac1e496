// Records which frames of a series have arrived, and decides when an absent frame is lost. A source is one of
// the endpoints that deliver the detector's stream.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "model/experiment/frame.hpp"
#include "pipeline/learning/checkpoints.hpp"

namespace braggd {

/// A frame is given up as lost once every source has sent a frame `reorder_horizon` numbers beyond it, has
/// passed its number `source_silence` ago, or has been silent for that long. The horizon is below the
/// checkpoint lag, so that a loss is usually known before any later frame has to wait for it.
constexpr std::int64_t reorder_horizon = checkpoint_lag / 2;
constexpr Seconds source_silence{2};  // far longer than a network delays a message

/// Later frames wait this long for an absent frame's update to the model. A longer wait would tolerate more
/// reordering, but delay the results after every lost frame.
constexpr Seconds longest_wait_for_a_frame{0.3};

/// A frame that is this many numbers ahead of the others is believed only if a second frame lands near it.
/// Otherwise one corrupt number would have thousands of frames reported as missing.
constexpr std::int64_t longest_jump = 10000;

/// A frame is *open* until it is either *claimed*, which means accepted for a result, or given up as lost.
class FrameLedger {
 public:
  FrameLedger(std::int64_t first_frame, int sources) : next_hole_(first_frame), sources_(sources) {}

  /// Notes that a source has sent a frame. Returns false if the frame is so far ahead of all others that its
  /// number must be wrong.
  bool hear(int source, std::int64_t frame, Clock::time_point now);

  /// Whether the frame is beyond the reorder horizon, and no second frame from its source has confirmed that.
  [[nodiscard]] bool is_lone_jump(int source, std::int64_t frame) const {
    return sources_.at(source).lone_jump == frame && sources_.at(source).highest < frame;
  }

  /// A source is held while its frame waits for room in the queue. A held source does not count as silent,
  /// because the daemon is not reading from it.
  void set_held(int source, bool held, Clock::time_point now);
  /// The source is held with a frame of any series. This series' frames may be behind that one, so they are
  /// not given up for the source's silence.
  void note_unread(int source, Clock::time_point now) { sources_.at(source).last_unread = now; }
  void hear_end(int source) { sources_.at(source).ended = true; }

  /// Whether the frame is neither claimed nor given up.
  [[nodiscard]] bool is_open(std::int64_t frame) const {
    return frame >= next_hole_ && !claimed_.contains(frame);
  }
  /// Returns false if the frame is not open.
  bool claim(std::int64_t frame);

  /// Gives up the frames that count as lost by `now`, and returns their numbers. With `all`, every open frame
  /// below the highest claimed frame is given up.
  std::vector<std::int64_t> give_up(Clock::time_point now, bool all);

  /// Open frames below the returned number are overdue: each source has sent a later frame, or has paused.
  [[nodiscard]] std::int64_t overdue_below(Clock::time_point now) const;

  /// The lowest frame number that is still open.
  [[nodiscard]] std::int64_t next_hole() const { return next_hole_; }
  [[nodiscard]] bool heard_any() const { return heard_any_; }
  [[nodiscard]] bool all_ended() const;

  /// The time since any source last sent a frame; empty before the first frame.
  [[nodiscard]] std::optional<Seconds> silence(Clock::time_point now) const;

 private:
  struct Source {
    std::int64_t highest = -1;
    std::int64_t lone_jump = -1;  // a frame far beyond `highest`, until a second jump confirms it
    std::deque<std::pair<Clock::time_point, std::int64_t>> recent;  // each rise of `highest`, and when
    std::int64_t highest_long_ago = -1;                             // `highest`, `source_silence` ago
    Clock::time_point last_heard;
    std::optional<Clock::time_point> last_unread;
    bool held{}, ended{};

    [[nodiscard]] Seconds silence(Clock::time_point now) const { return held ? Seconds() : now - last_heard; }
    /// The frame number below which this source is not expected to send any more frames.
    std::int64_t done_below(Clock::time_point now);
  };

  [[nodiscard]] std::int64_t end_of_claimed() const {
    return claimed_.empty() ? next_hole_ : *claimed_.rbegin() + 1;
  }
  [[nodiscard]] std::int64_t highest() const;
  void pass_claimed();

  std::int64_t next_hole_;
  std::set<std::int64_t> claimed_;  // the claimed frames beyond `next_hole_`
  std::vector<Source> sources_;
  std::optional<std::int64_t> far_ahead_;  // the latest frame that was `longest_jump` or more ahead
  bool heard_any_{};
};

}  // namespace braggd
