// The files of one series. Calls throw if a write fails.
#pragma once

#include <filesystem>
#include <map>

#include "model/results/series.hpp"
#include "output/frame_trace.hpp"
#include "output/line_file.hpp"
#include "output/provenance.hpp"
#include "output/result_folders.hpp"
#include "support/jobs.hpp"

namespace braggd {

class ResultsFile;

/// One job for each file of merged or finished data; none if nothing was merged. The longest job is first.
/// The arguments must outlive the jobs.
Jobs data_file_jobs(const SeriesReduced& reduced, const Provenance& provenance,
                    const std::filesystem::path& folder);

/// Writes report.html and, for finished data, ispyb.xml. They describe the other files, so they come after
/// them.
void write_reports(const Json& summary, const SeriesReduced& reduced, const FrameTrace& frames,
                   const Provenance& provenance, const std::filesystem::path& folder);
void write_summary(const Json& summary, const std::filesystem::path& folder);

class SeriesFiles {
 public:
  SeriesFiles(std::filesystem::path folder, const SeriesInfo& series);
  SeriesFiles(const SeriesFiles&) = delete;
  SeriesFiles& operator=(const SeriesFiles&) = delete;
  ~SeriesFiles();

  /// Frames may come in any order, and are written in frame order.
  void add_frame(FrameResult frame, std::string line);
  void add_reflections(std::span<const SweepReflection> reflections);
  void add_reduced(SeriesReduced reduced) { reduced_ = std::move(reduced); }
  void flush() { frames_.flush(); }
  /// Completes every file that does not need the summary.
  void finish(const SeriesTotals& totals);
  /// Writes the reports, and last of all summary.json.
  void summarise(const Json& summary);
  [[nodiscard]] bool is_groups_result() const { return reduced_.is_groups_result; }
  /// After a failure, removes the incomplete files, and flushes as much of frames.jsonl as the disk accepts.
  void give_up();

  /// Removes the series' files, and the folder if it is then empty. Does not throw.
  void discard();

 private:
  std::filesystem::path folder_;
  SeriesInfo series_;
  LineFile frames_;
  std::unique_ptr<ResultsFile> results_;
  std::int64_t next_frame_;
  std::map<std::int64_t, std::pair<FrameResult, std::string>> early_frames_;
  SeriesReduced reduced_;
  FrameTrace trace_;
  bool wants_report_{};
};

}  // namespace braggd
