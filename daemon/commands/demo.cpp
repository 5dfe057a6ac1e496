#include <fmt/format.h>

#include <thread>

#include "daemon/commands/commands.hpp"
#include "daemon/daemon.hpp"
#include "daemon/devices.hpp"
#include "daemon/terminal.hpp"
#include "ingest/player.hpp"
#include "ingest/stream/sender.hpp"
#include "simulate/simulation.hpp"

namespace braggd {
namespace {

class LiveTable final : public SeriesObserver {
 public:
  void on_start(const SeriesInfo& /*series*/) override { print_frame_heading(); }
  void on_frame(const SeriesInfo& /*series*/, const FrameResult& frame) override { print_frame(frame); }

  void on_end(const SeriesInfo& /*series*/, const SeriesTotals& totals) override {
    fmt::print("\n");
    print_totals(totals);
    when_done();
  }

  std::function<void()> when_done;
};

struct Interrupted : std::exception {};

}  // namespace

int run_demo(const Options& options) {
  Recipe recipe = options.recipe;
  recipe.hit_rate = 0.8;
  recipe.resolution = 2.2F;
  const Simulation simulation(recipe, make_renderer(options.compute));
  Sender detector("tcp://127.0.0.1:*");

  Options serving = options;
  serving.sources = {detector.endpoint()};
  LiveTable table;
  Daemon daemon(serving, &table);
  table.when_done = [&] { daemon.stop(); };
  fmt::print(
      "A simulated detector is streaming {} stills of lysozyme ({}, cell {:.1f}). The daemon is not told the "
      "cell.\n\n",
      recipe.frames, recipe.space_group, fmt::join(recipe.cell, " "));

  const std::jthread player([&](const std::stop_token& stop) {
    try {
      play(simulation, {options.compute.threads, options.rate_hz}, [&](const DetectorMessage& message) {
        if (stop.stop_requested()) throw Interrupted();
        detector.send(message);
      });
    } catch (const Interrupted&) {
      return;
    }
  });
  daemon.run();
  return 0;
}

}  // namespace braggd
