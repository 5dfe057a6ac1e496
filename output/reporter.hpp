// Turns what the pipeline says into numbered messages, and files them on threads of its own. Only a series'
// `end` waits for the disk, unless that falls far behind.
#pragma once

#include <atomic>
#include <mutex>
#include <nlohmann/json_fwd.hpp>

#include "model/errand_thread.hpp"
#include "output/series_files.hpp"

namespace braggd {

struct OutputOptions {
  std::filesystem::path folder;  // empty: no files
  bool folder_for_each_series{};
};

/// It lasts only for the call that it is passed to.
struct Message {
  std::string_view type, json;
  const SeriesInfo& series;
  const FrameResult* frame{};  // if it is a frame's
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
  struct Record {
    SeriesInfo series;
    std::optional<std::string> folder;
    std::optional<SeriesFiles> files;  // the writer's alone, and then the finisher's
    std::int64_t sequence{};           // these two are under the mutex
    std::vector<Advice> advice;
  };

  [[nodiscard]] static nlohmann::ordered_json message(const Record& record, std::string_view type,
                                                      const nlohmann::ordered_json& fields);
  [[nodiscard]] nlohmann::ordered_json summary(const Record& record, const SeriesTotals& totals) const;
  std::string send(Record& record, std::string_view type, const nlohmann::ordered_json& fields,
                   const FrameResult* frame = nullptr);
  void forget_first_start(const SeriesInfo& series, Record& revised);
  void advise(Record& record, const Advice& advice);
  void write_later(const SeriesInfo& series, std::function<void(SeriesFiles&)> action);
  void write_now(Record& record, const std::function<void()>& action);
  void end(Record& record, const SeriesTotals& totals);

  OutputOptions options_;
  Publish publish_;
  mutable std::mutex mutex_;
  std::map<std::string, std::shared_ptr<Record>> records_;  // by series id
  std::atomic<bool> files_failed_{};
  // Last, so that they finish first. A long series' last files take a while, and must not hold up the next
  // one's.
  ErrandThread finisher_, writer_;
};

}  // namespace braggd
