// Feeds a pipeline from memory, and stands in for the analysis where only the rest is to be timed.
#pragma once

#include <ctime>

#include "daemon/bench/judge.hpp"
#include "pipeline/pipeline.hpp"

namespace braggd {

struct FeedTimes {
  Clock::time_point first_frame, last_frame;
  std::clock_t processor_at_first = std::clock();

  /// Up to the judge's latest result.
  [[nodiscard]] double frames_per_second(const Judge& judge) const {
    return judge.frames() / Seconds(judge.latest_result - first_frame).count();
  }
  /// The processor time of all threads, up to the judge's latest result.
  [[nodiscard]] double host_ms_per_frame(const Judge& judge) const {
    return 1000 * static_cast<double>(judge.processor_at_latest - processor_at_first) / CLOCKS_PER_SEC /
           judge.frames();
  }
};

/// Gives the pipeline the frames as fast as it takes them, and waits for the series to end.
inline FeedTimes feed(Pipeline& pipeline, const TrueSeries& series, const SeriesHeader& header) {
  pipeline.accept(0, {"bench", header});
  FeedTimes times{Clock::now()};
  for (std::int64_t number = 0; number < header.frames_expected; ++number) {
    Frame frame = series.kept.frame(number);
    times.last_frame = frame.arrival = Clock::now();
    pipeline.accept(0, {"bench", std::move(frame)});
  }
  pipeline.accept(0, {"bench", SeriesEnd{}});
  pipeline.wait_until_idle();
  return times;
}

/// Each distinct frame is analysed once, and `recall` gives its repeats the stored result, with nothing to
/// merge.
class StoredResults {
 public:
  explicit StoredResults(std::int64_t different) : stored_(different) {}

  [[nodiscard]] std::int64_t frames_analysed() const { return std::ssize(stored_); }

  void operator()(std::span<const Frame> batch, const Snapshot& snapshot, Lane& lane,
                  const std::function<void(Analysis)>& done, Shed shed) {
    if (batch.front().number < frames_analysed()) {
      const auto keep = [&](Analysis analysis) {
        stored_[analysis.result.number] = analysis.result;
        done(std::move(analysis));
      };
      return analyse(batch, snapshot, lane, keep, shed);
    }
    for (const Frame& frame : batch) done(recall(frame));
  }

  [[nodiscard]] Analysis recall(const Frame& frame) const {
    Analysis analysis{stored_[frame.number % stored_.size()]};
    analysis.result.number = frame.number;
    analysis.result.arrival = frame.arrival;
    return analysis;
  }

 private:
  std::vector<FrameResult> stored_;
};

}  // namespace braggd
