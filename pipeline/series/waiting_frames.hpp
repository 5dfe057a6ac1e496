// Holds a series' frames until their checkpoints are reached. An absent frame that delays them too long is
// *passed over*: the model goes on without its update.
#pragma once

#include <map>
#include <set>
#include <vector>

#include "pipeline/series/frame_ledger.hpp"

namespace braggd {

struct ReadyFrame {
  Frame frame;
  std::shared_ptr<const Snapshot> snapshot;
};

class WaitingFrames {
 public:
  void add(Frame frame, Clock::time_point now);

  /// Passes over the overdue frames once they have held up a later frame for `longest_wait_for_a_frame`, or
  /// have held up more than `most_bytes` of frames. A frame that was passed over is still analysed if it
  /// arrives.
  void pass_over_overdue(const FrameLedger& ledger, Checkpoints& checkpoints, Clock::time_point now,
                         std::int64_t most_bytes);

  /// Gives a finished frame's update to the checkpoints, unless the frame was passed over.
  void finish(std::int64_t frame, FrameUpdate frame_update, Checkpoints& checkpoints);

  /// Takes out the frames whose checkpoints have been reached. A frame below `urgent_below` that would have
  /// to wait for the absent frame `hole` is taken out too, with the latest snapshot.
  std::vector<ReadyFrame> take_ready(const Checkpoints& checkpoints, std::int64_t urgent_below,
                                     std::int64_t hole);

  /// Whether a frame that was passed over has yet to be reported.
  [[nodiscard]] bool owes_a_result() const { return !passed_over_.empty(); }

 private:
  struct Entry {
    Frame frame;
    Clock::time_point since;
  };

  std::map<std::int64_t, Entry> entries_;
  std::set<std::int64_t> passed_over_;
  std::int64_t examined_below_{};  // every lower frame has arrived, is lost, or was passed over
};

}  // namespace braggd
