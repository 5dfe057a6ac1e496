// Decides which series a detector's message belongs to. Several series can be open at once.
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
  std::optional<std::int64_t> detector_series_id;  // if empty, for whichever series starts next
  std::string text;                                // the settings as they were sent, as JSON
  Clock::time_point expiry;
};

class SeriesTable {
 public:
  /// The `defaults` win over what a header states.
  SeriesTable(SeriesContext context, Settings defaults)
      : context_(std::move(context)), defaults_(std::move(defaults)) {}

  /// Applies to later series only. A series and its continuations keep the defaults that it started with.
  void set_defaults(Settings defaults) { defaults_ = std::move(defaults); }

  /// Opens a series, unless the message is a copy of an open series' start message.
  void start(int source, const std::string& key, SeriesHeader header);

  /// Keeps settings for a coming series, and returns any that were already waiting for the same series. If
  /// the named series has started but has had no frame, it is revised at once instead.
  std::optional<NextSeries> set_next(NextSeries next);
  /// The settings that are still waiting for their series, oldest first.
  [[nodiscard]] std::vector<NextSeries> next() const;
  /// Replaces a series with one whose header is changed. This is possible only until its first frame.
  Revision revise(const std::string& id, const std::function<void(SeriesHeader&)>& change);

  /// The latest series with this key, open or not; null if there is none.
  [[nodiscard]] std::shared_ptr<Series> find(const std::string& key) const;

  /// The open series that takes this frame; null if the frame must wait among the strays. A frame that comes
  /// after a timeout opens a continuation, unless stray frames with its key are already waiting
  /// (`follows_strays`).
  std::shared_ptr<Series> series_for(const std::string& key, const Frame& frame, bool follows_strays);

  /// Chooses the series for stray frames whose start message has not come: the open series with their key, a
  /// new series, a continuation, or the closed series to which they came too late.
  std::shared_ptr<Series> adopt(const std::string& key, const Strays& strays);

  bool end_group(const std::string& name) { return context_.groups.end(name); }

  /// The series that have not ended, oldest first.
  [[nodiscard]] std::vector<std::shared_ptr<Series>> live() const;

 private:
  struct Entry {
    std::string key;
    std::shared_ptr<Series> series;
    /// A second, identical start message and its source. The next frame shows whether the detector restarted.
    std::optional<std::pair<int, SeriesHeader>> repeated_start;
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
