#pragma once

#include "model/detector_message.hpp"

namespace braggd {

struct Playback {
  int threads = 1;     // that read frames ahead
  double rate_hz = 0;  // 0: as fast as the sink takes them
  bool compress{};     // turn every frame into bitshuffle-LZ4 on those threads
};

/// Gives `sink` a series as a detector would send it: a start, each frame in order, and an end.
void play(const StoredSeries& series, const Playback& playback, const MessageSink& sink);

}  // namespace braggd
