// The rows that take compressed frames in host memory through the pipeline: 1 to 3, `beamline` and `workers`.
// docs/performance.md gives their aims and hardware.
#include <fmt/format.h>
#include <thread>

#include "cpu/worker.hpp"
#include "crystal/maps/rigid_body.hpp"
#include "daemon/bench/bench.hpp"
#include "daemon/bench/feed.hpp"
#include "daemon/options/devices.hpp"
#include "model/results/finished.hpp"
#include "output/reporter.hpp"
#include "output/scratch_store.hpp"
#include "pipeline/pipeline.hpp"
#include "simulate/atoms.hpp"
#include "support/temporary_folder.hpp"

namespace braggd {
namespace {

/// Each still is indexed by itself: no cell is learnt, and nothing is merged.
FeedTimes run_stills(Bench& bench, const TrueSeries& series, const SeriesHeader& header,
                     std::int64_t queue_bytes, Judge& judge) {
  Pipeline pipeline({.queue_bytes = queue_bytes, .reduction = {.stills = false}}, bench.workers, {&judge});
  return feed(pipeline, series, header);
}

void add_load(Bench& bench, const std::string& row, const FeedTimes& times, const Judge& judge) {
  bench.report.figures.push_back(
      {row, "the host's processor time for each frame", times.host_ms_per_frame(judge), "ms"});
  if (const std::optional<double> share =
          bench.gpu_id ? gpu::busy_share(*bench.gpu_id, times.first_frame, judge.latest_result)
                       : std::nullopt)
    bench.report.figures.push_back({row, "the GPU's busy share", 100 * *share, "%"});
}

Json detail_of(const Judge& judge, double frames_per_second) {
  return {{"frames", std::lround(judge.frames())},
          {"frames_per_second", tidy(frames_per_second, 1)},
          {"share_right", tidy(judge.share_right())},
          {"spots", tidy(judge.spots / judge.frames(), 1)},
          {"reflections", tidy(judge.reflections / judge.frames(), 1)},
          {"stage_ms", stage_milliseconds(judge.mean_times())}};
}

/// Times a few frames one at a time, and then the whole series under load. The rate under load becomes the
/// figure's value.
Json time_stills(Bench& bench, Figure figure, const TrueSeries& series, const SeriesHeader& header,
                 const FrameTest& is_right) {
  constexpr std::int64_t lone_frames = 64;  // enough for a steady mean of each stage's time
  Judge alone(is_right), loaded(is_right);
  SeriesHeader few = header;
  few.frames_expected = std::min<std::int64_t>(lone_frames, series.size());
  // A queue with no room takes one frame at a time.
  const double lone_rate = run_stills(bench, series, few, /*queue_bytes=*/0, alone).frames_per_second(alone);
  const FeedTimes times = run_stills(bench, series, header, bench.options.queue_mb << 20, loaded);
  figure.value = times.frames_per_second(loaded);
  bench.check_frames(figure.row, loaded);
  bench.report.stages.push_back({figure.what, series.compressed_bytes(),
                                 static_cast<double>(series.kept.frame(0).format.bytes()), alone.mean_times(),
                                 loaded.mean_times()});
  bench.report.figures.push_back(figure);
  add_load(bench, figure.row, times, loaded);
  return {{"detector", series.simulation.recipe().detector},
          {"different_frames", series.size()},
          {"frame_mb", tidy(series.compressed_bytes() / 1e6, 3)},
          {"alone", detail_of(alone, lone_rate)},
          {"loaded", detail_of(loaded, figure.value)}};
}

void time_spots(Bench& bench, const std::string& detector, std::int64_t frames, double aim) {
  const TrueSeries& series = bench.stills(detector);
  SeriesHeader header = series.header(bench.frames(frames));
  header.stated.wavelength.reset();  // so that nothing is indexed
  time_stills(bench,
              {.row = "1",
               .what = "decode and find spots, " + series.simulation.recipe().detector,
               .unit = "frames/s",
               .at_least = aim},
              series, header, spots_test(series));
}

/// Returns when the frames were fed, and how long the files took after the last of them.
std::pair<FeedTimes, Seconds> sweep_to_files(Bench& bench, const TrueSeries& series, const Settings& settings,
                                             Judge& judge) {
  const TemporaryFolder folder;
  Reporter reporter({folder.path()}, nullptr);
  Pipeline pipeline({.settings = settings,
                     .queue_bytes = bench.options.queue_mb << 20,
                     .reduction = {.make_store = make_scratch_store}},
                    bench.workers, {&reporter, &judge});
  const FeedTimes times = feed(pipeline, series, series.header(series.size()));
  const Seconds to_files = Clock::now() - times.last_frame;
  if (reporter.files_failed()) bench.report.wrong.emplace_back("row 3: the files could not be written");

  return {times, to_files};
}

/// The simulated structure, turned by a degree. Its atoms are repeated at lower occupancy until they are as
/// many as `count`, which costs the time of a model of that size.
Reference turned_model(const Recipe& recipe, std::size_t count) {
  const AtomicModel truth = make_atoms(recipe);
  const CrystalSymmetry symmetry(truth.cell, truth.space_group);
  std::vector<ModelAtom> unique;
  for (const auto& [atomic_number, atoms] : truth.atoms) {
    for (std::size_t i = 0; i < atoms.size(); i += symmetry.operations().order())
      unique.push_back({symmetry.axes() * atoms[i].fractional, atomic_number, atoms[i].occupancy,
                        atoms[i].b_factor, "A", "UNK", "X"});
  }
  const Vec3 centre = centre_of(unique);
  Reference model{truth.cell, truth.space_group};
  for (std::size_t i = 0; i < count; ++i) {
    ModelAtom& atom = model.atoms.emplace_back(unique[i % unique.size()]);
    atom.occupancy /= static_cast<float>(divide_up(count - i % unique.size(), unique.size()));
    atom.position = centre + rotation(unit({1, 1, 1}), radians(1)) * (atom.position - centre);
  }
  return model;
}

void time_first_map(Bench& bench, const TrueSeries& series) {
  constexpr std::size_t atoms = 3000;
  constexpr double most_r = 0.15;  // the model is the true one, so a higher R means a fault
  const ReferenceFile file{
      "simulated", std::make_shared<const Reference>(turned_model(series.simulation.recipe(), atoms))};
  Judge judge(lattice_test(series));
  const Seconds to_files = sweep_to_files(bench, series, {.references = std::vector{file}}, judge).second;
  bench.report.figures.push_back(
      {.row = "3",
       .what = fmt::format("from its last frame to those files, with a model of {} atoms", atoms),
       .value = to_files.count(),
       .unit = "s",
       .at_most = 4});
  const double r_work = judge.finished && judge.finished->map ? judge.finished->map->r_work : 1;
  bench.report.figures.push_back({"3", "R factor of that model", 100 * r_work, "%"});
  if (r_work > most_r) bench.report.wrong.emplace_back("row 3: the true model does not fit the data");
}

/// Gives about a quarter of the hits a second, weaker crystal.
void add_second_crystals(TrueSeries& series) {
  constexpr int one_frame_in = 4;
  constexpr float second_strength = 0.5F;
  const Simulation& simulation = series.simulation;
  for (std::int64_t number = 0; number < series.size(); number += one_frame_in) {
    const std::optional<Mat3> first = simulation.a_matrix(number);
    if (!first) continue;
    std::vector<TrueSpot> spots = simulation.spots(number);
    for (TrueSpot spot : simulation.spots_of(rotation(unit({1, 2, 3}), radians(30)) * *first, 0)) {
      spot.painted.counts *= second_strength;
      spots.push_back(spot);
    }
    series.kept.frames[number] = simulation.expose(number, spots);
  }
}

/// The rate of workers whose lanes only wait, each frame for as long as a GPU's lane may take at the aim of
/// row 2.
double rate_of_stand_ins(Bench& bench, const TrueSeries& series, const StoredResults& stored, int count) {
  constexpr int lanes = 16;
  constexpr std::chrono::microseconds wait{1600};
  std::vector<Worker> workers;
  while (std::ssize(workers) < count) workers.push_back(cpu::make_worker(lanes));
  const auto only_wait = [&](std::span<const Frame> batch, const Snapshot& /*snapshot*/, Lane& /*lane*/,
                             const std::function<void(Analysis)>& done, Shed /*shed*/) {
    for (const Frame& frame : batch) {
      std::this_thread::sleep_for(wait);
      done(stored.recall(frame));
    }
  };
  Judge judge(lattice_test(series));
  Pipeline pipeline({.reduction = {.stills = false}, .analyse = only_wait}, workers, {&judge});
  constexpr std::int64_t usual_frames = 40960;
  const std::int64_t given = bench.options.bench.frames;
  const double rate =
      feed(pipeline, series, series.header(given > 0 ? given : usual_frames)).frames_per_second(judge);
  bench.check_frames("workers", judge);
  return rate;
}

}  // namespace

void bench_spots(Bench& bench) {
  time_spots(bench, "4M", /*frames=*/40960, /*aim=*/22000);
  if (bench.gpu_id && bench.options.recipe.detector.empty())
    time_spots(bench, "16M", /*frames=*/10240, /*aim=*/6000);
}

void bench_stills(Bench& bench) {
  const TrueSeries& series = bench.stills("4M");
  const std::string work =
      series.simulation.recipe().detector + " stills, indexed with no cell and integrated";
  bench.report.stills =
      time_stills(bench, {.row = "2", .what = work, .unit = "frames/s", .at_least = 10000}, series,
                  series.header(bench.frames(/*frames_on_a_gpu=*/20480)), lattice_test(series));
}

void bench_sweep(Bench& bench) {
  const Options& options = bench.options;
  const Recipe recipe = bench.sweep_recipe();
  const TrueSeries series(recipe, make_renderer(options.compute), options.compute.threads);
  Judge judge(lattice_test(series));
  const auto [times, to_files] = sweep_to_files(bench, series, {}, judge);
  std::vector<Figure>& figures = bench.report.figures;
  figures.push_back({.row = "3",
                     .what = fmt::format("a rotation of {} {} frames", recipe.frames, recipe.detector),
                     .value = times.frames_per_second(judge),
                     .unit = "frames/s",
                     .at_least = 1500});
  figures.push_back({.row = "3",
                     .what = "from its last frame to its finished files",
                     .value = to_files.count(),
                     .unit = "s",
                     .at_most = 2.5});
  figures.push_back({.row = "3",
                     .what = "from its first frame to those files",
                     .value = to_files.count() + Seconds(times.last_frame - times.first_frame).count(),
                     .unit = "s",
                     .at_most = 2.5});
  add_load(bench, "3", times, judge);
  bench.check_frames("3", judge);
  bench.check_merge("3", judge.merged.get(), series.simulation.crystal());
  constexpr double least_range_deg = 5;  // a shorter sweep has too few reflections to fit a model to
  if (static_cast<double>(recipe.frames) * recipe.oscillation_deg >= least_range_deg)
    time_first_map(bench, series);
}

void bench_beamline(Bench& bench) {
  Recipe recipe = bench.recipe("4M");
  recipe.background = 3;
  recipe.ice_rings = 3;
  recipe.hit_rate = 0.2;
  TrueSeries series(recipe, make_renderer(bench.options.compute), bench.options.compute.threads);
  add_second_crystals(series);
  Judge judge(hits_test(series));
  Pipeline pipeline(
      {.queue_bytes = bench.options.queue_mb << 20, .reduction = {.make_store = make_scratch_store}},
      bench.workers, {&judge});
  const FeedTimes times = feed(pipeline, series, series.header(bench.frames(/*frames_on_a_gpu=*/20480)));
  bench.report.figures.push_back({"beamline", recipe.detector + " stills with ice, one in five a hit",
                                  times.frames_per_second(judge), "frames/s"});
  add_load(bench, "beamline", times, judge);
  bench.check_frames("beamline", judge);
}

void bench_workers(Bench& bench) {
  const TrueSeries& series = bench.stills("4M");
  StoredResults stored(series.size());
  {
    Pipeline pipeline({.reduction = {.stills = false}, .analyse = std::ref(stored)}, bench.workers, {});
    feed(pipeline, series, series.header(series.size()));
  }
  const double one = rate_of_stand_ins(bench, series, stored, 1);
  const double two = rate_of_stand_ins(bench, series, stored, 2);
  std::vector<Figure>& figures = bench.report.figures;
  figures.push_back({"workers", "one worker of 16 lanes that only wait", one, "frames/s"});
  figures.push_back({"workers", "two such workers", two, "frames/s"});
  figures.push_back(
      {.row = "workers", .what = "the second rate over the first", .value = two / one, .at_least = 1.9});
}

}  // namespace braggd
