// A series' running totals. They are counts, so the order of the frames does not matter.
#pragma once

#include <array>
#include <map>

#include "model/series.hpp"

namespace braggd {

/// A median to a hundredth, in memory that does not grow with the number of values.
class RunningMedian {
 public:
  void add(double value);
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] double value() const;

 private:
  std::map<std::int64_t, std::int64_t> hundredths_;
  std::int64_t count_{};
};

class Tally {
 public:
  void add(const FrameResult& frame);
  void add_dropped() { ++totals_.dropped; }
  [[nodiscard]] SeriesTotals totals() const;

 private:
  SeriesTotals totals_;
  RunningMedian resolution_;
  std::map<Bravais, std::array<RunningMedian, 6>> cells_;
};

}  // namespace braggd
