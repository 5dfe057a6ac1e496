// Serial runs from images to merged intensities and CrystFEL streams.
#include <fstream>

#include "ingest/player.hpp"
#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

Recipe ambiguous_stills(std::int64_t frames) {
  return {.frames = frames,
          .resolution = 2.6F,
          .cell = {60, 60, 60, 90, 90, 90},
          .space_group = "P213",
          .flicker = 0.4F};
}

TEST_CASE("an ambiguous run is settled, and merges to the same numbers on one worker or two", "[gpu]") {
  Recipe recipe = ambiguous_stills(110);
  recipe.hit_rate = 0.9;
  const Simulation simulation = test::simulate(recipe);
  const InMemorySeries series(simulation, 2);
  const std::string device = GENERATE(from_range(test::devices()));
  const test::Recording one = test::process(series, device);
  REQUIRE(one.reduced.merged);
  CHECK(one.advice ==
        std::vector<std::string>{"indexing_ambiguity"});  // a hundred stills are not enough data
  CHECK(one.reduced.stills.value().placements.read(50, 1).at(0).fit.b_factor == Approx(0).margin(1.5));
  CHECK(one.reduced.merged->report.space_group == "P 21 3");
  CHECK(test::score_serial(*one.reduced.merged, simulation).cc > 0.98);
  CHECK(one.totals.recent.value().hit == Approx(0.9).margin(0.07));
  CHECK(one.totals.cell_distribution.at(0).median == Approx(60).margin(0.2));
  CHECK(one.totals.reduction->frames_redone > 16);
  CHECK(one.totals.reduction->frames_redone < 64);
  const auto two =
      test::process_all({&series}, device + "," + device, {.queue_bytes = 0}).at(0).reduced.merged;
  CHECK((two && test::merged_numbers(*one.reduced.merged) == test::merged_numbers(*two)));
}

TEST_CASE("a second crystal form is reported, and kept out of the first one's merge") {
  Recipe recipe{.frames = 64, .resolution = 2.8F, .flicker = 0.4F};
  const Simulation first = test::simulate(recipe);
  recipe.seed = 2;
  recipe.cell[2] *= 1.06;
  const Simulation second = test::simulate(recipe);
  InMemorySeries mixture(first, 2);
  for (int frame = 1; frame < recipe.frames; frame += 4) mixture.frames[frame] = second.frame(frame);
  const test::Recording series = test::process(mixture, test::devices().back());
  const Reduction& reduction = series.totals.reduction.value();
  REQUIRE(reduction.forms.size() == 2);
  CHECK(reduction.forms[0].crystals == 48);
  CHECK(reduction.forms[1].crystals == 16);
  CHECK(reduction.forms[1].cell[2] == Approx(recipe.cell[2]).epsilon(0.003));
  CHECK(series.advice == std::vector<std::string>{"second_crystal_form"});
  CHECK(reduction.merge.value().serial.value().crystals == 48);
  CHECK(test::score_serial(*series.reduced.merged, first).cc > 0.98);
}

TEST_CASE("once the cell is learnt, hits too sparse to index without it are, also those that came before") {
  const Simulation simulation = test::simulate({.frames = 80, .resolution = 2.8F});
  InMemorySeries series(simulation, 2);
  const std::array early{1, 2, 3, 4, 5, 6, 7, 8};
  const std::array late{70, 71, 72, 73, 74, 75, 76, 77};
  std::mt19937 random(1);
  std::uniform_real_distribution<float> anywhere(100, 900);
  for (int frame = 0; frame < 80; ++frame) {
    if (std::ranges::count(early, frame) + std::ranges::count(late, frame) == 0) continue;
    // A dozen of its spots, among twice as many strays.
    std::vector<TrueSpot> spots = simulation.spots(frame);
    std::erase_if(spots, [](const TrueSpot& each) { return each.painted.counts < 500; });
    std::ranges::shuffle(spots, random);
    spots.resize(36, spots.front());
    for (TrueSpot& stray : std::span(spots).subspan(12))
      stray.painted.centre = {anywhere(random), anywhere(random)};
    series.frames[frame] = simulation.expose(frame, spots);
  }
  const test::Recording run = test::process(series, test::devices().back());
  const Stored<Still>& stored = run.reduced.stills.value().run.stills;
  const auto is_indexed_live = [&](int frame) { return !run.frame(frame).crystals.empty(); };
  const auto is_filed = [&](int frame) {
    return std::ranges::count(stored.read(0, stored.count), frame, &Still::frame) == 1;
  };
  CHECK(std::ranges::count_if(early, is_indexed_live) <= 3);
  CHECK(std::ranges::count_if(early, is_filed) >= 6);
  CHECK(std::ranges::count_if(late, is_indexed_live) >= 6);
}

TEST_CASE("runs of one group add to one merge, and a grid scan is filed but not merged") {
  Recipe recipe = test::small_recipe();
  recipe.frames = 12;
  const Simulation first = test::simulate(recipe);
  recipe.mount = 1;
  const Simulation second = test::simulate(recipe);
  const auto runs =
      test::process_all({&first, &second}, test::devices().back(), {.settings = {.group = "sample"}});
  CHECK(runs[0].totals.reduction->why_not_merged == "fewer than 20 crystals share a cell");
  CHECK(runs[1].totals.reduction->merge.value().serial.value().crystals == 24);
  const test::Recording grid = test::process(first, "cpu", {.grid = Grids{{4, 3}}});
  CHECK(!grid.reduced.merged);
  CHECK(grid.reduced.stills.value().placements.count == 12);
}

TEST_CASE("crystals.stream has the cells, indices and intensities of results.h5") {
  const test::TemporaryFolder folder;
  REQUIRE(test::braggd_with({"simulate", "--output", folder.path, "--frames", "22", "--resolution", "3",
                             "--cell", "78,78,78,90,90,90", "--space-group", "I23"}) == 0);
  REQUIRE(test::braggd_with({"process", folder.path / "master.h5", "--output", folder.path}) == 0);
  const std::filesystem::path results = folder.path / "results.h5";
  std::vector<int> events, ls;
  std::vector<float> edges, intensities;
  std::ifstream stream(folder.path / "crystals.stream");
  for (std::string line; std::getline(stream, line);) {
    if (line.starts_with("Event: //")) events.push_back(std::stoi(line.substr(9)));
    if (line.starts_with("Cell parameters")) edges.push_back(10 * std::stof(line.substr(15)));
    if (!line.ends_with(" p0")) continue;
    Miller index;
    std::istringstream(line) >> index.h >> index.k >> index.l >> intensities.emplace_back();
    REQUIRE((index.h + index.k + index.l) % 2 == 0);
    ls.push_back(index.l);
  }
  CHECK(events.size() == 22);
  CHECK(events == test::read_column<int>(results, "lattices/frame"));
  CHECK(edges.at(21) == Approx(test::read_column<float>(results, "lattices/cell").at(6 * 21)));
  CHECK((ls == test::read_column<int>(results, "reflections/l")));
  CHECK(std::ranges::equal(intensities, test::read_column<float>(results, "reflections/int_prf"),
                           [](float a, float b) { return std::fabs(a - b) < 0.02; }));
}

}  // namespace
}  // namespace braggd
