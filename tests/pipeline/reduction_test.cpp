// Rotations from images to merged intensities.
#include "tests/support/reduction.hpp"
#include <list>
#include "daemon/options/devices.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/player.hpp"

namespace braggd {
namespace {

Recipe short_sweep(const std::string& space_group = "P41", std::int64_t frames = 40) {
  return {.frames = frames,
          .oscillation_deg = 1,
          .resolution = 2.6F,
          .cell = {55, 55, 72, 90, 90, 90},
          .space_group = space_group,
          .counts = 2000};
}

TEST_CASE("merged numbers are the same to the bit on one worker or two, and close on a GPU and the CPU",
          "[gpu]") {
  const Simulation simulation = test::simulate(short_sweep());
  const InMemorySeries series(simulation, 2);
  std::vector<std::shared_ptr<const MergedData>> by_device;
  for (const std::string& device : test::devices()) {
    const auto one = by_device.emplace_back(test::process(series, device).reduced.merged);
    const auto two =
        test::process_all({&series}, std::string(device).append(",").append(device), {.queue_bytes = 0})
            .at(0)
            .reduced.merged;
    REQUIRE((one && two));
    CHECK((test::merged_numbers(*one) == test::merged_numbers(*two)));
    CHECK(test::score(*one, simulation).cc > 0.99);
  }
  if (by_device.size() > 1) CHECK(test::share_within(*by_device[0], *by_device[1], 0.05) > 0.99);
}

TEST_CASE("absorption is corrected, and the sigmas are honest") {
  Recipe recipe = short_sweep("P41212", 90);
  recipe.absorption = 0.6F;
  recipe.flicker = 0.05F;
  recipe.damage_b_factor = 5;
  const Simulation simulation = test::simulate(recipe);
  const test::Recording series = test::process(simulation, test::devices().back());
  REQUIRE(series.reduced.merged);
  const MergedData& merged = *series.reduced.merged;
  CHECK(series.totals.reduction->frames_integrated == 90);
  const test::MergeScore score = test::score(merged, simulation);
  CHECK(score.space_group_right);
  CHECK(score.cc > 0.997);
  CHECK(score.cc_anomalous > 0.75);
  CHECK(merged.report.errors.systematic < square(0.02));  // absorption alone would give 0.07 squared
  for (const double deviation : test::deviations_by_tenth(merged))
    CHECK(deviation == Approx(1.025).margin(0.175));
}

TEST_CASE("a twinned crystal raises a warning") {
  Recipe recipe = short_sweep();
  recipe.twin_fraction = 0.3F;
  CHECK_THAT(test::process(test::simulate(recipe), test::devices().back()).advice,
             Catch::UnorderedEquals(std::vector<std::string>{"indexing_ambiguity", "twinning"}));
}

TEST_CASE("sweeps of one group are indexed alike and merged together") {
  Recipe recipe = short_sweep("P41", 20);
  std::list<Simulation> simulations;
  std::vector<const StoredSeries*> series;
  for (recipe.mount = 0; recipe.mount < 4; ++recipe.mount)
    series.push_back(&simulations.emplace_back(recipe, make_renderer({})));
  const auto recordings =
      test::process_all(series, test::devices().back(), {.settings = {.group = "one crystal"}});
  const MergedData& first = *recordings.front().reduced.merged;
  const MergedData& last = *recordings.back().reduced.merged;
  CHECK(first.report.sweeps == 1);
  CHECK(last.report.sweeps == 4);
  CHECK(last.report.statistics.overall.completeness > 2 * first.report.statistics.overall.completeness);
  CHECK(last.report.space_group == "P 41");
  CHECK(test::score(last, simulations.front()).cc > 0.995);
}

TEST_CASE("lost frames and a full cache cost only their own reflections") {
  const Simulation simulation = test::simulate(short_sweep());
  InMemorySeries series(simulation, 2);
  for (const int frame : {0, 20, 21}) series.frames[frame].fault = "torn";
  const test::Recording torn = test::process(series, "cpu");
  CHECK(torn.totals.reduction->frames_integrated == 37);
  CHECK(test::score(*torn.reduced.merged, simulation).cc > 0.99);

  const auto cache_bytes = 2 * std::ssize(series.frames[1].data.span);
  const Reduction starved =
      *test::process_all({&series}, "cpu", {.reduction = {cache_bytes}}).at(0).totals.reduction;
  CHECK(starved.frames_left_out > 0);
  CHECK(starved.frames_left_out + starved.frames_integrated == 37);
}

TEST_CASE("frames with the shutter closed are left out, and not taken for zeros") {
  Recipe recipe = short_sweep();
  const Simulation simulation = test::simulate(recipe);
  InMemorySeries series(simulation, 2);
  for (const int frame : {0, 1, 17, 18, 19, 38, 39}) series.frames[frame] = simulation.expose(frame, {});
  const test::Recording run = test::process(series, "cpu");
  CHECK(run.totals.reduction->frames_left_out == 7);
  CHECK(test::score(*run.reduced.merged, simulation).cc > 0.99);
}

TEST_CASE("a series is not merged with those of its group that have another cell") {
  const Simulation first = test::simulate(short_sweep("P41", 20));
  Recipe recipe = short_sweep("P212121", 10);
  recipe.cell = {41, 53, 67, 90, 90, 90};
  const Simulation second = test::simulate(recipe);
  const test::Recording later =
      test::process_all({&first, &second}, "cpu", {.settings = {.group = "mixed"}}).at(1);
  CHECK(later.advice == std::vector<std::string>{"bad_settings", "sweep_left_out"});
  CHECK(test::has_edges(later.totals.cell.value(), {41, 53, 67}, 0.01));
}

TEST_CASE("a rotation that cannot be merged says why, and keeps its frames") {
  Recipe blank = short_sweep("P41", 6);
  blank.counts = 0;
  const test::Recording series = test::process(test::simulate(blank), "cpu");
  CHECK(series.totals.count(FrameStatus::ok) == 6);
  CHECK(series.totals.reduction->why_not_merged == "no lattice was followed through the rotation");

  const Simulation simulation = test::simulate(short_sweep("P41", 6));
  const MakeStore full_disk = []() -> std::shared_ptr<Store> { throw std::runtime_error("no room"); };
  CHECK_THAT(test::process_all({&simulation}, "cpu", {.reduction = {.make_store = full_disk}})
                 .at(0)
                 .totals.reduction->why_not_merged,
             Catch::Contains("no room"));
}

TEST_CASE("a real wedge, in which every reflection is partial, is integrated with its partialities",
          "[real]") {
  NEEDS_REAL_DATA();
  const test::Recording series =
      test::process(*open_series(test::real_files("insulin_wedge")), GENERATE(from_range(test::devices())));
  std::vector<double> summed;
  std::vector<double> fitted;
  for (const auto& [prediction, intensity] : series.reflections) {
    REQUIRE(intensity.partiality > 0);
    REQUIRE(intensity.partiality <= 1);
    if (intensity.partiality < 0.5F || intensity.flags != 0) continue;
    summed.push_back(intensity.box_sum);
    fitted.push_back(intensity.fitted);
  }
  CHECK(summed.size() > 400);
  CHECK(2 * summed.size() < series.reflections.size());
  CHECK(test::correlation(summed, fitted) > 0.99);
}

}  // namespace
}  // namespace braggd
