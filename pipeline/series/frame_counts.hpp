// A series' running totals. They are counts, so the order of the frames does not matter.
#pragma once

#include <array>
#include <map>

#include "model/results/series.hpp"

namespace braggd {

/// Quantiles to a hundredth, in memory that does not grow with the number of values.
class RunningQuantiles {
 public:
  void add(double value);
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] double quantile(double share) const;
  [[nodiscard]] Distribution distribution() const;

 private:
  std::map<std::int64_t, std::int64_t> hundredths_;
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
  std::map<std::int64_t, Counts> recent_;  // by hundreds of frames
  RunningQuantiles resolution_, explained_, residual_;
  std::map<Bravais, std::array<RunningQuantiles, 6>> cells_;
};

}  // namespace braggd
