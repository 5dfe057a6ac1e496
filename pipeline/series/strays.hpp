// Strays are frames that no open series takes. They are kept for a moment, because a fan-out can reorder
// messages, so their start message may be just behind them.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "model/experiment/frame.hpp"

namespace braggd {

/// The stray messages for one series key, in order of arrival.
struct Strays {
  struct Entry {
    int source{};
    Frame frame;
  };

  Clock::time_point since;    // when the first frame arrived
  std::vector<Entry> frames;  // never empty
  std::set<int> ended_by;     // the sources that have sent an end message

  [[nodiscard]] std::set<std::int64_t> numbers() const {
    std::set<std::int64_t> numbers;
    for (const Entry& each : frames) numbers.insert(each.frame.number);
    return numbers;
  }

  /// The image size of the first undamaged frame.
  [[nodiscard]] std::optional<ImageSize> size() const {
    for (const Entry& each : frames) {
      if (each.frame.fault.empty()) return each.frame.format.size;
    }
    return std::nullopt;
  }
};

/// This many consecutive frames are taken for a new series. One or two could be late or repeated frames of a
/// series that has ended.
constexpr int frames_that_make_a_series = 3;

}  // namespace braggd
