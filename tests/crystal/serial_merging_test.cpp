// The symmetry, post-refinement and merging of stills, on reflections that are made straight from the truth.
#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/serial/stills_merge.hpp"
#include "daemon/options/devices.hpp"
#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

Recipe stills_of(const std::string& space_group, const Cell& cell, std::int64_t frames = 250) {
  return {.frames = frames, .resolution = 3, .cell = cell, .space_group = space_group, .flicker = 0.5F};
}

struct SerialResult {
  MergedData merged;
  std::vector<Placement> placements;
};

SerialResult merge_stills(const StillsRun& run, const MergeOptions& options = {},
                          const std::string& device = "cpu") {
  const std::unique_ptr<ScaleFitter> fitter = make_scale_fitter({.devices = {device}});
  StillsMerge merge({&run, 1}, options, StillsMerge::Effort::final, *fitter);
  Stored<Placement> placements{make_memory_store()};
  merge.add(run, 0, 0, *fitter, &placements);
  return {merge.merged(), placements.read(0, placements.count)};
}

TEST_CASE("stills give their point group and every other way of indexing, in any lattice") {
  constexpr Cell hexagonal{57, 57, 49, 90, 90, 120};
  const auto [group, cell, ambiguities] =
      GENERATE_COPY(table<std::string, Cell, std::size_t>({{"P1", {33, 37, 44, 82, 103, 109}, 0},
                                                           {"P21", {44, 61, 53, 90, 90, 90}, 1},
                                                           {"C2", {83, 47, 44, 90, 106, 90}, 0},
                                                           {"P212121", {50, 50, 61, 90, 90, 90}, 1},
                                                           {"I41", {78, 78, 51, 90, 90, 90}, 1},
                                                           {"P42212", {58, 58, 47, 90, 90, 90}, 0},
                                                           {"P31", hexagonal, 3},
                                                           {"P321", hexagonal, 1},
                                                           {"P312", hexagonal, 1},
                                                           {"P622", hexagonal, 0},
                                                           {"H3", {88, 88, 51, 90, 90, 120}, 1},
                                                           {"I23", {78, 78, 78, 90, 90, 90}, 1},
                                                           {"P4232", {62, 62, 62, 90, 90, 90}, 0}}));
  INFO(group);
  const Simulation simulation = test::simulate(stills_of(group, cell));
  const MergedData merged = merge_stills(test::measure_stills(simulation)).merged;
  const test::MergeScore score = test::score_serial(merged, simulation);
  CHECK(score.space_group_right);
  CHECK(score.cc > 0.98);
  CHECK(merged.report.serial.value().ambiguities.size() == ambiguities);
}

TEST_CASE("post-refinement finds each crystal's widths and tilt, and rejects crystals of another structure") {
  Recipe recipe = stills_of("P43212", {79, 79, 38, 90, 90, 90});
  const Simulation simulation = test::simulate(recipe);
  StillsRun run = test::measure_stills(simulation);
  recipe.seed = 2;
  recipe.frames = 10;
  const StillsRun strangers = test::measure_stills(test::simulate(recipe));
  for (Still still : strangers.stills.read(0, recipe.frames)) {
    run.reflections.append(strangers.reflections.read(
        std::exchange(still.first_reflection, run.reflections.count), still.reflections));
    run.stills.append({&still, 1});
  }
  const auto [merged, placements] = merge_stills(run, {}, GENERATE(from_range(test::devices())));
  CHECK(std::ranges::count(std::span(placements).first(250), true, &Placement::merged) == 250);
  CHECK(std::ranges::count(std::span(placements).last(10), true, &Placement::merged) <= 1);
  double tilts = 0;
  for (const Placement& each : std::span(placements).first(250)) {
    CHECK(degrees(std::exp(each.fit.log_mosaicity)) == Approx(recipe.mosaicity_deg).epsilon(0.15));
    tilts += square(each.fit.offset_terms[1]);
    CHECK(each.fit.b_factor == Approx(0).margin(2));
  }
  CHECK(std::sqrt(tilts / 250) == Approx(3e-4).epsilon(0.2));
  CHECK(merged.report.statistics.to_resolution.r_split < 0.05);
  CHECK(test::score_serial(merged, simulation).cc_anomalous > 0.8);
}

TEST_CASE("a reflection whose only survivors of overloads missed the sphere is left out, and is counted") {
  const Simulation simulation = test::simulate(stills_of("P43212", {79, 79, 38, 90, 90, 90}));
  StillsRun run = test::measure_stills(simulation);
  const MergedData sound = merge_stills(run).merged;
  std::vector<Reflection> reflections = run.reflections.read(0, run.reflections.count);
  const float saturation = quantile(reflections, 0.95, [](const Reflection& each) { return each.fitted; });
  for (Reflection& each : reflections) {
    if (each.fitted > saturation)
      each = {.index = each.index, .ewald_offset = each.ewald_offset, .state = ReflectionState::saturated};
  }
  run.reflections.write(0, reflections);
  const MergedData merged = merge_stills(run).merged;
  const std::int64_t overloaded = merged.report.serial.value().overloaded;
  CHECK(sound.report.serial.value().overloaded == 0);
  CHECK(overloaded > 10);
  CHECK(overloaded < std::ssize(sound.reflections) / 20);
  CHECK(std::ssize(merged.reflections) + overloaded == Approx(sound.reflections.size()).margin(5));
  CHECK(test::score_serial(merged, simulation).cc > 0.98);
}

TEST_CASE("a run that outgrows the sample is all merged, and a given space group is obeyed") {
  const Simulation simulation = test::simulate(stills_of("P41", {55, 55, 52, 90, 90, 90}, 700));
  const StillsRun run = test::measure_stills(simulation);
  const MergedData sampled = merge_stills(run, {.most_in_memory = 1000}).merged;
  CHECK(sampled.report.serial.value().crystals == 700);
  CHECK(test::score_serial(sampled, simulation).cc > 0.995);
  CHECK(merge_stills(run, {.space_group = "P422"}).merged.report.space_group == "P 4 2 2");
  const MergedData lower = merge_stills(run, {.space_group = "P1"}).merged;
  CHECK(lower.report.space_group == "P 1");
  CHECK(test::score_serial(lower, simulation).cc > 0.98);
}

TEST_CASE("an ambiguous run is indexed the same way however many crystals follow its first") {
  StillsRun run = test::measure_stills(test::simulate(stills_of("P63", {57, 57, 49, 90, 90, 120}, 200)));
  const Mat3 first = merge_stills(run).placements.at(5).cb_op;
  for (const int crystals : {60, 75, 90, 120, 150}) {
    run.stills.count = crystals;
    const Mat3 change = in_terms_of(first, merge_stills(run).placements.at(5).cb_op);
    CHECK(change.c.z == Approx(1));  // the other way turns c over
  }
}

TEST_CASE("crystal-fit kernel: the CPU's merged intensities, to 0.05 sigma", "[gpu]") {
  NEEDS_A_GPU();
  const StillsRun run = test::measure_stills(test::simulate(stills_of("P422", {58, 58, 47, 90, 90, 90}, 60)));
  CHECK(test::share_within(merge_stills(run, {}, "0").merged, merge_stills(run).merged, 0.05) > 0.99);
}

}  // namespace
}  // namespace braggd
