// Plays a stored or simulated series as a detector's messages.
#pragma once

#include "model/experiment/detector_message.hpp"

namespace braggd {

/// The frames from `first` up to, but not including, `end`.
struct WantedFrames {
  std::int64_t first{}, end = max_series_frames;

  /// The header of a series that has only these frames. They keep their numbers.
  [[nodiscard]] SeriesHeader header_of(SeriesHeader whole) const {
    whole.first_frame = first;
    if (end < whole.frames_expected.value_or(max_series_frames)) whole.frames_expected = end;
    return whole;
  }
};

enum class FrameForm {
  as_stored,
  bitshuffle_lz4,
  unread,  // where the series can leave a frame's bytes in its file
};

struct Playback {
  int threads = 1;     // that read frames ahead
  double rate_hz = 0;  // 0: as fast as the sink takes them
  FrameForm form{};
  WantedFrames wanted;
};

/// A frame that cannot be read has only its number and its fault.
Frame frame_or_fault(const StoredSeries& series, std::int64_t number, FrameForm form = FrameForm::as_stored);

/// A key that no other played series has.
std::string new_series_key();

/// Gives `sink` a series as a detector would send it: a start, each frame in order, and an end.
void play(const StoredSeries& series, const Playback& playback, const MessageSink& sink);

/// A series that is read or simulated once and kept in memory. Playing it repeats the frames `times` times.
class InMemorySeries final : public StoredSeries {
 public:
  InMemorySeries(const StoredSeries& series, int threads, std::int64_t times = 1);

  [[nodiscard]] const SeriesHeader& header() const override { return header_; }
  [[nodiscard]] Frame frame(std::int64_t number) const override;

  std::vector<Frame> frames;

 private:
  SeriesHeader header_;
};

}  // namespace braggd
