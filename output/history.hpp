// What the latest series said, for those who ask over HTTP. Any thread may ask while it is told.
#pragma once

#include <deque>
#include <mutex>

#include "output/reporter.hpp"
#include "support/json.hpp"
#include "support/store.hpp"

namespace braggd {

class History final : public SeriesObserver {
 public:
  /// The oldest series that has ended goes when either is passed.
  static constexpr std::size_t most_series = 100;
  static constexpr std::size_t most_frames = 5000000;

  /// The frames' messages go into stores, since they may be millions.
  explicit History(MakeStore make_store) : make_store_(std::move(make_store)) {}

  void add(const Message& message);
  void on_progress(const SeriesInfo& series, const SeriesTotals& totals) override {
    take_scales(series, totals);
  }
  void on_end(const SeriesInfo& series, const SeriesTotals& totals) override { take_scales(series, totals); }
  void on_reduced(const SeriesInfo& series, const SeriesReduced& reduced) override;

  /// Latest first, each with the summary's main fields.
  [[nodiscard]] Json list() const;
  [[nodiscard]] bool knows(const std::string& id) const;

  /// These throw std::out_of_range for a series that is not known.
  [[nodiscard]] Json summary(const std::string& id) const;
  /// Up to `most` messages, as far as the first frame that is not yet reported.
  /// It is JSON text, made without parsing them.
  [[nodiscard]] std::string frames(const std::string& id, std::int64_t from, std::int64_t most) const;
  /// The frames from `from` up to `to`, averaged in no more than `points` bins.
  [[nodiscard]] Json chart(const std::string& id, std::int64_t from, std::int64_t to,
                           std::int64_t points) const;
  /// Each grid's counts, row by row.
  [[nodiscard]] Json grids(const std::string& id) const;

 private:
  struct Row {
    std::int64_t offset{};
    int bytes{};     // 0 until it is reported
    int spots = -1;  // that are not ice; -1 unless it was analysed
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
