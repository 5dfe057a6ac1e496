// `braggd replay` and `braggd simulate`, the two commands that stand in for a detector.
#include <spdlog/spdlog.h>

#include "daemon/commands/commands.hpp"
#include "daemon/options/devices.hpp"
#include "daemon/reduction/writable_folder.hpp"
#include "daemon/terminal/terminal.hpp"
#include "ingest/files/nxmx_writer.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/stream/sender.hpp"
#include "simulate/truth_file.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

void stream(const StoredSeries& series, const Options& options) {
  std::int64_t frames = 0;
  for (std::int64_t number = 0; number < series.frames_recorded(); ++number)
    frames += series.has_frame(number) ? 1 : 0;
  std::optional<ProgressBar> bar;
  std::int64_t unreadable = 0;
  std::size_t bytes = 0;
  {
    Sender sender(options.bind, options.protocol == "stream1" ? Protocol::stream1 : Protocol::stream2);
    spdlog::info("waiting for a receiver on {}", sender.endpoint());
    play(series,
         {.threads = options.compute.threads, .rate_hz = options.rate_hz, .form = FrameForm::bitshuffle_lz4},
         [&](const DetectorMessage& message) {
           sender.send(message);
           if (!bar) bar.emplace(frames);
           const auto* frame = std::get_if<Frame>(&message.content);
           if (frame == nullptr) return;
           if (!frame->fault.empty())
             spdlog::warn("frame {} goes out empty ({} so far): {}", frame->number, ++unreadable,
                          frame->fault);
           bytes += frame->data.span.size();
           bar->step();
         });
  }
  const double seconds = bar ? bar->seconds() : 0;
  print_row("Frames", fmt::format("{} sent, {} unreadable", frames, unreadable));
  print_row("Data", fmt::format("{:.1f} MB", static_cast<double>(bytes) / 1e6));
  print_row("Time",
            fmt::format("{:.1f} s ({:.1f} frames a second)", seconds, static_cast<double>(frames) / seconds));
}

void write_truth_unless_real(const Simulation& simulation, const std::filesystem::path& folder) {
  if (std::filesystem::exists(folder / "master.h5") && !std::filesystem::exists(folder / "truth.json"))
    throw InputError(folder.string() + " holds frames that are not simulated; choose another --output");
  require_writable(folder);
  write_truth(simulation, folder);
}

}  // namespace

int run_replay(const Options& options) {
  stream(*open_series(options.files), options);
  return 0;
}

int run_simulate(const Options& options) {
  if (options.output.empty() && options.bind.empty())
    throw InputError("simulate needs --output DIR, --bind ENDPOINT, or both");
  Recipe recipe = options.recipe;
  recipe.cell = options.settings.cell.value_or(recipe.cell);
  recipe.space_group = options.settings.space_group.value_or(recipe.space_group);
  recipe.rotation_axis = options.settings.rotation_axis.value_or(default_rotation_axis);
  // A pair is the same grid, scanned twice at right angles.
  if (const std::optional<Grids>& grids = options.settings.grid)
    set_up_grid_scan(recipe, Grids(options.paired ? 2 : 1, grids->front()));
  const Simulation simulation(recipe, make_renderer(options.compute));
  if (!options.output.empty()) write_truth_unless_real(simulation, options.output);
  if (!options.bind.empty()) {  // the frames are streamed in place of being written
    if (options.repeat == 1) {
      stream(simulation, options);
    } else {
      stream(InMemorySeries(simulation, options.compute.threads, options.repeat), options);
    }
    return 0;
  }
  ProgressBar bar(recipe.frames);
  write_nxmx(simulation, options.output, options.compute.threads, [&] { bar.step(); });
  print_row("Frames", std::to_string(recipe.frames));
  print_row("Master", (options.output / "master.h5").string());
  print_row("Truth", (options.output / "truth.json").string());
  return 0;
}

}  // namespace braggd
