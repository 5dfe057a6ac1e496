// A series is right, or it says that it is not.
#include <fmt/format.h>

#include "cpu/worker.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/player.hpp"
#include "tests/support/hooked_lane.hpp"
#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

const Simulation& sound_sweep() {
  static const Simulation simulation =
      test::simulate({.frames = 30, .oscillation_deg = 1, .resolution = 2.6F});
  return simulation;
}

const StoredSeries& sound_frames() {
  static const InMemorySeries kept(sound_sweep(), 2);
  return kept;
}

Grade grade_of(const test::Recording& series) { return series.totals.verdict.value().grade; }

bool says_any(const test::Recording& series, std::initializer_list<const char*> codes) {
  return std::ranges::any_of(codes, [&](const char* code) { return series.advice_by_code.contains(code); });
}

struct WrongHeader {
  std::string what;
  Settings settings;
};

/// Each of 20 kinds of mistake, at a random size.
WrongHeader wrong_header(int kind, std::mt19937& random) {
  const Geometry& truth = sound_sweep().geometry();
  const PixelPosition beam = beam_centre(truth);
  const float distance = distance_mm(truth.detector);
  const auto between = [&](float least, float most) {
    return std::uniform_real_distribution(least, most)(random);
  };
  const auto either = [&](float one, float other) { return random() % 2 == 0 ? one : other; };
  const auto factor = [&](float least, float most) { return std::pow(between(least, most), either(1, -1)); };
  const float heading = between(0, 6.28F);
  const auto moved = [&](float pixels) {
    return Settings{.beam_centre = PixelPosition{beam.x + pixels * std::cos(heading),
                                                 beam.y + pixels * std::sin(heading)}};
  };
  const auto scaled = [&](float by) {
    return Settings{.beam_centre = PixelPosition{beam.x * by, beam.y * by}};
  };
  const auto tilted = [&](float angle_deg) {
    return Settings{.rotation_axis = rotation({0, std::cos(heading), std::sin(heading)}, radians(angle_deg)) *
                                     default_rotation_axis};
  };
  switch (kind) {
    case 0: return {"the centre is a little off", moved(between(3, 12))};
    case 1: return {"the centre is off by some indices", moved(between(15, 60))};
    case 2: return {"the centre is far off", moved(between(80, 300))};
    case 3: return {"the centre is in mm or m", scaled(truth.detector.pixel_fast_mm * either(1, 1e-3F))};
    case 4: return {"the distance is a little off", {.distance_mm = distance * factor(1.02F, 1.06F)}};
    case 5: return {"the distance is stale", {.distance_mm = distance * factor(1.1F, 1.5F)}};
    case 6: return {"the distance is far off", {.distance_mm = distance * factor(1.7F, 3)}};
    case 7: return {"the distance is in cm", {.distance_mm = distance / 10}};
    case 8: return {"the distance is in mm, read as m or cm", {.distance_mm = distance * either(10, 500)}};
    case 9: return {"the wavelength is in nm", {.wavelength = truth.wavelength / 10}};
    case 10: return {"the wavelength is in keV", {.wavelength = 12.398F / truth.wavelength}};
    // A wavelength only scales the lattice, so nothing but a known cell can show that it is stale.
    case 11:
      return {"the wavelength is stale",
              {.cell = Recipe{}.cell, .wavelength = truth.wavelength * factor(1.08F, 1.6F)}};
    case 12: return {"the oscillation is a little off", {.oscillation_rad = radians(factor(1.05F, 1.3F))}};
    case 13: return {"the oscillation is stale", {.oscillation_rad = radians(factor(2, 5))}};
    case 14: return {"the oscillation is the whole range", {.oscillation_rad = radians(either(30, 90))}};
    case 15: return {"the oscillation is in radians", {.oscillation_rad = radians(radians(either(1, -1)))}};
    case 16: return {"the axis is reversed", {.rotation_axis = -default_rotation_axis}};
    case 17: return {"the axis is upright", {.rotation_axis = Vec3{0, either(1, -1), 0}}};
    case 18: return {"the axis is a little tilted", tilted(between(1, 5))};
    default: return {"the axis is far off", tilted(between(10, 60))};
  }
}

TEST_CASE("each of 40 wrong headers ends with the true cell, or with a doubt that names the trouble") {
  const int seed = GENERATE(range(0, 40));
  std::mt19937 random(seed);
  const WrongHeader wrong = wrong_header(seed % 20, random);
  const test::Recording series = test::process(sound_frames(), test::devices().back(), wrong.settings);
  const bool has_true_cell =
      series.totals.cell && test::has_edges(*series.totals.cell, {79.1, 79.1, 37.9}, 0.01);
  INFO(fmt::format("seed {}, {}: {} cell, {}, {}", seed, wrong.what, has_true_cell ? "true" : "no true",
                   name(grade_of(series)), fmt::join(series.advice, " ")));
  const bool is_doubted =
      grade_of(series) != Grade::good &&
      says_any(series, {"implausible_header", "not_indexed", "no_signal", "cell_mismatch"});
  CHECK((has_true_cell || is_doubted));
  if (grade_of(series) == Grade::good)
    CHECK(series.reduced.merged->report.statistics.to_resolution.cc_half > 0.95);
  if (!has_true_cell)
    CHECK(!says_any(series, {"enough_data", "stop_for_damage", "beam_centre_off", "distance_off"}));
}

TEST_CASE("a sound rotation is good, and says nothing more") {
  const test::Recording series = test::process(sound_frames(), test::devices().back());
  CHECK(grade_of(series) == Grade::good);
  CHECK(series.advice.empty());
  CHECK(series.reduced.merged->report.laue_group_settled);
}

TEST_CASE("a wrong oscillation is measured from the frames' own lattices") {
  const test::Recording series =
      test::process(sound_frames(), test::devices().back(), {.oscillation_rad = radians(0.5)});
  CHECK(series.said("implausible_header").figures.at("oscillation_deg") == Approx(1).margin(0.03));
  CHECK(grade_of(series) != Grade::good);
}

TEST_CASE("intensities that are shuffled among their indices have no signal, and settle no Laue group") {
  Recipe recipe = test::small_recipe();
  recipe.frames = 120;
  recipe.oscillation_deg = 1;
  Dataset dataset = test::measure(test::simulate(recipe));
  CHECK(test::merge({&dataset, 1}).report.agreement.signal == Signal::present);

  // Neighbours in resolution change places, so that intensities still fall off as a crystal's do.
  std::vector<Observation> all = dataset.observations.read(0, dataset.observations.count);
  std::ranges::sort(all, {}, [&](const Observation& each) {
    return norm(dataset.sweeps[0].a_matrix * to_vector(each.index));
  });
  std::mt19937 random(1);
  for (std::size_t i = 0; i + 100 < all.size(); ++i) std::swap(all[i].index, all[i + random() % 100].index);
  dataset.observations.write(0, all);
  const MergeReport noise = test::merge({&dataset, 1}).report;
  CHECK(noise.agreement.signal == Signal::absent);
  CHECK(!noise.laue_group_settled);
}

TEST_CASE("a space group that the crystal does not have is not good") {
  const Simulation simulation = test::simulate({.frames = 60,
                                                .oscillation_deg = 1,
                                                .resolution = 2.8F,
                                                .cell = {62, 62, 62, 90, 90, 90},
                                                .space_group = "P1"});
  const test::Recording series = test::process(simulation, test::devices().back(), {.space_group = "P432"});
  CHECK(grade_of(series) == Grade::unusable);
  CHECK(series.advice == std::vector<std::string>{"no_signal"});
}

TEST_CASE("a real wedge with a few repeats settles no Laue group, and is not unusable", "[real]") {
  NEEDS_REAL_DATA();
  const test::Recording series = test::process(*open_series(test::real_files("insulin_wedge")), "cpu");
  CHECK(!series.reduced.merged->report.laue_group_settled);
  CHECK(grade_of(series) == Grade::doubtful);
}

TEST_CASE("a wrong cell is named with the true one, which a hint goes on with") {
  const double oscillation_deg = GENERATE(2, 0);
  const InMemorySeries frames(test::simulate({.frames = oscillation_deg > 0 ? 12 : 60,
                                              .oscillation_deg = oscillation_deg,
                                              .resolution = 2.4F,
                                              .cell = {60, 60, 45, 90, 90, 90},
                                              .space_group = "P41"}),
                              2);
  Settings settings{.cell = Recipe{}.cell, .space_group = "P43212"};
  const test::Recording obeyed = test::process(frames, test::devices().back(), settings);
  CHECK(obeyed.totals.indexed == 0);
  CHECK(test::has_edges(obeyed.said("cell_mismatch").cell.value(), {60, 60, 45}, 0.01));
  CHECK(grade_of(obeyed) == Grade::unusable);

  settings.cell_is_hint = true;
  const test::Recording hinted = test::process(frames, test::devices().back(), settings);
  CHECK(hinted.advice_by_code.contains("cell_mismatch"));
  CHECK(grade_of(hinted) == Grade::doubtful);
  REQUIRE(hinted.reduced.merged);
  CHECK(test::has_edges(hinted.reduced.merged->report.cell, {60, 60, 45}, 0.01));
  CHECK(hinted.totals.reduction->frames_left_out == 0);
}

TEST_CASE("a perfect twin has enough data only once its true group has") {
  Recipe recipe{.frames = 130,
                .oscillation_deg = 1,
                .resolution = 2.6F,
                .cell = {60, 60, 45, 90, 90, 90},
                .space_group = "P41"};
  const auto enough_at = [&](float fraction) {
    recipe.twin_fraction = fraction;
    const test::Recording series = test::process(test::simulate(recipe), test::devices().back());
    CHECK(series.advice_by_code.contains("twinning") == (fraction > 0));
    return series.said("enough_data").figures.at("frame");
  };
  CHECK(enough_at(0.5F) == Approx(enough_at(0)).margin(3));
}

TEST_CASE("a serial run has enough data at a multiplicity of its own, or at the one that is given") {
  const InMemorySeries frames(
      test::simulate(
          {.frames = 60, .resolution = 3.2F, .cell = {62, 62, 62, 90, 90, 90}, .space_group = "P432"}),
      2);
  const auto has_enough = [&](const Settings& settings) {
    return test::process(frames, test::devices().back(), settings).advice_by_code.contains("enough_data");
  };
  CHECK(!has_enough({}));
  CHECK(has_enough({.thresholds = {{Threshold::target_multiplicity, 3}}}));
}

TEST_CASE("an empty group is none, and a group's series of another cell is named") {
  Recipe recipe = test::small_recipe();
  recipe.frames = 12;
  recipe.oscillation_deg = 1;
  const Simulation other = test::simulate(recipe);
  const std::string group = GENERATE("", "pin");
  const std::vector<test::Recording> all =
      test::process_all({&other, &sound_frames(), &sound_frames()}, "cpu",
                        {.settings = {.group = group}, .reduction = {.live = false}});
  CHECK(all.at(2).reduced.merged->report.sweeps == (group.empty() ? 1 : 2));
  REQUIRE(all.at(2).advice_by_code.contains("sweep_left_out") == !group.empty());
  if (!group.empty()) CHECK(all.at(2).said("sweep_left_out").words.at("name") == all.at(0).info.id);
}

TEST_CASE("a rotation that is joined late is not merged as stills") {
  std::vector<Worker> workers;
  workers.push_back(cpu::make_worker(2));
  test::Recorder recorder;
  const Geometry& truth = sound_sweep().geometry();
  const Settings options{.wavelength = truth.wavelength,
                         .detector_pose = truth.detector.pose,
                         .pixel_mm = truth.detector.pixel_fast_mm};
  Pipeline pipeline({.settings = options}, workers, {&recorder});
  for (int number = 4; number < 30; ++number) pipeline.accept(0, {"a", sound_frames().frame(number)});
  pipeline.accept(0, {"a", SeriesEnd{.is_last_message = true}});
  pipeline.wait_until_idle();
  const test::Recording& series = recorder.series.at(0);
  CHECK(series.totals.indexed > 20);
  CHECK(!series.reduced.merged);
  CHECK(series.advice.front() == "start_missed");
  CHECK(grade_of(series) == Grade::doubtful);
}

TEST_CASE("frames that are wholly saturated are overloaded, and not blank") {
  std::vector<Worker> workers;
  workers.push_back(cpu::make_worker(1));
  test::Recorder recorder;
  Pipeline pipeline({}, workers, {&recorder});
  test::Canvas canvas({64, 48}, 2, 0);
  std::ranges::fill(canvas.values, GENERATE(0xFFFFU, 5000U));
  pipeline.accept(0,
                  {"a", SeriesHeader{.frames_expected = 3, .size = canvas.format.size, .saturation = 4000}});
  for (int number = 0; number < 3; ++number) pipeline.accept(0, {"a", canvas.frame(number)});
  pipeline.accept(0, {"a", SeriesEnd{}});
  pipeline.wait_until_idle();
  CHECK(recorder.series.at(0).advice == std::vector<std::string>{"no_geometry", "overloads"});
  CHECK_THAT(recorder.series.at(0).totals.verdict->reason, Catch::Contains("saturated"));
}

/// It fails whatever it is asked.
class BrokenSearch final : public LatticeSearch {
 public:
  std::span<const DirectionPeak> find_peaks(std::span<const Vec3>, const HistogramLayout&) override {
    throw std::bad_alloc();
  }
  std::span<const int> score_directions(std::span<const Vec3>, float) override { throw std::bad_alloc(); }
  Bases find_bases(std::span<const Vec3>, int, const HistogramLayout&) override { throw std::bad_alloc(); }
  MixtureFit fit_mixture(std::span<const ReciprocalSpot>, const MixtureProblem&) override {
    throw std::bad_alloc();
  }
  std::span<const Twist> find_twists(std::span<const Vec3>, std::span<const Mat3>, TwistSteps) override {
    throw std::bad_alloc();
  }
};

TEST_CASE("if learning fails, the series says so and counts the frames that it leaves out") {
  BrokenSearch broken;
  std::vector<Worker> workers(1);
  workers[0].make_scale_fitter = cpu::make_scale_fitter;
  workers[0].lanes.push_back(std::make_unique<test::HookedLane>([](auto...) {}, &broken));
  const auto on_a_sound_lane = [](std::span<const Frame> batch, const Snapshot& snapshot, Lane&,
                                  const auto& done,
                                  Shed shed) { analyse(batch, snapshot, test::lane_on("cpu"), done, shed); };
  test::Recorder recorder;
  Pipeline pipeline({.analyse = on_a_sound_lane}, workers, {&recorder});
  play(sound_frames(), {}, std::bind_front(&Pipeline::accept, &pipeline, 0));
  pipeline.wait_until_idle();
  const test::Recording& series = recorder.series.at(0);
  CHECK(series.advice == std::vector<std::string>{"analysis_failed"});
  CHECK(series.totals.count(FrameStatus::ok) == 30);
  CHECK(series.totals.reduction->frames_left_out == 30);
  CHECK(grade_of(series) == Grade::doubtful);
}

}  // namespace
}  // namespace braggd
