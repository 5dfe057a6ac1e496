// Frames that no open series takes. Their start may be just behind them, since fan-outs reorder messages,
// so they are kept for a moment.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/experiment/frame.hpp"

namespace braggd {

/// The messages that have come for one series key, in order.
struct Strays {
  struct Entry {
    int source{};
    Frame frame;
  };

  Clock::time_point since;
  std::vector<Entry> frames;  // never empty
  std::set<int> ended_by;     // sources

  [[nodiscard]] std::set<std::int64_t> numbers() const {
    std::set<std::int64_t> numbers;
    for (const Entry& each : frames) numbers.insert(each.frame.number);
    return numbers;
  }

  /// That of the first undamaged frame.
  [[nodiscard]] std::optional<ImageSize> size() const {
    for (const Entry& each : frames) {
      if (each.frame.fault.empty()) return each.frame.format.size;
    }
    return std::nullopt;
  }
};

/// So many consecutive frames are a series, and not stragglers of one that has ended.
constexpr int frames_that_make_a_series = 3;

}  // namespace braggd
