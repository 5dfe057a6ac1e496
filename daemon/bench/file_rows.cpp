// The rows `files` and `merge`, whose files go to the temporary folder.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "daemon/bench/bench.hpp"
#include "daemon/bench/feed.hpp"
#include "daemon/options/devices.hpp"
#include "daemon/service/subprocess.hpp"
#include "ingest/files/nxmx_writer.hpp"
#include "output/scratch_store.hpp"
#include "pipeline/modes/final_merge.hpp"
#include "support/temporary_folder.hpp"

namespace braggd {
namespace {

/// Times another process of this program, so that its start and exit are counted. The benchmark's own workers
/// keep the GPU's driver loaded meanwhile, as a server's persistence mode does.
void time_process(Bench& bench, const StoredSeries& series, const Simulation& truth, const char* kind,
                  double aim_s) {
  const DeviceOptions& compute = bench.options.compute;
  const TemporaryFolder folder;
  write_nxmx(series, folder.path(), compute.threads);
  // The devices are named, so that a GPU that does not start is an error and not a run on the CPU.
  std::vector<std::string> devices;
  for (const Worker& worker : bench.workers)
    devices.push_back(worker.name.starts_with("gpu") ? worker.name.substr(3) : worker.name);
  Stopwatch stopwatch;
  output_of({"env", "-u", gpu_queues_variable, std::filesystem::read_symlink("/proc/self/exe"), "process",
             folder.path() / "master.h5", "--output", folder.path() / "results", "--device",
             fmt::format("{}", fmt::join(devices, ",")), "--threads", std::to_string(compute.threads)});
  bench.report.figures.push_back(
      {.row = "files",
       .what = fmt::format("process, {} {} {}", series.frames_recorded(), truth.recipe().detector, kind),
       .value = stopwatch.lap(),
       .unit = "s",
       .at_most = aim_s});
  bench.check_files("files", folder.path() / "results", truth.crystal());
}

/// A run of `count` crystals, which go round those of `run`.
StillsRun lengthened(const StillsRun& run, std::int64_t count) {
  const std::vector<Still> stills = run.stills.read(0, run.stills.count);
  StillsRun longer{run.geometry, run.polarisation, {make_scratch_store()}, {make_scratch_store()}};
  for (std::int64_t number = 0; number < count; ++number) {
    Still still = stills[number % stills.size()];
    const std::vector<Reflection> reflections = run.reflections_of(still);
    still.frame = number;
    still.first_reflection = longer.reflections.count;
    longer.stills.append({&still, 1});
    longer.reflections.append(reflections);
  }
  return longer;
}

}  // namespace

void bench_files(Bench& bench) {
  const Simulation sweep(bench.sweep_recipe(), make_renderer(bench.options.compute));
  time_process(bench, sweep, sweep, "frames of a rotation", /*aim_s=*/3.5);
  const TrueSeries& stills = bench.stills("4M");
  const std::int64_t rounds = divide_up(bench.frames(/*frames_on_a_gpu=*/4000), stills.size());
  time_process(bench, InMemorySeries(stills.kept, /*threads=*/1, rounds), stills.simulation, "stills",
               /*aim_s=*/4);
}

void bench_merge(Bench& bench) {
  const TrueSeries& series = bench.stills("4M");
  Judge judge(lattice_test(series));
  {
    Pipeline pipeline({.reduction = {.live = false}}, bench.workers, {&judge});
    feed(pipeline, series, series.header(series.size()));
  }
  if (!judge.stills) return bench.check_merge("merge", nullptr, series.simulation.crystal());
  const std::int64_t crystals = bench.frames(/*frames_on_a_gpu=*/60000);
  const Intensities run{{.data = lengthened(judge.stills->run, crystals)}};
  const std::unique_ptr<ScaleFitter> fitter = bench.workers.front().make_scale_fitter();
  Stopwatch stopwatch;
  const MergeOutcome outcome = merge_stills({{&run, 1}, {}, *fitter, make_scratch_store});
  bench.report.figures.push_back({.row = "merge",
                                  .what = fmt::format("the final merge of {} crystals", crystals),
                                  .value = stopwatch.lap(),
                                  .unit = "s",
                                  .at_most = 3});
  bench.check_merge("merge", outcome.reduced.merged.get(), series.simulation.crystal());
}

}  // namespace braggd
