// `braggd process`: analyses one series from files, or several as one group.
#include <fmt/format.h>
#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

#include "daemon/commands/commands.hpp"
#include "daemon/reduction/file_processor.hpp"
#include "daemon/reduction/merge.hpp"
#include "daemon/reduction/writable_folder.hpp"
#include "daemon/service/end_command.hpp"
#include "daemon/terminal/terminal.hpp"
#include "ingest/files/data_sets.hpp"
#include "ingest/files/hdf5_threads.hpp"
#include "ingest/files/open_series.hpp"
#include "output/result_folders.hpp"
#include "support/errors.hpp"
#include "support/temporary_folder.hpp"

namespace braggd {
namespace {

class TerminalProgress final : public SeriesObserver {
 public:
  explicit TerminalProgress(std::int64_t frames) : frames_(frames) {}
  void on_start(const SeriesInfo& series) override {
    if (series.frames_expected)
      bar_ = ProgressBar(std::min(frames_, *series.frames_expected) - series.first_frame);
  }
  void on_frame(const SeriesInfo& /*series*/, const FrameResult& /*frame*/) override { bar_.step(); }
  [[nodiscard]] double seconds() const { return bar_.seconds(); }

 private:
  std::int64_t frames_;
  ProgressBar bar_{frames_};
};

int process_one(const Options& options) {
  if (options.follow && options.files.size() > 1) throw InputError("--follow takes one NXmx master file");
  const FileJob job{options.files, options.output, options.frame_range};
  const std::unique_ptr<StoredSeries> series = options.follow ? nullptr : open_job(job, options);
  if (!options.output.empty()) require_writable(options.output);
  TerminalProgress progress(series ? series->frames_recorded() : max_series_frames);
  FileProcessor processor(options, &progress);
  if (series) {
    processor.play(job, *series);
  } else {
    processor.follow(job);
  }
  processor.wait();

  const SeriesTotals& totals = processor.last_totals();
  print_totals(totals);
  print_row("Time", fmt::format("{:.1f} s", progress.seconds()));
  if (!options.output.empty() && !processor.files_failed()) print_row("Results", options.output.string());
  if (totals.reduction) print_merge(*totals.reduction);
  print_verdict(*totals.verdict);
  // The status is 1 if results could not be written, and 2, as for bad input, if no frame could be analysed.
  if (processor.files_failed()) return 1;
  return totals.count(FrameStatus::ok) > 0 ? exit_status(*totals.verdict, options) : 2;
}

/// Each master gets a folder of its own, and the merge of them all goes into the output folder itself.
int process_together(const Options& options) {
  if (options.follow) throw InputError("--follow takes one NXmx master file");
  std::vector<FileJob> jobs;
  for (const std::filesystem::path& master : options.files) {
    // The references and the cluster are for the whole, and would only slow each part or fail it.
    jobs.push_back({{master},
                    {},
                    options.frame_range,
                    {.group = "", .references = std::vector<ReferenceFile>{}, .cluster = 1}});
    open_job(jobs.back(), options);
  }
  const TemporaryFolder temporary;
  const std::filesystem::path root = options.output.empty() ? temporary.path() : options.output;
  require_writable(root);
  hdf5::require_thread_safety();
  std::vector<MergeInput> inputs;
  {
    FileProcessor processor(options);
    for (FileJob& job : jobs) {
      job.folder = root / fmt::format("{:0{}}-{}", inputs.size() + 1, std::to_string(jobs.size()).size(),
                                      as_folder_name(name_of_master(job.files.front())));
      inputs.push_back({job.folder, job.files.front()});
      processor.play(job, *open_job(job, options));
    }
    processor.wait();
    if (processor.files_failed()) return 1;
  }
  return merge_inputs(inputs, options);
}

}  // namespace

int run_process(const Options& options) {
  if (!options.on_end.empty() && options.output.empty())
    throw InputError("--on-end needs --output, since its program is given the results' folder");
  const bool are_masters =
      options.files.size() > 1 && std::ranges::all_of(options.files, describes_an_instrument);
  const int status = are_masters ? process_together(options) : process_one(options);
  if (options.on_end.empty() || status == 1) return status;
  std::fflush(stdout);
  EndCommand command(options.on_end, Seconds(options.on_end_timeout_s), {});
  command.start(std::filesystem::absolute(options.output));
  command.wait();
  return status;
}

}  // namespace braggd
