// The results of every series, for the HTTP interface: recent ones from memory, and the rest from their
// folders. Any thread may read while messages are being added.
#pragma once

#include <deque>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <utility>

#include "output/reporter.hpp"
#include "output/series_index.hpp"
#include "output/series_record.hpp"

namespace braggd {

class History final : public SeriesObserver {
 public:
  /// When either limit is exceeded, the oldest series that have ended leave memory, in which each frame keeps
  /// a row.
  static constexpr std::size_t most_series = 100;
  static constexpr std::size_t most_frames = 5000000;

  /// The frames' messages are kept in stores, because there may be millions of them. `output` may be empty.
  History(MakeStore make_store, const std::filesystem::path& output)
      : make_store_(std::move(make_store)), output_(output), index_(output) {}

  void add(const Message& message);
  void on_progress(const SeriesInfo& series, const SeriesTotals& totals) override {
    take_scales(series, totals);
  }
  void on_end(const SeriesInfo& series, const SeriesTotals& totals) override { take_scales(series, totals); }
  void on_reduced(const SeriesInfo& series, const SeriesReduced& reduced) override;

  /// Lists the series, latest first, each with the main fields of its summary.
  [[nodiscard]] SeriesPage list(const SeriesQuery& query) const;
  [[nodiscard]] bool is_reading_folders() const { return index_.is_reading(); }
  [[nodiscard]] bool is_in_memory(const std::string& id) const { return recent(id) != nullptr; }
  [[nodiscard]] bool knows(const std::string& id) const { return is_in_memory(id) || index_.has(id); }

  /// These throw std::out_of_range for an unknown series.
  [[nodiscard]] Json summary(const std::string& id) const;
  [[nodiscard]] std::shared_ptr<const SeriesRecord> record(const std::string& id) const;
  /// The density round the highest peaks, as SVG. The picture is empty if the series has no map.
  [[nodiscard]] std::string density(const std::string& id) const;
  /// The real path of the series' folder. Empty if it has none, or if a link has taken it out of the output
  /// folder.
  [[nodiscard]] std::optional<std::filesystem::path> folder(const std::string& id) const;

 private:
  struct Entry {
    std::string id;
    Json summary;         // guarded by the history's lock
    std::string density;  // likewise; empty if there is no map
    SeriesRecord record;
  };

  /// Null if the series is not in memory.
  [[nodiscard]] std::shared_ptr<Entry> recent(const std::string& id) const;
  [[nodiscard]] std::filesystem::path stored_folder(const std::string& id) const;
  void start(const Message& message);
  void add_frame(SeriesRecord& to, const Message& message);
  void take_scales(const SeriesInfo& series, const SeriesTotals& totals);

  MakeStore make_store_;
  std::filesystem::path output_;
  SeriesIndex index_;
  mutable std::mutex mutex_;
  std::deque<std::shared_ptr<Entry>> entries_;  // latest first
  mutable std::deque<std::pair<std::string, std::shared_ptr<const SeriesRecord>>>
      read_back_;  // by id, latest first
};

}  // namespace braggd
