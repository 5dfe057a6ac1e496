// `braggd process`: analyses one series from files.
#include <fmt/format.h>

#include "daemon/commands/commands.hpp"
#include "daemon/commands/writable_folder.hpp"
#include "daemon/options/devices.hpp"
#include "daemon/terminal/terminal.hpp"
#include "ingest/files/hdf5_threads.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/player.hpp"
#include "output/reporter.hpp"
#include "output/scratch_store.hpp"
#include "pipeline/pipeline.hpp"

namespace braggd {
namespace {

class TerminalReport final : public SeriesObserver {
 public:
  explicit TerminalReport(std::int64_t frames) : bar_(frames) {}

  void on_frame(const SeriesInfo& /*series*/, const FrameResult& /*frame*/) override { bar_.step(); }

  void on_end(const SeriesInfo& /*series*/, const SeriesTotals& ended) override { totals = ended; }

  [[nodiscard]] double seconds() const { return bar_.seconds(); }

  SeriesTotals totals;

 private:
  ProgressBar bar_;
};

}  // namespace

int run_process(const Options& options) {
  const std::unique_ptr<StoredSeries> series = open_series(options.files, options.settings.layout.get());
  if (!options.output.empty()) {
    hdf5::require_thread_safety();
    require_writable(options.output);
  }
  std::vector<Worker> workers = make_workers(options.compute);
  Reporter reporter({options.output}, nullptr);
  TerminalReport terminal(series->frames_recorded());
  Settings settings = options.settings;
  if (options.files.size() == 1) settings.image_file = std::filesystem::absolute(options.files.front());
  settings.image_files = std::make_shared<const std::vector<ImageFile>>(series->image_files());
  Pipeline pipeline(
      {.settings = settings,
       .queue_bytes = options.queue_mb << 20,
       .reduction = {.cache_bytes = options.cache_mb << 20, .live = false, .make_store = make_scratch_store}},
      workers, {&reporter, &terminal});
  play(*series, {options.compute.threads}, std::bind_front(&Pipeline::accept, &pipeline, 0));
  pipeline.wait_until_idle();
  print_totals(terminal.totals);
  print_row("Time", fmt::format("{:.1f} s", terminal.seconds()));
  if (!options.output.empty() && !reporter.files_failed()) print_row("Results", options.output.string());
  if (terminal.totals.reduction) print_merge(*terminal.totals.reduction);
  print_verdict(*terminal.totals.verdict);
  // The status is 1 if results could not be written, and 2, as for bad input, if no frame could be analysed.
  if (reporter.files_failed()) return 1;
  return terminal.totals.count(FrameStatus::ok) > 0 ? exit_status(*terminal.totals.verdict, options) : 2;
}

}  // namespace braggd
