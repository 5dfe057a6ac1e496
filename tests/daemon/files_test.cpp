// The files that `process` writes, read back by gemmi and HDF5, and merged again by `braggd merge`.
#include <gemmi/mtz.hpp>

#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

Json summary_in(const std::filesystem::path& folder) {
  return Json::parse(test::read_text(folder / "summary.json"));
}

using MtzIndex = gemmi::Miller;

void check_unmerged_gives_merged(const std::filesystem::path& folder) {
  const gemmi::Mtz unmerged = gemmi::read_mtz_file(folder / "unmerged.mtz");
  const auto value = [](const gemmi::Mtz& mtz, const char* label, int row) -> double {
    return mtz.get_column_with_label(label)[row];
  };
  std::map<MtzIndex, std::pair<double, double>> sums;
  for (int row = 0; row < unmerged.nreflections; ++row) {
    auto& [weights, sum] = sums[unmerged.get_hkl(row * unmerged.columns.size())];
    weights += 1 / square(value(unmerged, "SIGI", row));
    sum += value(unmerged, "I", row) / square(value(unmerged, "SIGI", row));
  }
  CHECK(std::ranges::is_sorted(unmerged.sorted_row_indices()));
  const gemmi::Mtz merged = gemmi::read_mtz_file(folder / "merged.mtz");
  CHECK(std::ssize(sums) > merged.nreflections);  // by the absences
  int free = 0;
  for (int row = 0; row < merged.nreflections; ++row) {
    const auto [weights, sum] = sums.at(merged.get_hkl(row * merged.columns.size()));
    REQUIRE(value(merged, "IMEAN", row) == Approx(sum / weights).epsilon(1e-4).margin(1e-3));
    free += value(merged, "FreeR_flag", row) == 0 ? 1 : 0;
  }
  CHECK(20.0 * free == Approx(merged.nreflections).epsilon(0.2));
}

/// Each observation must lie on the Ewald sphere at its angle, by its own batch's orientation.
void check_batch_headers(const std::filesystem::path& folder) {
  gemmi::Mtz mtz = gemmi::read_mtz_file(folder / "unmerged.mtz");
  REQUIRE(mtz.switch_to_original_hkl());
  for (int row = 0; row < mtz.nreflections; row += 97) {
    const gemmi::Mtz::Batch& batch =
        mtz.batches.at(static_cast<std::size_t>(mtz.get_column_with_label("BATCH")[row]) - 1);
    const auto [h, k, l] = mtz.get_hkl(row * mtz.columns.size());
    const gemmi::Vec3 q =
        batch.matrix_U().multiply(gemmi::Vec3(h * mtz.cell.ar, k * mtz.cell.br, l * mtz.cell.cr));
    const double angle = radians(mtz.get_column_with_label("ROT")[row]);
    const double along_beam = q.x * std::cos(angle) - q.y * std::sin(angle);
    REQUIRE(along_beam == Approx(-q.length_sq() * batch.wavelength() / 2).margin(5e-4));
  }
}

void check_results_file(const std::filesystem::path& path, const Json& summary) {
  const std::vector<float> scales = test::read_column<float>(path, "frames/scale");
  CHECK(scales.size() == summary["frames"]["ok"]);
  CHECK(std::ranges::all_of(scales, [](float scale) { return scale > 0.7 && scale < 1.4; }));
  const std::vector<int> spots = test::read_column<int>(path, "frames/spots");
  CHECK(std::ssize(test::read_column<float>(path, "spots/x")) == std::reduce(spots.begin(), spots.end()));
  // The indices are the merged ones: the lattice is centred.
  const std::vector<int> h = test::read_column<int>(path, "reflections/h");
  CHECK(h.size() > summary["statistics"]["overall"]["observations"]);
  CHECK(std::ranges::equal(h, test::read_column<int>(path, "reflections/k"),
                           [](int a, int b) { return (a + b) % 2 == 0; }));
}

TEST_CASE("a rotation's files agree with each other, and can be merged again") {
  const test::TemporaryFolder folder;
  const auto in = [&](const char* name) { return (folder.path / name).string(); };
  REQUIRE(test::braggd_with({"simulate", "--output", in("data"), "--frames", "60", "--oscillation", "1",
                             "--resolution", "2.6", "--cell", "60,92,68,90,90,90", "--space-group",
                             "C2221"}) == 0);
  REQUIRE(test::braggd_with({"process", in("data/master.h5"), "--output", in("out")}) == 0);
  const Json first = summary_in(in("out"));
  CHECK(first["space_group"] == "C 2 2 21");
  check_unmerged_gives_merged(in("out"));
  check_batch_headers(in("out"));
  check_results_file(in("out/results.h5"), first);

  REQUIRE(test::braggd_with({"merge", in("out/unmerged.mtz"), "--output", in("again")}) == 0);
  const Json again = summary_in(in("again"));
  CHECK(again["space_group"] == first["space_group"]);
  CHECK(again["statistics"]["overall"]["unique"] == first["statistics"]["overall"]["unique"]);
  check_batch_headers(in("again"));

  REQUIRE(test::braggd_with({"merge", in("out/unmerged.mtz"), "--output", in("part"), "--space-group", "P21",
                             "--exclude-batches", "1,32-60"}) == 0);
  const Json part = summary_in(in("part"));
  CHECK(part["space_group"] == "P 1 21 1");
  CHECK(part["statistics"]["overall"]["observations"].get<double>() ==
        Approx(first["statistics"]["overall"]["observations"].get<double>() / 2).epsilon(0.05));
  CHECK(test::braggd_with({"merge", in("out/merged.mtz"), "--output", in("part")}) == 2);
  CHECK(test::braggd_with(
            {"merge", in("out/unmerged.mtz"), "--output", in("part"), "--exclude-batches", "9-"}) == 2);
  CHECK(test::braggd_with({"merge", in("out/unmerged.mtz"), "--output", in("out")}) == 2);
}

TEST_CASE("real intensities are merged as well as their authors did", "[real]") {
  NEEDS_REAL_DATA();
  const Json answer = Json::parse(
      test::read_text(test::real_data() / "unmerged/answers.json"))[GENERATE("insulin", "cysteine")];
  const test::TemporaryFolder folder;
  std::vector<std::string> arguments{"merge", "--output", folder.path};
  int rows = 0;
  for (const Json& name : answer["files"])
    rows +=
        gemmi::read_mtz_file(arguments.emplace_back(test::real_data() / "unmerged" / name.get<std::string>()))
            .nreflections;
  REQUIRE(test::braggd_with(arguments) == 0);
  const Json summary = summary_in(folder.path);
  CHECK((summary["space_group"] == answer["space_group"] ||
         summary["space_group_alternatives"] == Json{answer["space_group"]}));
  CHECK(summary["statistics"]["overall"]["r_meas"] < answer["r_meas_authors"].get<double>() + 0.005);
  CHECK(summary["statistics"]["overall"]["observations"] > 0.97 * rows);
}

}  // namespace
}  // namespace braggd
