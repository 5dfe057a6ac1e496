// Real spot lists and a real wedge, against the answers that come with them.
#include <fmt/format.h>

#include <fstream>

#include "crystal/indexing/describe.hpp"
#include "crystal/indexing/given_cell.hpp"
#include "crystal/integration/sensor_absorption.hpp"
#include "crystal/lattice/cell.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/files/spot_list.hpp"
#include "tests/support/spot_lists.hpp"

namespace braggd {
namespace {

std::vector<Lattice> lattices_in(const std::string& name, const std::optional<KnownCrystal>& given,
                                 const std::string& device) {
  SpotListFile file = read_spot_list(test::real_data() / name);
  Geometry& geometry = file.list.experiment.geometry;
  geometry.detector.attenuation_per_mm = attenuation_per_mm(file.sensor_material, geometry.wavelength);
  std::vector<Lattice> lattices;
  if (const auto solution = index_list(file.list, {test::lane_on(device).lattice_search(), given})) {
    for (const FoundLattice& lattice : solution->lattices)
      lattices.push_back(describe(lattice, solution->reciprocal_spots));
  }
  return lattices;
}

bool is_right(const Lattice& lattice, const Cell& answer) {
  return test::has_edges(lattice.reduced_cell, {answer[0], answer[1], answer[2]}, 0.025) &&
         std::fabs(determinant(axes_of(lattice.reduced_cell)) / determinant(axes_of(answer)) - 1) < 0.05;
}

/// The two FFTs round differently, which may start a fit from another place.
void check_same_on_gpu(const std::vector<Lattice>& on_gpu, const std::vector<Lattice>& host) {
  REQUIRE(on_gpu.size() == host.size());
  for (const Lattice& lattice : host) {
    CHECK(std::ranges::count_if(on_gpu, [&](const Lattice& other) {
            return other.bravais == lattice.bravais &&
                   is_same_lattice(dual(other.a_matrix), dual(lattice.a_matrix), 0.002F);
          }) == 1);
  }
}

/// Returns how many lists had the right first lattice, how many a wrong one, and the share of known lattices
/// that were found.
std::tuple<int, int, double> score_lists(bool with_cell, int one_in) {
  const Json answers = Json::parse(test::read_text(test::real_data() / "spot_lists/answers.json"));
  int right = 0;
  int wrong = 0;
  int found = 0;
  int counted = 0;
  int place = 0;
  for (const auto& entry : answers.items()) {
    if (place++ % one_in != 0) continue;
    INFO(entry.key());
    const std::string file = "spot_lists/" + entry.key() + ".json";
    const Json& answer = entry.value();
    const auto given =
        with_cell ? std::optional(crystal_from(answer["cell"], answer["space_group"].get<std::string>()))
                  : std::nullopt;
    const std::vector<Lattice> lattices = lattices_in(file, given, "cpu");
    if (!lattices.empty()) ++(is_right(lattices[0], answer["reduced_cell"]) ? right : wrong);
    const int known = answer.value("dials_lattices", entry.key() == "thaumatin_still_many_lattices" ? 2 : 0);
    found += std::min(static_cast<int>(lattices.size()), known);
    counted += known;
    if (test::devices().size() > 1) check_same_on_gpu(lattices_in(file, given, "0"), lattices);
  }
  WARN(right << " right and " << wrong << " wrong; " << found << " of " << counted << " known lattices");
  return {right, wrong, static_cast<double>(found) / counted};
}

TEST_CASE("all 40 real spot lists are indexed, alike on every device", "[.lists]") {
  NEEDS_REAL_DATA();
  const auto [right, wrong, share_found] = score_lists(GENERATE(false, true), 1);
  CHECK(right == 40);
  CHECK(wrong == 0);
  CHECK(share_found >= 0.9);
}

TEST_CASE("every fifth real spot list is indexed", "[real]") {
  NEEDS_REAL_DATA();
  CHECK(std::get<0>(score_lists(GENERATE(false, true), 5)) == 8);
}

TEST_CASE("stills from a poorly calibrated detector get their true lattice, or none", "[real]") {
  NEEDS_REAL_DATA();
  const auto [folder, cell, space_group] = GENERATE(table<std::string, Cell, std::string>(
      {{"cspad_5ht2b", {61.4, 122.6, 168, 90, 90, 90}, "C2221"},
       {"cspad_thermolysin", {95.2, 95.2, 134.1, 90, 90, 120}, "P6122"}}));
  const Cell reduced = cell_of(niggli_axes(primitive_axes(cell, space_group)));
  int lists = 0;
  for (const auto& file :
       std::filesystem::directory_iterator(test::real_data() / "field/spot_lists" / folder)) {
    INFO(file.path());
    ++lists;
    for (const Lattice& lattice : lattices_in(std::filesystem::absolute(file.path()), {}, "cpu"))
      CHECK(is_right(lattice, reduced));
  }
  CHECK(lists >= 10);
}

TEST_CASE("real lists with an exchanged centre, a tilt or a drift are indexed as they are", "[real]") {
  NEEDS_REAL_DATA();
  const auto [file, cell, is_tetragonal] = GENERATE(
      table<std::string, Cell, bool>({{"dna_centre_exchanged", {42.45, 42.45, 39.8, 90, 90, 90}, true},
                                      {"snase_tilted", {48.39, 48.39, 63.31, 90, 90, 90}, true},
                                      {"cry2_180deg", {150.9, 150.9, 40.1, 90, 90, 120}, false}}));
  INFO(file);
  const std::vector<Lattice> lattices = lattices_in("field/spot_lists/" + file + ".json", {}, "cpu");
  REQUIRE(lattices.size() == 1);
  CHECK(test::has_edges(lattices[0].reduced_cell, {cell[0], cell[1], cell[2]}, 0.005));
  CHECK(is_right(lattices[0], cell));
  CHECK((lattices[0].bravais == Bravais::tP) == is_tetragonal);
}

/// For each chunk of a CrystFEL stream, the A matrix of its first crystal.
std::vector<std::optional<Mat3>> crystals_in_stream(const std::filesystem::path& path) {
  std::vector<std::optional<Mat3>> crystals;
  std::ifstream stream(path);
  for (std::string word; stream >> word;) {
    if (word == "Begin" && stream >> word && word == "chunk") crystals.emplace_back();
    if (word != "astar" || crystals.back()) continue;
    Mat3 per_nm;
    for (Vec3* axis : {&per_nm.a, &per_nm.b, &per_nm.c})
      stream >> word >> axis->x >> axis->y >> axis->z >> word >> word;
    crystals.back() = per_nm * 0.1F;
  }
  return crystals;
}

TEST_CASE("with the cell, as many sparse stills are indexed as by CrystFEL, and in the same orientations",
          "[real]") {
  NEEDS_REAL_DATA();
  const std::vector<std::optional<Mat3>> peers =
      crystals_in_stream(test::real_data() / "field/streams/cspad_5ht2b.stream");
  REQUIRE(peers.size() == 70);
  const KnownCrystal given = crystal_from({61.4, 122.6, 168, 90, 90, 90}, "C2221");
  int indexed = 0;
  int agreeing = 0;
  for (std::size_t i = 0; i < peers.size(); ++i) {
    const std::vector<Lattice> lattices =
        lattices_in(fmt::format("field/spot_lists/cspad_5ht2b/{:03}.json", i), given, "cpu");
    indexed += lattices.empty() ? 0 : 1;
    if (lattices.empty() || !peers[i]) continue;
    INFO("still " << i);
    CHECK(is_same_lattice(dual(lattices[0].a_matrix), dual(peers[i].value_or(Mat3{})), 0.035F));
    ++agreeing;
  }
  CHECK(indexed >= 32);
  CHECK(agreeing >= 28);
}

TEST_CASE("a real wedge of insulin is body-centred cubic", "[real]") {
  NEEDS_REAL_DATA();
  const test::Recording series =
      test::process(*open_series(test::real_files("insulin_wedge")), GENERATE(from_range(test::devices())));
  CHECK(series.totals.indexed >= 9);
  CHECK(series.totals.bravais == Bravais::cI);
  CHECK(test::has_edges(series.totals.cell.value_or(Cell{}), {77.6, 77.6, 77.6}, 0.02));
}

TEST_CASE("a malformed spot list gets a message that names the file and the field") {
  const Json good = Json::parse(R"({"wavelength": 1, "beam_direction": [0, 0, 1], "spots": [[1, 2, 0.5, 9]],
      "rotation": {"axis": [1, 0, 0], "start_deg": 0, "step_deg": 1},
      "detector": {"size": [9, 9], "pixel_mm": 0.1, "origin_mm": [1, 1, 99], "fast": [-1, 0, 0], "slow": [0, -1, 0]}})");
  const auto [pointer, value, message] = GENERATE(table<std::string, std::string, std::string>(
      {{"/wavelength", "0", "wavelength: expected a number from"},
       {"/detector/fast", "[0, 0, 0]", "detector: fast: a direction cannot be zero"},
       {"/detector/size", "[-1, 9]", "detector: size: "},
       {"/rotation", "{}", "rotation: axis: it is missing"},
       {"/spots/0", "[1, null, 0.5, 9]", "spots: row 0: "},
       {"", "[]", "wavelength: it is missing"}}));
  const test::TemporaryFolder folder;
  const std::filesystem::path path = folder.path / "list.json";
  std::ofstream(path) << "\xEF\xBB\xBF" << good;
  CHECK(read_spot_list(path).list.spots.size() == 1);
  Json bad = good;
  bad[Json::json_pointer(pointer)] = Json::parse(value);
  std::ofstream(path) << bad;
  CHECK_THROWS_WITH(read_spot_list(path), Catch::StartsWith(path.string() + ": " + message));
}

}  // namespace
}  // namespace braggd
