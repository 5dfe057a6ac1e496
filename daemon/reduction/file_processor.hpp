// Takes series from files through one pipeline, so that the devices are started only once.
#pragma once

#include <condition_variable>
#include <filesystem>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "daemon/options/options.hpp"
#include "output/reporter.hpp"
#include "pipeline/pipeline.hpp"

namespace braggd {

struct FileJob {
  std::vector<std::filesystem::path> files;
  std::filesystem::path folder;  // for the results; empty for none
  std::optional<WantedFrames> wanted;
  Settings settings;  // these override the options
};

/// Opens the job's files. Throws InputError, also if none of the wanted frames is there.
std::unique_ptr<StoredSeries> open_job(const FileJob& job, const Options& options);

class FileProcessor {
 public:
  /// `also_tell` is an extra observer of every series. The options must outlive the processor.
  explicit FileProcessor(const Options& options, SeriesObserver* also_tell = nullptr);

  /// Returns once all the job's frames are in the pipeline. One series' merge and files are finished while
  /// the next one is read.
  void play(const FileJob& job, const StoredSeries& series);
  /// The same for a master whose files are still being written. Throws InputError.
  void follow(const FileJob& job);
  /// Returns once every series' files are complete.
  void wait() { pipeline_.wait_until_idle(); }

  [[nodiscard]] bool files_failed() const { return reporter_.files_failed(); }
  /// The totals of the series that ended last, with the verdict that it was given in the end. Call it after
  /// `wait`.
  [[nodiscard]] const SeriesTotals& last_totals() const { return last_totals_; }

 private:
  MessageSink sink_for(const FileJob& job, std::vector<ImageFile> image_files);
  void note_message(const Message& message);

  const Options& options_;
  std::mutex mutex_;
  std::condition_variable ended_;
  int unfinished_{};  // series whose files are not yet complete
  SeriesTotals last_totals_;
  std::vector<Worker> workers_;
  Reporter reporter_;
  Pipeline pipeline_;
};

}  // namespace braggd
