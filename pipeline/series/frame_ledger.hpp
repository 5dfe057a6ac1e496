// Which of a series' frames have come, and which will not.
#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "model/experiment/frame.hpp"
#include "pipeline/learning/checkpoints.hpp"

namespace braggd {

/// A frame is given up once every source has sent one `reorder_horizon` beyond it, has passed it
/// `source_silence` ago, or has been silent for that long.
constexpr std::int64_t reorder_horizon = checkpoint_lag / 2;
constexpr Seconds source_silence{2};

/// Long before that, later frames stop waiting for what an absent frame would have added to the model.
constexpr Seconds longest_wait_for_a_frame{0.3};

/// A frame this far ahead of the others is believed only if another lands near it.
constexpr std::int64_t longest_jump = 10000;

class FrameLedger {
 public:
  FrameLedger(std::int64_t first_frame, int sources) : next_hole_(first_frame), sources_(sources) {}

  /// Notes that a source has sent a frame. False for one that is so far ahead, and so alone, that its
  /// number must be wrong.
  bool hear(int source, std::int64_t frame, Clock::time_point now);

  [[nodiscard]] bool is_lone_jump(int source, std::int64_t frame) const {
    return sources_.at(source).lone_jump == frame && sources_.at(source).highest < frame;
  }

  /// While its frame waits for room in the queue, a source is not silent: we are not listening.
  void set_held(int source, bool held, Clock::time_point now);
  void hear_end(int source) { sources_.at(source).ended = true; }

  /// Whether the frame is neither claimed nor given up.
  [[nodiscard]] bool is_open(std::int64_t frame) const {
    return frame >= next_hole_ && !claimed_.contains(frame);
  }
  /// False for a frame that is not open.
  bool claim(std::int64_t frame);

  /// The frames that are now taken to be lost. With `all`, every gap below the highest frame.
  std::vector<std::int64_t> give_up(Clock::time_point now, bool all);

  /// An open frame below this one is overdue: each source has sent a later one, or has paused.
  [[nodiscard]] std::int64_t overdue_below(Clock::time_point now) const;

  /// The first frame that is open.
  [[nodiscard]] std::int64_t next_hole() const { return next_hole_; }
  [[nodiscard]] bool heard_any() const { return heard_any_; }
  [[nodiscard]] bool all_ended() const;

  /// How long no source has sent a frame; empty before the first.
  [[nodiscard]] std::optional<Seconds> silence(Clock::time_point now) const;

 private:
  struct Source {
    std::int64_t highest = -1;
    std::int64_t lone_jump = -1;  // a frame far beyond that, which a second jump or silence would bear out
    std::deque<std::pair<Clock::time_point, std::int64_t>> recent;  // `highest`, each time that it rose
    std::int64_t highest_long_ago = -1;                             // as it was `source_silence` ago
    Clock::time_point last_heard;
    bool held{}, ended{};

    [[nodiscard]] Seconds silence(Clock::time_point now) const { return held ? Seconds() : now - last_heard; }
    /// This source will send no frame below the one that is returned.
    std::int64_t done_below(Clock::time_point now);
  };

  [[nodiscard]] std::int64_t end_of_claimed() const {
    return claimed_.empty() ? next_hole_ : *claimed_.rbegin() + 1;
  }
  [[nodiscard]] std::int64_t highest() const;
  void pass_claimed();

  std::int64_t next_hole_;
  std::set<std::int64_t> claimed_;  // those beyond `next_hole_`
  std::vector<Source> sources_;
  std::optional<std::int64_t> far_ahead_;  // the latest frame that was turned away
  bool heard_any_{};
};

}  // namespace braggd
