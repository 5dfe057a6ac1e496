// The time that each stage of a frame's analysis takes.
#pragma once

#include <array>
#include <utility>

#include "support/clock.hpp"

namespace braggd {

enum class Stage { copy, upload, decode, spots, search, refine, integrate };

inline constexpr std::array stage_names{"copy", "upload", "decode", "spots", "search", "refine", "integrate"};

/// Elapsed seconds by stage. A batch's time is shared equally among its frames.
struct StageTimes {
  std::array<double, stage_names.size()> seconds{};

  double& operator[](Stage stage) { return seconds.at(static_cast<std::size_t>(stage)); }
};

class Stopwatch {
 public:
  /// Seconds since the previous lap, or since construction.
  double lap() {
    const auto now = Clock::now();
    return Seconds(now - std::exchange(start_, now)).count();
  }

 private:
  Clock::time_point start_ = Clock::now();
};

}  // namespace braggd
