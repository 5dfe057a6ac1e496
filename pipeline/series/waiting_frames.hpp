// The frames of a series that wait for their checkpoints, and the absent frames that they no longer wait for.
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

  /// Gives the checkpoints an empty frame update for each overdue frame that has held a later one up for too
  /// long, or has held up more than `most_bytes`. Such a frame is still analysed if it comes.
  void pass_over_overdue(const FrameLedger& ledger, Checkpoints& checkpoints, Clock::time_point now,
                         std::int64_t most_bytes);

  /// Hands a finished frame's frame update in, unless the model has gone on without it.
  void finish(std::int64_t frame, FrameUpdate frame_update, Checkpoints& checkpoints);

  /// Takes out the frames whose checkpoints have been reached. Those below `urgent_below` do not wait for
  /// frame `hole` either, and make do with the latest snapshot.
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
  std::int64_t examined_below_{};  // each frame below this one has come, or was passed over
};

}  // namespace braggd
