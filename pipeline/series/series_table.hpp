// Which series a detector's message belongs to. Several can be open at once.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/series/series.hpp"

namespace braggd {

enum class Revision { done, too_late, unknown_series };

class SeriesTable {
 public:
  /// The `defaults` win over what a header states.
  SeriesTable(SeriesContext context, Settings defaults)
      : context_(std::move(context)), defaults_(std::move(defaults)) {}

  /// A series keeps those that it started with, and so does its continuation.
  void set_defaults(Settings defaults) { defaults_ = std::move(defaults); }

  /// Opens a series, unless this start is another source's copy of one that is open.
  void start(int source, const std::string& key, SeriesHeader header);

  /// For the next series that starts, unless that is after they expire.
  void set_next(UserSettings settings, Clock::time_point expiry) { next_ = {std::move(settings), expiry}; }
  /// Until its first frame.
  Revision revise(const std::string& id, const std::function<void(SeriesHeader&)>& change);

  [[nodiscard]] bool knows(const std::string& key) const { return find(key) != nullptr; }

  /// The latest series with this key, open or not; null if there is none.
  [[nodiscard]] std::shared_ptr<Series> find(const std::string& key) const;

  /// The series that a frame belongs to, which may be closed. A frame whose start was not seen opens
  /// a series, and one that comes after a timeout opens a continuation.
  std::shared_ptr<Series> find_or_open(const std::string& key, const Frame& frame);

  /// Those that have not ended, oldest first.
  [[nodiscard]] std::vector<std::shared_ptr<Series>> live() const;

 private:
  std::shared_ptr<Series> open(const std::string& key, SeriesHeader header, std::int64_t first_frame);

  SeriesContext context_;
  Settings defaults_;
  std::optional<std::pair<UserSettings, Clock::time_point>> next_;
  std::vector<std::pair<std::string, std::shared_ptr<Series>>> entries_;  // oldest first
};

}  // namespace braggd
