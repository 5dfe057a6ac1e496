// The states of a time-resolved serial run, such as dark and light.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace braggd {

struct Split {
  /// Each state has its own sums in memory, and its own files.
  static constexpr int most_states = 100;

  std::vector<std::string> states;    // names that can be part of a file's name
  std::vector<std::int8_t> by_frame;  // -1 for a frame in no state; empty if frames take the states in turn
  std::string file;                   // that named the frames; empty if none did

  /// -1 for a frame that is in no state.
  [[nodiscard]] int state_of(std::int64_t frame) const {
    if (by_frame.empty()) return static_cast<int>(frame % std::ssize(states));
    return frame < std::ssize(by_frame) ? by_frame[frame] : -1;
  }
};

}  // namespace braggd
