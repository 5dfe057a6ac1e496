// Turns what the pipeline says into numbered messages, and has them stored. Only a series' `end` waits for
// the disk.
#pragma once

#include <atomic>
#include <future>
#include <list>
#include <map>
#include <mutex>
#include <nlohmann/json_fwd.hpp>

#include "output/series_writer.hpp"

namespace braggd {

/// It lasts only for the call that it is passed to.
struct Message {
  std::string_view type, json;
  const SeriesInfo& series;
  const FrameResult* frame{};  // these two are set if the message is about one
  const Advice* advice{};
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
  /// The observer's thread has it until the series ends, and then a thread of its own.
  struct Record {
    SeriesInfo series;
    std::unique_ptr<SeriesWriter> writer;  // null with no files, and once they are given up
    std::optional<std::string> folder;
    std::int64_t sequence{};
    std::vector<Advice> advice;
  };

  [[nodiscard]] static nlohmann::ordered_json message(const Record& record, std::string_view type,
                                                      const nlohmann::ordered_json& fields);
  [[nodiscard]] static nlohmann::ordered_json summary(const Record& record, const SeriesTotals& totals);
  std::string send(Record& record, std::string_view type, const nlohmann::ordered_json& fields,
                   const FrameResult* frame = nullptr, const Advice* advice = nullptr);
  void advise(Record& record, const Advice& advice);
  template <class Write>
  void write(Record& record, Write write);
  void end(Record& record, const SeriesTotals& totals);

  OutputOptions options_;
  Publish publish_;
  std::map<std::string, Record> records_;  // by series id
  std::atomic<bool> files_failed_{};
  std::mutex publishing_, ending_;
  // Last, so that they finish first. A long series' last files take a while, and must not hold up the next
  // one's.
  std::list<std::future<void>> endings_;
};

}  // namespace braggd
