// Which series a detector's message belongs to. Several can be open at once.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "pipeline/series/series.hpp"
#include "pipeline/series/strays.hpp"

namespace braggd {

enum class Revision { done, too_late, unknown_series };

/// Settings that wait for their series to start.
struct NextSeries {
  UserSettings user;
  std::optional<std::int64_t> detector_series_id;  // empty: they are for whichever series starts next
  std::string text;                                // the settings as they were sent, as JSON
  Clock::time_point expiry;
};

class SeriesTable {
 public:
  /// The `defaults` win over what a header states.
  SeriesTable(SeriesContext context, Settings defaults)
      : context_(std::move(context)), defaults_(std::move(defaults)) {}

  /// A series keeps those that it started with, and so does its continuation.
  void set_defaults(Settings defaults) { defaults_ = std::move(defaults); }

  /// Opens a series, unless this start is a copy of one that is open.
  void start(int source, const std::string& key, SeriesHeader header);

  /// Returns the settings that these replace, which were waiting for the same series. If the series that
  /// they name is armed already, it is revised.
  std::optional<NextSeries> set_next(NextSeries next);
  /// Those that still wait, oldest first.
  [[nodiscard]] std::vector<NextSeries> next() const;
  /// Until its first frame.
  Revision revise(const std::string& id, const std::function<void(SeriesHeader&)>& change);

  /// The latest series with this key, open or not; null if there is none.
  [[nodiscard]] std::shared_ptr<Series> find(const std::string& key) const;

  /// The open series that takes this frame now; null if the frame must wait among the strays. A frame that
  /// comes after a timeout opens a continuation, unless it `follows_strays`.
  std::shared_ptr<Series> series_for(const std::string& key, const Frame& frame, bool follows_strays);

  /// The series that gets strays whose start has not come: a new one, a continuation, or the closed one whose
  /// stragglers they are.
  std::shared_ptr<Series> adopt(const std::string& key, const Strays& strays);

  /// Those that have not ended, oldest first.
  [[nodiscard]] std::vector<std::shared_ptr<Series>> live() const;

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<Series> series;
    std::optional<std::pair<int, SeriesHeader>>
        repeated_start;  // with its source; the next frame explains it
  };

  Entry* entry_of(const std::string& key);
  void start_afresh(int source, const std::string& key, SeriesHeader header);
  void take_next_settings(SeriesHeader& header);
  std::shared_ptr<Series> open(const std::string& key, SeriesHeader header, std::int64_t first_frame,
                               Series* continued = nullptr);
  std::shared_ptr<Series> open_without_start(const std::string& key, SeriesHeader header,
                                             std::int64_t first_frame, Series* continued);
  std::shared_ptr<Series> open_continuation(const std::string& key, Series& earlier, std::int64_t frame);

  SeriesContext context_;
  Settings defaults_;
  std::vector<NextSeries> next_;
  std::vector<Entry> entries_;  // oldest first
};

}  // namespace braggd
