// Turns the pipeline's events into numbered messages, publishes them, and has the series' files written. A
// series' `end` message waits until its files are complete.
#pragma once

#include <atomic>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <nlohmann/json_fwd.hpp>

#include "output/series_writer.hpp"

namespace braggd {

/// A message that is being published. Its views and pointers are valid only during the call that receives it.
struct Message {
  std::string_view type, json;
  const SeriesInfo& series;
  const FrameResult* frame{};    // set for a `frame` message
  const Advice* advice{};        // set for an `advice` message
  const SeriesTotals* totals{};  // set for a `progress` or an `end` message
};

class Reporter final : public SeriesObserver {
 public:
  /// Called from one thread at a time.
  using Publish = std::function<void(const Message&)>;

  Reporter(OutputOptions options, Publish publish)
      : options_(std::move(options)), publish_(std::move(publish)) {}

  void on_start(const SeriesInfo& series) override;
  void on_frame(const SeriesInfo& series, const FrameResult& frame) override;
  void on_advice(const SeriesInfo& series, const Advice& advice) override;
  void on_reflections(const SeriesInfo& series, const SweepReflections& reflections) override;
  void on_reduced(const SeriesInfo& series, const SeriesReduced& reduced) override;
  void on_progress(const SeriesInfo& series, const SeriesTotals& totals) override;
  void on_end(const SeriesInfo& series, const SeriesTotals& totals) override;
  void flush() override;

  [[nodiscard]] bool files_failed() const { return files_failed_; }

 private:
  /// The state of one series. The observer's thread owns it until the series ends, and then hands it to a
  /// thread that finishes the files.
  struct Record {
    SeriesInfo series;
    std::unique_ptr<SeriesWriter> writer;  // null if no files are wanted, or after they have failed
    std::optional<std::string> folder;
    std::int64_t sequence{};
    std::vector<Advice> advice;
  };

  [[nodiscard]] static nlohmann::ordered_json message(const Record& record, std::string_view type,
                                                      const nlohmann::ordered_json& fields);
  [[nodiscard]] static nlohmann::ordered_json summary(const Record& record, const SeriesTotals& totals);
  /// `parts` has the type and the pointers of the message.
  std::string send(Record& record, const nlohmann::ordered_json& fields, Message parts);
  void send_summary(Record& record, std::string_view type, const SeriesTotals& totals);
  void advise(Record& record, const Advice& advice);
  template <class Write>
  void write(Record& record, Write write);
  void end(Record& record, const SeriesTotals& totals);

  OutputOptions options_;
  Publish publish_;
  std::map<std::string, Record> records_;  // by series id
  std::atomic<bool> files_failed_{};
  std::mutex publishing_, ending_;
  // The threads that finish the files of ended series, so that a long series does not hold up the next. They
  // are declared last, so that they are joined before the other members are destroyed.
  std::list<std::future<void>> endings_;
};

}  // namespace braggd
