// Each decision, where it must be made and where it must not.
#include "pipeline/advice/decisions.hpp"

#include "ingest/files/open_series.hpp"
#include "ingest/player.hpp"
#include "ingest/settings_reader.hpp"
#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

SeriesInfo scan_with(const char* grids, const char* id = "scan") {
  return {.id = id, .mode = Mode::grid, .settings = read_settings({{"grid", Json::parse(grids)}}).settings};
}

/// A count of -1 is a frame that never comes.
void feed(GridWatcher& watcher, const std::vector<int>& counts, std::int64_t frame = 0) {
  for (const int count : counts) {
    if (count >= 0) watcher.add({.number = frame, .spots_no_ice = count});
    ++frame;
  }
}

Advice decision_on(const char* grids, const std::vector<int>& counts) {
  RecentGrids recent;
  GridWatcher watcher(scan_with(grids), recent);
  feed(watcher, counts);
  const std::vector<Advice> decisions = watcher.take_decisions(GridStream::ended);
  REQUIRE(decisions.size() == 1);
  CHECK(watcher.take_decisions(GridStream::ended).empty());
  return decisions.front();
}

TEST_CASE("snaked and vertical scans put each frame in its box") {
  const auto [grid, column, row] = GENERATE(table<const char*, double, double>(
      {{R"({"columns": 4, "rows": 3})", 0.5, 1.5},
       {R"({"columns": 4, "rows": 3, "snake": true})", 3.5, 1.5},
       {R"({"columns": 4, "rows": 3, "vertical": true})", 1.5, 1.5},
       {R"({"columns": 3, "rows": 4, "vertical": true, "snake": true})", 1.5, 3.5}}));
  CHECK(decision_on(grid, {0, 0, 0, 0, 90, 0, 0, 0, 0, 0, 0, 0}).crystals.value().at(0).centre_of_mass ==
        std::vector{column, row});
}

TEST_CASE("a weak crystal is found beside a strong one, a shoulder is none, and a lost frame splits none") {
  const auto crystals =
      decision_on(R"({"columns": 12, "rows": 1, "step_um": [-10, 5], "origin_um": [100, 7]})",
                  {2, 150, 170, 400, -1, 400, 120, 3, 0, 40, 40, 1})
          .crystals.value();
  REQUIRE(crystals.size() == 2);
  CHECK(crystals[0].centre_um == std::vector<double>{60, 7});
  CHECK(crystals[0].lowest == std::vector{3, 0});
  CHECK(crystals[0].beyond == std::vector{6, 1});
  CHECK(crystals[1].centre_of_mass[0] == 10);
}

std::vector<GridCrystal> crystals_among(std::vector<Lump> lumps, const Grid& grid, bool by_quality) {
  const Recipe recipe{.frames = grid.boxes(),
                      .resolution = 2.2F,
                      .grids = {grid},
                      .lumps = std::move(lumps),
                      .background = 0.05F};
  return test::process(test::simulate(recipe), "cpu", {.grid = Grids{grid}, .ranks_by_quality = by_quality})
      .said("centre_here")
      .crystals.value();
}

TEST_CASE("by quality, a small good crystal comes before a large poor one and a cluster") {
  const bool by_quality = GENERATE(false, true);
  const Lump large_poor{.centre = {3, 2.5F, 0}, .radius = 4.5F, .b_factor = 60};
  const Lump small_good{.centre = {9.5F, 1.5F, 0}, .radius = 1.1F};
  const Lump grain{.centre = {12.5F, 3.5F, 0}, .radius = 1.2F};
  const std::vector<GridCrystal> found =
      crystals_among({large_poor, small_good, grain, grain, grain},
                     {.columns = 14, .rows = 5, .step_um = {10, -20}}, by_quality);
  REQUIRE(found.size() == 3);
  const auto in_column = [&](int column) {
    return *std::ranges::min_element(
        found, {}, [&](const GridCrystal& each) { return std::abs(each.max_voxel[0] - column); });
  };
  const GridCrystal poor = in_column(3), good = in_column(9), cluster = in_column(12);
  CHECK(found.front().max_voxel == (by_quality ? good : poor).max_voxel);
  CHECK((poor.is_single == true && good.is_single == true && cluster.is_single == false));
  CHECK(poor.resolution.value() > good.resolution.value() + 0.5);
  CHECK(good.size_um == std::vector<double>{10, 20});
  CHECK(test::has_edges(good.lattice.value().cell, {79.1, 79.1, 37.9}, 0.01));
}

TEST_CASE("crystals that touch are told apart by their orientations") {
  const std::vector<GridCrystal> found =
      crystals_among({{.centre = {2, 1.5F, 0}, .radius = 2}, {.centre = {5, 1.5F, 0}, .radius = 2}},
                     {.columns = 7, .rows = 3}, /*by_quality=*/false);
  REQUIRE(found.size() == 2);
  const auto [left, right] = std::minmax(found[0].centre_of_mass[0], found[1].centre_of_mass[0]);
  CHECK(left == Approx(2).margin(0.4));
  CHECK(right == Approx(5).margin(0.4));
  CHECK((found[0].is_single == true && found[1].is_single == true));
}

TEST_CASE("an empty grid has no crystal, unless too little of it was seen") {
  CHECK(decision_on(R"("4x1")", {1, 9, 0, 2}).code == "no_crystal");
  CHECK(decision_on(R"("4x1")", {1, -1, 0, 2}).code == "inconclusive");
  CHECK(decision_on("null", {1, 50}).code == "inconclusive");
  CHECK(decision_on(R"([{"columns": 2, "rows": 1, "omega": 0}, {"columns": 2, "rows": 1, "omega": 90}])",
                    {80, 0, 0, 80})
            .code == "inconclusive");
}

TEST_CASE("a decision waits for the frames that were received, and for no others") {
  RecentGrids recent;
  GridWatcher watcher(scan_with(R"([{"columns": 3, "rows": 1}, {"columns": 20, "rows": 1}])"), recent);
  watcher.expect(1);
  feed(watcher, {-1, -1, 50});
  CHECK(watcher.take_decisions(GridStream::silent).empty());
  feed(watcher, {0}, 1);
  CHECK(watcher.take_decisions(GridStream::running).size() == 1);
  feed(watcher, std::vector(18, 0), 3);
  CHECK(watcher.take_decisions(GridStream::silent).empty());
  feed(watcher, {0}, 21);
  CHECK(watcher.take_decisions(GridStream::running).empty());
  CHECK(watcher.take_decisions(GridStream::silent).at(0).figures.at("grid_index") == 1);
}

TEST_CASE("a scan that is paired with an earlier series gives three coordinates") {
  RecentGrids recent;
  GridWatcher first(scan_with(R"({"columns": 2, "rows": 2, "step_um": 10, "origin_um": [0, 0]})", "first"),
                    recent);
  feed(first, {0, 0, 0, 60});
  CHECK(first.take_decisions(GridStream::running).at(0).crystals->at(0).centre_um ==
        std::vector<double>{10, 10});
  GridWatcher second(
      scan_with(R"({"columns": 2, "rows": 3, "step_um": 20, "origin_um": [0, 5], "pair_with": "first"})"),
      recent);
  feed(second, {0, 0, 0, 0, 0, 70});
  CHECK(second.take_decisions(GridStream::running).at(0).crystals->at(0).centre_um ==
        std::vector<double>{10, 10, 45});
  CHECK(
      GridWatcher(scan_with(R"({"columns": 2, "rows": 3, "pair_with": "none"})"), recent).problems().size() ==
      1);
}

TEST_CASE("a scan whose settings are revised pairs with the earlier scan of its tag, and not with itself") {
  RecentGrids recent;
  SeriesInfo earlier = scan_with(R"({"columns": 2, "rows": 1})", "earlier");
  SeriesInfo later = scan_with(R"({"columns": 2, "rows": 1, "pair_with": "pin"})", "later");
  earlier.settings.tag = later.settings.tag = "pin";
  GridWatcher first(earlier, recent);
  feed(first, {0, 60});
  REQUIRE(first.take_decisions(GridStream::ended).size() == 1);
  const GridWatcher armed(later, recent);
  later.revised = true;
  GridWatcher revised(later, recent);
  feed(revised, {0, 70});
  CHECK(revised.take_decisions(GridStream::running).at(0).code == "centre_here");
}

TEST_CASE("a grid's and wedges' numbers may be typed as text") {
  const Grid grid = scan_with(R"({"columns": 2, "rows": 1, "step_um": "5", "origin_um": "1, 2, 3"})")
                        .settings.grid.value()
                        .at(0);
  CHECK(grid.step_um == std::vector<double>{5, 5});
  CHECK(grid.origin_um == std::vector<double>{1, 2, 3});
  const UserSettings user = read_settings({{"wedges", {{"frames", 1}, {"starts_deg", "0, 45, 90"}}}});
  CHECK(user.settings.wedges.value().starts_rad.size() == 3);
}

TEST_CASE("a grid with two crystals and a patch of ice gives just the two") {
  Recipe recipe{.resolution = 2.4F};
  const Grids grids{{12, 7, true}};
  set_up_grid_scan(recipe, grids);
  const auto crystals = test::process(test::simulate(recipe), test::devices().back(), {.grid = grids})
                            .said("centre_here")
                            .crystals.value();
  REQUIRE(crystals.size() == 2);
  for (const int i : {0, 1})
    CHECK(std::hypot(crystals[i].centre_of_mass[0] - recipe.lumps[i].centre.x,
                     crystals[i].centre_of_mass[1] - recipe.lumps[i].centre.y) < 0.5);
}

TEST_CASE("a real line scan through thaumatin gives one crystal", "[real]") {
  NEEDS_REAL_DATA();
  const auto crystals = test::process(*open_series(test::real_files("thaumatin_grid")),
                                      test::devices().back(), {.grid = Grids{{19, 1}}})
                            .said("centre_here")
                            .crystals.value();
  REQUIRE(crystals.size() == 1);
  WARN("centred on " << crystals[0].centre_of_mass[0]);
  CHECK(crystals[0].centre_of_mass[0] == Approx(6).margin(2));
}

Recipe cubic_sweep(std::int64_t frames) {
  return {.frames = frames,
          .oscillation_deg = 1,
          .resolution = 2.6F,
          .cell = {62, 62, 62, 90, 90, 90},
          .space_group = "P213"};
}

TEST_CASE("damage is warned of, and then stopped for, and only if there is some") {
  using Codes = std::vector<std::string>;
  Recipe recipe = cubic_sweep(40);
  const auto [damage_b_factor, codes] = GENERATE(table<float, Codes>(
      {{3, {}}, {16, {"radiation_damage"}}, {40, {"radiation_damage", "stop_for_damage"}}}));
  recipe.damage_b_factor = damage_b_factor;
  Codes said = test::process(test::simulate(recipe), test::devices().back(),
                             {.thresholds = {{Threshold::target_multiplicity, 99}}})
                   .advice;
  std::erase(said, "indexing_ambiguity");
  CHECK(said == codes);
}

TEST_CASE("enough_data names the frame with which the targets are met, and an anomalous target takes more") {
  const Simulation simulation = test::simulate(cubic_sweep(60));
  InMemorySeries series(simulation, 2);
  const auto enough_at = [&](const Settings& settings) {
    return test::process(series, test::devices().back(), settings).said("enough_data").figures.at("frame");
  };
  const double frame = enough_at({});
  Settings lenient{
      .thresholds = {{Threshold::target_completeness, 0.7}, {Threshold::target_multiplicity, 1}}};
  const double with_either_mate = enough_at(lenient);
  lenient.anomalous = true;
  CHECK(with_either_mate < frame);
  CHECK(enough_at(lenient) > with_either_mate + 5);
  for (const int more : {-2, 3}) {
    Recipe shorter = simulation.recipe();
    shorter.frames = static_cast<std::int64_t>(frame) + more;
    CHECK(std::ranges::count(test::process(test::simulate(shorter), test::devices().back()).advice,
                             "enough_data") == (more > 0 ? 1 : 0));
  }
}

TEST_CASE("overloads in a stream with no mask give a factor that cures them") {
  Recipe recipe = test::small_recipe();
  recipe.bits = 8;
  recipe.frames = 16;
  recipe.counts = 2500;
  const Simulation bright = test::simulate(recipe);
  REQUIRE(!bright.header().mask);
  const test::Recording series = test::process(bright, test::devices().back());
  CHECK(series.advice == std::vector<std::string>{"overloads", "lower_transmission"});
  const auto factor = static_cast<float>(series.said("lower_transmission").figures.at("factor"));
  const auto advice_at = [&](float transmission) {
    recipe.counts = bright.recipe().counts * transmission;
    return test::process(test::simulate(recipe), test::devices().back()).advice;
  };
  CHECK(std::ranges::count(advice_at(factor), "lower_transmission") == 0);
  CHECK(std::ranges::count(advice_at(4 * factor), "overloads") == 1);
}

}  // namespace
}  // namespace braggd
