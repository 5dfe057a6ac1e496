// Crystals whose intensities mislead: twins, pseudo-symmetry, pseudo-translations and anisotropy.
#include <set>

#include "crystal/lattice/cell.hpp"
#include "crystal/serial/stills_merge.hpp"
#include "crystal/symmetry/screw_axes.hpp"
#include "daemon/options/devices.hpp"
#include "pipeline/advice/merge_warnings.hpp"
#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

constexpr Cell tetragonal_cell{58, 58, 61, 90, 90, 90};
constexpr Cell orthorhombic_cell{46, 52, 67, 90, 90, 90};
using WarningCodes = std::set<std::string>;

Recipe half_turn_of(const std::string& space_group, const Cell& cell) {
  return {.frames = 90,
          .oscillation_deg = 2,
          .resolution = 3,
          .cell = cell,
          .space_group = space_group,
          .damage_b_factor = 8};
}

/// A merge, its score against the truth, and the warnings that it raises.
struct Examined {
  MergeReport report;
  bool space_group_right{};
  WarningCodes codes;
  std::map<std::string, Advice> warnings;

  Examined(const MergedData& merged, const test::MergeScore& score)
      : report(merged.report), space_group_right(score.space_group_right) {
    for (const Advice& each : merge_warnings({.merge = report}, /*is_final=*/true)) {
      codes.insert(each.code);
      warnings[each.code] = each;
    }
  }
  [[nodiscard]] double figure(const std::string& code, const std::string& name) const {
    return warnings.at(code).figures.at(name);
  }
  [[nodiscard]] bool lists(const std::string& group) const {
    return std::ranges::count(report.alternatives, group) == 1;
  }
};

Examined examine(const Recipe& recipe) {
  const Simulation simulation = test::simulate(recipe);
  if (recipe.oscillation_deg > 0) {
    const MergedData merged = test::merge(std::array{test::measure(simulation)});
    return {merged, test::score(merged, simulation)};
  }
  const StillsRun run = test::measure_stills(simulation);
  const std::unique_ptr<ScaleFitter> fitter = make_scale_fitter({.devices = {"cpu"}});
  StillsMerge merge({&run, 1}, {}, StillsMerge::Effort::final, *fitter);
  merge.add(run, 0, 0, *fitter, nullptr);
  const MergedData merged = merge.merged();
  return {merged, test::score_serial(merged, simulation)};
}

TEST_CASE("a sound crystal raises no warning, even if its lattice has symmetry to spare") {
  const Examined found = examine(half_turn_of(GENERATE("P1", "P212121", "P41", "P41212"), tetragonal_cell));
  CHECK(found.space_group_right);
  CHECK(found.codes.empty());
  CHECK(found.report.laue_group_settled);
  CHECK(found.report.pathologies.twinning.value().mean_l == Approx(0.5).margin(0.03));
}

TEST_CASE("a partial twin is merged in its own group, and its law gives its fraction") {
  Recipe recipe = half_turn_of("P41", tetragonal_cell);
  recipe.twin_fraction = GENERATE(0.2F, 0.4F, 0.45F);
  const Examined found = examine(recipe);
  CHECK(found.space_group_right);
  CHECK(found.figure("twinning", "fraction") == Approx(recipe.twin_fraction).margin(0.02));
  CHECK(WarningCodes{"k,h,-l", "-k,-h,-l", "h,-k,-l", "-h,k,-l"}.contains(
      found.warnings.at("twinning").operators.at(0)));
  CHECK(found.lists("P 41 2 2") == (recipe.twin_fraction > 0.3F));
}

TEST_CASE("a twin is found although it is weak, anisotropic or pseudo-translated") {
  Recipe recipe = half_turn_of("P41", tetragonal_cell);
  recipe.twin_fraction = 0.4F;
  SECTION("weak") { recipe.counts = 60; }
  SECTION("anisotropic") { recipe.anisotropy = {0, 0, 120}; }
  SECTION("pseudo-translated") { recipe.pseudo_operator = "x+1/2,y+1/2,z"; }
  const Examined found = examine(recipe);
  CHECK(found.space_group_right);
  CHECK(found.figure("twinning", "fraction") == Approx(0.4).margin(0.03));
  CHECK(found.figure("twinning", "mean_l") == Approx(0.39).margin(0.035));
}

TEST_CASE("a perfect twin is merged too high, with its true group listed") {
  Recipe recipe = half_turn_of("P41", tetragonal_cell);
  recipe.twin_fraction = 0.5F;
  const Examined found = examine(recipe);
  CHECK(found.report.space_group == "P 41 2 2");
  CHECK(found.lists("P 41"));
  CHECK(found.codes == WarningCodes{"twinning"});
  CHECK(found.figure("twinning", "mean_l") == Approx(0.375).margin(0.02));
}

TEST_CASE("pseudo-symmetry is rejected and named, and is not taken for twinning") {
  Recipe recipe = half_turn_of("P212121", {61, 61, 68, 90, 90, 90});
  recipe.pseudo_operator = "y+1/4,x+3/4,-z+1/4";
  recipe.pseudo_rms = GENERATE(0.15F, 0.4F);
  const Examined found = examine(recipe);
  CHECK(found.space_group_right);
  REQUIRE(found.codes == WarningCodes{"pseudo_symmetry"});
  CHECK(found.warnings.at("pseudo_symmetry").words.at("higher_space_group").starts_with("P 4"));
  // Luzzati's formula, at the typical resolution of a detector whose corners reach 2.3 angstrom.
  const double disagreement = -std::expm1(-square(2 * std::numbers::pi * recipe.pseudo_rms / 3) / 3);
  CHECK(1 - found.figure("pseudo_symmetry", "cc") == Approx(disagreement).epsilon(0.3));
}

TEST_CASE("a pseudo-translation is found, and fakes neither a screw axis nor anything else") {
  Recipe recipe = half_turn_of(GENERATE("P222", "P21212", "P212121"), orthorhombic_cell);
  recipe.pseudo_operator = "x+1/2,y+1/2,z+1/2";
  const Examined found = examine(recipe);
  CHECK(found.space_group_right);
  REQUIRE(found.codes == WarningCodes{"pseudo_translation"});
  for (const char* axis : {"x", "y", "z"})
    CHECK(found.figure("pseudo_translation", axis) == Approx(0.5).margin(0.005));
  CHECK(found.figure("pseudo_translation", "height") == Approx(0.95).margin(0.07));
  CHECK(found.figure("pseudo_translation", "length") == Approx(std::hypot(23, 26, 33.5)).margin(0.3));
}

TEST_CASE("a general pseudo-translation is given on the merged axes") {
  Recipe recipe = half_turn_of("C2", {93, 57, 54, 90, 106, 90});
  recipe.pseudo_operator = "x+1/4,y,z+1/3";
  const Examined found = examine(recipe);
  REQUIRE(found.codes == WarningCodes{"pseudo_translation"});
  // The vector's opposite, and its sum with the centring, are as good.
  CHECK(std::fabs(std::remainder(found.figure("pseudo_translation", "x"), 1)) == Approx(0.25).margin(0.01));
  CHECK(std::fabs(std::remainder(found.figure("pseudo_translation", "z"), 1)) ==
        Approx(1 / 3.0).margin(0.01));
  CHECK(found.figure("pseudo_translation", "height") == Approx(0.48).margin(0.06));
}

TEST_CASE("anisotropy is measured, and fakes neither a screw axis nor anything else") {
  Recipe recipe = half_turn_of("P222", orthorhombic_cell);
  recipe.anisotropy = {0, 60, 210};
  const Examined found = examine(recipe);
  CHECK(found.space_group_right);
  REQUIRE(found.codes == WarningCodes{"anisotropy"});
  CHECK(found.figure("anisotropy", "b_min") == Approx(-90).margin(8));
  CHECK(found.figure("anisotropy", "b_mid") == Approx(-30).margin(8));
  CHECK(found.figure("anisotropy", "b_max") == Approx(120).margin(8));
  CHECK(found.report.pathologies.anisotropy->weakest[2] == Approx(1));

  recipe.anisotropy = {0, 4, 10};
  CHECK(examine(recipe).codes.empty());
}

TEST_CASE("stills raise the same warnings") {
  Recipe recipe{
      .frames = 200, .resolution = 3, .cell = orthorhombic_cell, .space_group = "P212121", .flicker = 0.5F};
  WarningCodes expected;
  SECTION("sound") {}
  SECTION("anisotropic") {
    recipe.anisotropy = {0, 0, 80};
    expected = {"anisotropy"};
  }
  SECTION("pseudo-translated") {
    recipe.space_group = "P222";
    recipe.pseudo_operator = "x+1/2,y+1/2,z";
    recipe.pseudo_rms = 0.2F;
    expected = {"pseudo_translation"};
  }
  SECTION("pseudo-symmetric") {
    recipe.cell = {61, 61, 68, 90, 90, 90};
    recipe.pseudo_operator = "y+1/4,x+3/4,-z+1/4";
    expected = {"indexing_ambiguity", "pseudo_symmetry"};
  }
  const Examined found = examine(recipe);
  CHECK(found.space_group_right);
  CHECK(found.codes == expected);
}

TEST_CASE("a screw axis is judged against its own row") {
  const Mat3 axes = axes_of({90, 90, 120, 90, 90, 120});
  const PointGroup group = lattice_group(axes, 1);
  const auto chosen = [&](float every_sixth, float other_thirds) {
    std::vector<Normalised> row;
    for (int l = 1; l <= 24; ++l)
      row.push_back({.index = {0, 0, l},
                     .value = l % 3 != 0   ? 0
                              : l % 2 == 0 ? every_sixth
                                           : other_thirds,
                     .variance = 1e-4F});
    return allowed_settings(settings_of(group, group, axes), group, row).front().group->xhm();
  };
  // An intensity of 15 sigmas is a leak in a strong row, and a reflection in a weak one.
  CHECK(chosen(20, 0.15F) == "P 61 2 2");
  CHECK(chosen(0.4F, 0.15F) == "P 62 2 2");
}

}  // namespace
}  // namespace braggd
