// One series' results, in the forms that the HTTP interface serves.
#pragma once

#include <cstdint>
#include <deque>
#include <mutex>
#include <string>

#include "model/experiment/grid.hpp"
#include "model/results/merged.hpp"
#include "support/json.hpp"
#include "support/store.hpp"

namespace braggd {

struct SeriesRecord {
  struct Row {
    std::int64_t offset{};  // of the frame's message in `messages`
    int bytes{};            // the message's length; 0 until the frame is reported
    int spots = -1;         // not counting ice; -1 unless the frame was analysed
    float resolution{};
    bool hit{}, indexed{};
    FrameScale scale{0, 0};
  };

  std::int64_t first_frame{};
  Grids grids;
  std::deque<Row> rows;  // from the first frame on
  Stored<char> messages;
  bool lost_messages{};
  mutable std::mutex mutex;  // guards the three members above

  /// Makes room for the frame if need be. The caller holds the lock.
  Row& row_of(std::int64_t frame);

  /// Up to `most` frame messages, ending before the first frame that is not yet reported. The result is JSON
  /// text, joined without parsing the messages.
  [[nodiscard]] std::string frames(std::int64_t from, std::int64_t most) const;
  /// The frames from `from` up to `to`, averaged in no more than `points` bins.
  [[nodiscard]] Json chart(std::int64_t from, std::int64_t to, std::int64_t points) const;
  /// Each grid's spot counts, row by row.
  [[nodiscard]] Json grid_counts() const;
};

}  // namespace braggd
