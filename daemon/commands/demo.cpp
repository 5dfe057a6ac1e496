// `braggd demo`: streams three simulated series into a daemon in the same process.
#include <fmt/format.h>
#include <unistd.h>

#include <semaphore>

#include "daemon/commands/commands.hpp"
#include "daemon/options/devices.hpp"
#include "daemon/service/daemon.hpp"
#include "daemon/terminal/terminal.hpp"
#include "ingest/player.hpp"
#include "ingest/stream/sender.hpp"
#include "simulate/simulation.hpp"

namespace braggd {
namespace {

class LiveTable final : public SeriesObserver {
 public:
  void on_start(const SeriesInfo& series) override {
    fmt::print("\n{}\n\n", series.settings.tag.value_or(""));
    print_frame_heading();
  }
  void on_frame(const SeriesInfo& /*series*/, const FrameResult& frame) override { print_frame(frame); }
  void on_advice(const SeriesInfo& /*series*/, const Advice& advice) override {
    fmt::print("{}: {}\n", advice.code, advice.text);
  }
  void on_end(const SeriesInfo& /*series*/, const SeriesTotals& totals) override {
    fmt::print("\n");
    print_totals(totals);
    if (totals.reduction) print_merge(*totals.reduction);
    print_verdict(*totals.verdict);
    ended.release();
  }

  std::counting_semaphore<> ended{0};
};

struct DemoSeries {
  Recipe recipe;
  Settings settings;
};

/// The numbers are illustrative. They keep the series quick on a CPU, and give each some features to show.
std::array<DemoSeries, 3> demo_series(std::int64_t frames) {
  const Recipe lysozyme{.frames = frames, .resolution = 2.2F};
  const Grids grids{{.columns = 10, .rows = 6, .snake = true}};
  std::array all{
      DemoSeries{lysozyme,
                 {.grid = grids, .tag = "A grid scan across a loop with two crystals and some ice"}},
      DemoSeries{lysozyme, {.tag = "A rotation of lysozyme"}},
      DemoSeries{lysozyme, {.tag = "A serial run, of crystals that can be indexed in two ways"}}};
  set_up_grid_scan(all[0].recipe, grids);
  all[1].recipe.oscillation_deg = 1;
  all[1].recipe.damage_b_factor = 12;
  all[2].recipe = {.frames = frames,
                   .resolution = 2.6F,
                   .cell = {60, 60, 60, 90, 90, 90},
                   .space_group = "P213",
                   .hit_rate = 0.8,
                   .flicker = 0.4F};
  return all;
}

struct Interrupted : std::exception {};

/// Plays the three series in turn. Throws Interrupted if the daemon is stopped first.
void play_all(const Options& options, const std::stop_token& stop, Sender& detector, Daemon& daemon,
              LiveTable& table) {
  constexpr std::chrono::milliseconds poll{100};  // how soon a stop is noticed between series
  const auto check_stop = [&] {
    if (stop.stop_requested()) throw Interrupted();
  };
  const std::shared_ptr<Renderer> renderer = make_renderer(options.compute);
  for (const auto& [recipe, settings] : demo_series(options.recipe.frames)) {
    daemon.set_next_series(settings);
    play(Simulation(recipe, renderer), {options.compute.threads, options.rate_hz},
         [&](const DetectorMessage& message) {
           check_stop();
           detector.send(message);
         });
    while (!table.ended.try_acquire_for(poll)) check_stop();
    print_row("Web page", fmt::format("http://{}/", daemon.http_address()));
  }
}

}  // namespace

int run_demo(const Options& options) {
  Sender detector("tcp://127.0.0.1:*");
  Options serving = options;
  serving.sources = {detector.endpoint()};
  LiveTable table;
  Daemon daemon(serving, &table);
  fmt::print(
      "A simulated detector is streaming three series. The daemon is told no cell.\nWatch them at "
      "http://{}/\n",
      daemon.http_address());
  std::fflush(stdout);
  const std::jthread player([&](const std::stop_token& stop) {
    try {
      play_all(options, stop, detector, daemon, table);
    } catch (const Interrupted&) {
      return;
    }
    if (!options.stay && (isatty(STDIN_FILENO) == 0 || isatty(STDOUT_FILENO) == 0)) return daemon.stop();
    fmt::print("\nThe page stays at http://{}/ until you press Ctrl-C.\n", daemon.http_address());
    std::fflush(stdout);
  });
  return daemon.run();
}

}  // namespace braggd
