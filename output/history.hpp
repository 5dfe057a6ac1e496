// Keeps the results of recent series for the HTTP interface. Any thread may read while messages are being
// added.
#pragma once

#include <deque>
#include <mutex>

#include "output/reporter.hpp"
#include "support/json.hpp"
#include "support/store.hpp"

namespace braggd {

class History final : public SeriesObserver {
 public:
  /// When either limit is exceeded, the oldest series that have ended are forgotten. The limits bound the
  /// daemon's memory, since each frame keeps one Row.
  static constexpr std::size_t most_series = 100;
  static constexpr std::size_t most_frames = 5000000;

  /// The frames' messages are kept in stores, because there may be millions of them.
  explicit History(MakeStore make_store) : make_store_(std::move(make_store)) {}

  void add(const Message& message);
  void on_progress(const SeriesInfo& series, const SeriesTotals& totals) override {
    take_scales(series, totals);
  }
  void on_end(const SeriesInfo& series, const SeriesTotals& totals) override { take_scales(series, totals); }
  void on_reduced(const SeriesInfo& series, const SeriesReduced& reduced) override;

  /// Lists the series, latest first, each with the main fields of its summary.
  [[nodiscard]] Json list() const;
  [[nodiscard]] bool knows(const std::string& id) const;

  /// This function and the four below throw std::out_of_range for an unknown series.
  [[nodiscard]] Json summary(const std::string& id) const;
  /// Up to `most` frame messages, ending before the first frame that is not yet reported. The result is JSON
  /// text, joined without parsing the messages.
  [[nodiscard]] std::string frames(const std::string& id, std::int64_t from, std::int64_t most) const;
  /// The frames from `from` up to `to`, averaged in no more than `points` bins.
  [[nodiscard]] Json chart(const std::string& id, std::int64_t from, std::int64_t to,
                           std::int64_t points) const;
  /// Each grid's spot counts, row by row.
  [[nodiscard]] Json grids(const std::string& id) const;
  /// The density round the highest peaks, as SVG. The picture is empty if the series has no map.
  [[nodiscard]] std::string density(const std::string& id) const;

 private:
  struct Row {
    std::int64_t offset{};  // of the frame's message in `Entry::messages`
    int bytes{};            // the message's length; 0 until the frame is reported
    int spots = -1;         // not counting ice; -1 unless the frame was analysed
    float resolution{};
    bool hit{}, indexed{};
    FrameScale scale{0, 0};
  };
  struct Entry {
    SeriesInfo series;
    Json summary;
    std::deque<Row> rows;  // from the first frame on
    Stored<char> messages;
    bool lost_messages{};
    std::string density;  // empty if there is no map
  };

  Entry& entry(const std::string& id) const;
  void start(const Message& message);
  void add_frame(Entry& to, const Message& message);
  void take_scales(const SeriesInfo& series, const SeriesTotals& totals);

  MakeStore make_store_;
  mutable std::mutex mutex_;
  std::deque<std::unique_ptr<Entry>> entries_;  // latest first
};

}  // namespace braggd
