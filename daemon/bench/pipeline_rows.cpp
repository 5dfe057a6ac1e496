// Times spot finding, stills and a rotation, from compressed frames in host memory through the pipeline. They
// are rows 1 to 3 of docs/performance.md, which also gives the aims and their hardware.
#include <fmt/format.h>
#include <random>

#include "crystal/maps/rigid_body.hpp"
#include "daemon/bench/bench.hpp"
#include "daemon/options/devices.hpp"
#include "model/results/finished.hpp"
#include "output/reporter.hpp"
#include "output/scratch_store.hpp"
#include "pipeline/pipeline.hpp"
#include "simulate/atoms.hpp"

namespace braggd {
namespace {

struct FeedTimes {
  Clock::time_point first_frame, last_frame;
};

/// Gives the pipeline the frames as fast as it takes them, and waits for the series to end.
FeedTimes feed(Pipeline& pipeline, const TrueSeries& series, const SeriesHeader& header) {
  pipeline.accept(0, {"bench", header});
  FeedTimes times{Clock::now()};
  for (std::int64_t number = 0; number < header.frames_expected; ++number) {
    Frame frame = series.kept.frame(number);
    times.last_frame = frame.arrival = Clock::now();
    pipeline.accept(0, {"bench", std::move(frame)});
  }
  pipeline.accept(0, {"bench", SeriesEnd{}});
  pipeline.wait_until_idle();
  return times;
}

/// Returns the rate in frames per second. Each still is analysed independently, so no cell is learnt.
double run_stills(Bench& bench, const TrueSeries& series, const SeriesHeader& header,
                  std::int64_t queue_bytes, Judge& judge) {
  // Each still is indexed by itself: no cell is learnt, and nothing is merged.
  Pipeline pipeline({.queue_bytes = queue_bytes, .reduction = {.stills = false}}, bench.workers, {&judge});
  const FeedTimes times = feed(pipeline, series, header);
  return judge.frames() / Seconds(judge.latest_result - times.first_frame).count();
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
  const double lone_rate = run_stills(bench, series, few, /*queue_bytes=*/0, alone);
  figure.value = run_stills(bench, series, header, bench.options.queue_mb << 20, loaded);
  bench.check_frames(figure.row, loaded);
  bench.report.stages.push_back({figure.what, series.compressed_bytes(),
                                 static_cast<double>(series.kept.frame(0).format.bytes()), alone.mean_times(),
                                 loaded.mean_times()});
  bench.report.figures.push_back(figure);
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

void check_merge(Bench& bench, const MergedData* merged, const TrueCrystal& truth) {
  if (merged == nullptr) {
    bench.report.wrong.emplace_back("row 3: nothing was merged");
    return;
  }
  std::vector<std::string> groups = merged->report.alternatives;
  groups.push_back(merged->report.space_group);
  if (std::ranges::find(groups, truth.space_group) == groups.end())
    bench.report.wrong.push_back(
        fmt::format("row 3: the space group is {}, not {}", groups.back(), truth.space_group));
  constexpr double least_correlation = 0.99;  // simulated data are strong, so a lower value means a fault
  const double correlation = correlation_with_truth(*merged, truth);
  bench.report.figures.push_back({"3", "correlation of merged and true intensities", 100 * correlation, "%"});
  bench.report.require("3", "that correlation", correlation, least_correlation);
}

/// Returns when the frames were fed, and how long the files took after the last of them.
std::pair<FeedTimes, Seconds> sweep_to_files(Bench& bench, const TrueSeries& series, const Settings& settings,
                                             Judge& judge) {
  const auto folder =
      std::filesystem::temp_directory_path() / fmt::format("braggd-bench-{}", std::random_device{}());
  Reporter reporter({folder}, nullptr);
  Pipeline pipeline({.settings = settings,
                     .queue_bytes = bench.options.queue_mb << 20,
                     .reduction = {.make_store = make_scratch_store}},
                    bench.workers, {&reporter, &judge});
  const FeedTimes times = feed(pipeline, series, series.header(series.size()));
  const Seconds to_files = Clock::now() - times.last_frame;
  if (reporter.files_failed()) bench.report.wrong.emplace_back("row 3: the files could not be written");
  std::filesystem::remove_all(folder);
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

}  // namespace

void bench_spots(Bench& bench) {
  time_spots(bench, "4M", /*frames=*/40960, /*aim=*/12000);
  if (bench.gpu_id && bench.options.recipe.detector.empty())
    time_spots(bench, "16M", /*frames=*/10240, /*aim=*/3000);
}

void bench_stills(Bench& bench) {
  const TrueSeries& series = bench.stills("4M");
  const std::string work =
      series.simulation.recipe().detector + " stills, indexed with no cell and integrated";
  bench.report.stills =
      time_stills(bench, {.row = "2", .what = work, .unit = "frames/s", .at_least = 4000}, series,
                  series.header(bench.frames(/*frames_on_a_gpu=*/20480)), lattice_test(series));
}

void bench_sweep(Bench& bench) {
  const Options& options = bench.options;
  Recipe recipe = bench.recipe("16M");
  recipe.frames = options.bench.sweep_frames;
  recipe.oscillation_deg = 0.1;  // the default of 3600 frames is then a full turn
  const TrueSeries series(recipe, make_renderer(options.compute), options.compute.threads);
  Judge judge(lattice_test(series));
  const auto [times, to_files] = sweep_to_files(bench, series, {}, judge);
  std::vector<Figure>& figures = bench.report.figures;
  figures.push_back({.row = "3",
                     .what = fmt::format("a rotation of {} {} frames", recipe.frames, recipe.detector),
                     .value = judge.frames() / Seconds(judge.latest_result - times.first_frame).count(),
                     .unit = "frames/s",
                     .at_least = 1500});
  figures.push_back({.row = "3",
                     .what = "from its last frame to its finished files",
                     .value = to_files.count(),
                     .unit = "s",
                     .at_most = 2.5});
  figures.push_back({"3", "from its first frame to those files",
                     to_files.count() + Seconds(times.last_frame - times.first_frame).count(), "s"});
  bench.check_frames("3", judge);
  check_merge(bench, judge.merged.get(), series.simulation.crystal());
  constexpr double least_range_deg = 5;  // a shorter sweep has too few reflections to fit a model to
  if (static_cast<double>(recipe.frames) * recipe.oscillation_deg >= least_range_deg)
    time_first_map(bench, series);
}

}  // namespace braggd
