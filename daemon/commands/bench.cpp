// The live path, timed from compressed frames in host memory to indexed and integrated results.
#include <fmt/core.h>

#include "crystal/rounding.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/devices.hpp"
#include "ingest/player.hpp"
#include "model/json.hpp"
#include "pipeline/pipeline.hpp"
#include "simulate/simulation.hpp"

namespace braggd {
namespace {

constexpr double least_share_right = 0.99;

/// Adds up the results, and holds each against the truth, so that a fast wrong answer fails.
class Judge final : public SeriesObserver {
 public:
  explicit Judge(const Simulation& simulation) {
    for (std::int64_t i = 0; i < simulation.recipe().frames; ++i)
      truths_.push_back(simulation.a_matrix(i).value_or(Mat3{}));
  }

  void on_frame(const SeriesInfo& /*series*/, const FrameResult& frame) override {
    ++frames_;
    spots_ += static_cast<double>(frame.spots.size());
    reflections_ += frame.reflections;
    if (frame.reflections > 0 &&
        is_same_lattice(frame.crystals.front().lattice.a_matrix, truths_[frame.number % truths_.size()]))
      ++right_;
    for (std::size_t i = 0; i < stage_names.size(); ++i) times_.seconds.at(i) += frame.times.seconds.at(i);
  }

  [[nodiscard]] Json report(double seconds) const {
    Json stages;
    for (std::size_t i = 0; i < stage_names.size(); ++i)
      stages[stage_names.at(i)] = tidy(1000 * times_.seconds.at(i) / frames_, 3);
    return {{"frames", std::lround(frames_)},
            {"frames_per_second", tidy(frames_ / seconds, 1)},
            {"share_right", tidy(right_ / frames_)},
            {"spots", tidy(spots_ / frames_, 1)},
            {"reflections", tidy(reflections_ / frames_, 1)},
            {"stage_ms", stages}};
  }

 private:
  /// Cell and orientation both: each lattice's axes are whole numbers of the other's, within 2 %.
  static bool is_same_lattice(const Mat3& found, const Mat3& truth) {
    const Mat3 axes = dual(found);
    const auto is_true_vector = [&](Vec3 axis) {
      return norm(dual(truth) * nearest_whole(project(truth, axis)) - axis) < 0.02F * norm(axis);
    };
    return is_true_vector(axes.a) && is_true_vector(axes.b) && is_true_vector(axes.c) &&
           std::fabs(determinant(axes) * determinant(truth) - 1) < 0.05F;
  }

  std::vector<Mat3> truths_;
  StageTimes times_;
  double frames_{}, right_{}, spots_{}, reflections_{};
};

/// Sends `count` frames, going round `frames`. With no queue, only one is ever in the pipeline.
Json run_series(const Simulation& simulation, std::span<const Frame> frames, std::int64_t count,
                std::span<Worker> workers, std::int64_t queue_bytes) {
  Judge judge(simulation);
  Pipeline pipeline({.queue_bytes = queue_bytes, .reduction = {.stills = false}}, workers, {&judge});
  Stopwatch stopwatch;
  pipeline.accept(0, {"bench", simulation.header()});
  for (std::int64_t number = 0; number < count; ++number) {
    Frame frame = frames[number % frames.size()];
    frame.number = number;
    pipeline.accept(0, {"bench", std::move(frame)});
  }
  pipeline.accept(0, {"bench", SeriesEnd{}});
  pipeline.wait_until_idle();
  return judge.report(stopwatch.lap());
}

void print_report(const Json& report) {
  const Json& loaded = report["loaded"];
  const auto number = [](const Json& value) { return value.get<double>(); };
  fmt::print("{} different {} stills: {:.2f} MB, {:.0f} spots and {:.0f} integrated reflections each\n\n",
             number(report["different_frames"]), report["detector"].get<std::string>(),
             number(report["frame_mb"]), number(loaded["spots"]), number(loaded["reflections"]));
  fmt::print("{:<12}{:>12}{:>16}\n", "ms a frame", "alone", "under load");
  for (const char* stage : stage_names) {
    fmt::print("{:<12}{:>12.3f}{:>16.3f}\n", stage, number(report["alone"]["stage_ms"][stage]),
               number(loaded["stage_ms"][stage]));
  }
  fmt::print("\n{:.0f} frames a second over {} frames, {:.2f} % with the true cell and orientation\n",
             number(loaded["frames_per_second"]), number(loaded["frames"]),
             100 * number(loaded["share_right"]));
}

}  // namespace

int run_bench(const Options& options) {
  constexpr std::int64_t frames_alone = 64;
  constexpr std::int64_t rounds_on_a_card = 80;
  std::vector<Worker> workers = make_workers(options.compute);
  const Simulation simulation(options.recipe, make_renderer(options.compute));
  const std::vector<Frame> frames = KeptSeries(simulation, options.compute.threads).frames;
  double bytes = 0;
  for (const Frame& frame : frames) bytes += static_cast<double>(frame.data.span.size());

  const std::int64_t usual_count =
      std::ssize(frames) * (workers.front().name == "cpu" ? 1 : rounds_on_a_card);
  const Json report{
      {"detector", options.recipe.detector},
      {"different_frames", frames.size()},
      {"frame_mb", tidy(bytes / 1e6 / static_cast<double>(frames.size()), 3)},
      {"alone", run_series(simulation, frames, std::min(frames_alone, std::ssize(frames)), workers, 0)},
      {"loaded", run_series(simulation, frames, options.bench_frames > 0 ? options.bench_frames : usual_count,
                            workers, options.queue_mb << 20)}};
  if (options.json) {
    fmt::print("{}\n", report.dump());
  } else {
    print_report(report);
  }
  return report["loaded"]["share_right"].get<double>() >= least_share_right ? 0 : 1;
}

}  // namespace braggd
