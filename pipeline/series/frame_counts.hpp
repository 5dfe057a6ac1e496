// A series' running totals. They are counts, so the order of the frames does not matter.
#pragma once

#include <array>
#include <map>

#include "model/results/series.hpp"

namespace braggd {

/// Quantiles of values that are rounded to 0.01. A histogram holds the values, so memory does not grow with
/// their number.
class RunningQuantiles {
 public:
  void add(double value);
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] Distribution distribution() const;

 private:
  std::map<std::int64_t, std::int64_t> hundredths_;  // the count of each value, keyed by 100 times the value
  std::int64_t count_{};
};

class FrameCounts {
 public:
  void add(const FrameResult& frame);
  void add_dropped() { ++totals_.dropped; }
  [[nodiscard]] SeriesTotals totals() const;

 private:
  struct Counts {
    double frames{}, hits{}, indexed{};
  };

  void add_recent(const FrameResult& frame);
  void add_fit(const FrameResult& frame);

  SeriesTotals totals_;
  std::map<std::int64_t, Counts> recent_;  // the latest blocks of frames, by block number
  RunningQuantiles resolution_;            // angstrom
  RunningQuantiles explained_;             // the fraction of a frame's spots that are indexed
  RunningQuantiles residual_;              // r.m.s.d. of the spot positions, in spot radii
  std::map<Bravais, std::array<RunningQuantiles, 6>> cells_;
};

}  // namespace braggd
