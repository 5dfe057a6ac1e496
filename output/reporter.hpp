// Turns what the pipeline says into numbered messages, and files them.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <map>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <vector>

#include "output/series_files.hpp"

namespace braggd {

struct OutputOptions {
  std::filesystem::path folder;  // empty: no files
  bool folder_for_each_series{};
};

class Reporter final : public SeriesObserver {
 public:
  using Publish = std::function<void(std::string_view type, std::string_view json)>;

  Reporter(OutputOptions options, Publish publish)
      : options_(std::move(options)), publish_(std::move(publish)) {}

  void on_start(const SeriesInfo& series) override;
  void on_frame(const SeriesInfo& series, const FrameResult& frame) override;
  void on_advice(const SeriesInfo& series, const Advice& advice) override;
  void on_progress(const SeriesInfo& series, const SeriesTotals& totals) override;
  void on_end(const SeriesInfo& series, const SeriesTotals& totals) override;

  [[nodiscard]] bool files_failed() const { return files_failed_; }

 private:
  struct Record {
    std::int64_t sequence{};
    std::optional<std::string> folder;
    std::optional<SeriesFiles> files;
    std::vector<Advice> warnings;
  };

  [[nodiscard]] nlohmann::ordered_json message(const SeriesInfo& series, std::string_view type,
                                               const nlohmann::ordered_json& fields) const;
  [[nodiscard]] nlohmann::ordered_json summary(const SeriesInfo& series, const SeriesTotals& totals) const;
  std::string send(const SeriesInfo& series, std::string_view type, const nlohmann::ordered_json& fields);
  void write(const SeriesInfo& series, const std::function<void(SeriesFiles&)>& action);
  void give_up_files(const SeriesInfo& series, const std::string& why);

  OutputOptions options_;
  Publish publish_;
  std::map<std::string, Record> records_;  // by series id
  std::atomic<bool> files_failed_{};
};

}  // namespace braggd
