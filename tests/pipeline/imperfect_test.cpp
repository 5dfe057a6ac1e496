// Imperfect crystals and spoilt images, from frames to merged intensities.
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/spots/shadows.hpp"
#include "simulate/blemishes.hpp"
#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

Recipe flawless_sweep() {
  return {.frames = 40,
          .oscillation_deg = 1,
          .resolution = 2.6F,
          .cell = {55, 55, 72, 90, 90, 90},
          .space_group = "P41212",
          .mosaicity_deg = 0.06F,
          .counts = 3000};
}

test::Recording reduce(const Simulation& simulation) {
  test::Recording series = test::process(simulation, test::devices().back());
  REQUIRE(series.reduced.merged);
  return series;
}

TEST_CASE("a sound crystal raises no warning of a split, a shadow or ice") {
  Recipe recipe = flawless_sweep();
  recipe.mosaicity_deg = GENERATE(0.06F, 0.4F);
  CHECK(reduce(test::simulate(recipe)).advice.empty());
}

TEST_CASE("a split crystal is integrated whole, and raises a warning", "[gpu]") {
  Recipe recipe = flawless_sweep();
  recipe.second_strength = 0.5F;
  recipe.second_turn_deg = 0.9F;
  const Simulation simulation = test::simulate(recipe);
  const test::Recording series = reduce(simulation);
  CHECK(series.said("split_crystal").figures.at("angle_deg") == Approx(0.9).margin(0.05));
  CHECK(series.said("split_crystal").figures.at("share") == Approx(1.0 / 3).margin(0.04));
  CHECK(series.reduced.merged->report.sweeps == 1);
  CHECK(series.reduced.merged->report.errors.systematic < square(0.02));
  CHECK(test::score(*series.reduced.merged, simulation).cc > 0.997);
}

TEST_CASE("a second lattice is integrated, scaled and merged", "[gpu]") {
  Recipe recipe = flawless_sweep();
  recipe.second_strength = 0.4F;
  const Simulation simulation = test::simulate(recipe);
  const test::Recording series = reduce(simulation);
  CHECK(!series.advice_by_code.contains("split_crystal"));
  const MergedData& merged = *series.reduced.merged;
  REQUIRE(merged.sweeps.size() == 2);
  CHECK(merged.sweeps[1].sweep.frames == 40);
  CHECK(merged.sweeps[1].batch_offset == 101);
  CHECK(merged.sweeps[1].scales[20].scale / merged.sweeps[0].scales[20].scale == Approx(0.4).margin(0.02));
  const auto observations = merged.observations.read(0, merged.observations.count);
  CHECK(static_cast<double>(std::ranges::count(observations, 1, &Observation::sweep)) ==
        Approx(0.5 * std::ssize(observations)).epsilon(0.06));
  CHECK(merged.report.errors.systematic < square(0.02));
  CHECK(test::score(merged, simulation).cc > 0.997);
}

TEST_CASE("a moving shadow is found, and only the reflections in it are left out") {
  Recipe recipe = flawless_sweep();
  recipe.shadow_deg = GENERATE(std::array{10.0, 36.0}, std::array{-60.0, 30.0});
  const Simulation simulation = test::simulate(recipe);
  const test::Recording series = reduce(simulation);
  CHECK(series.said("shadow").figures.at("share") > 0.04);
  int dark = 0, lit = 0, dark_kept = 0, lit_lost = 0;
  for (const auto& [prediction, intensity] : series.reflections) {
    const float beyond_edge =
        prediction.centre.x - static_cast<float>(shadow_edge(recipe, *simulation.header().size,
                                                             static_cast<int>(prediction.frame)));
    const bool is_kept = (intensity.flags & is_shadowed) == 0 && intensity.recorded > 0.5;
    if (intensity.partiality < 0.9 || prediction.centre.x < 40) continue;
    dark += beyond_edge < -20 ? 1 : 0;
    dark_kept += beyond_edge < -20 && is_kept ? 1 : 0;
    lit += beyond_edge > 40 ? 1 : 0;
    lit_lost += beyond_edge > 40 && !is_kept ? 1 : 0;
  }
  CHECK(dark > 500);
  CHECK(dark_kept < dark / 50);
  CHECK(lit_lost < lit / 16);  // the gap between the modules takes 4 %
  CHECK(test::score(*series.reduced.merged, simulation).cc > 0.99);
}

TEST_CASE(
    "smooth ice rings are found in the background, and do not bias a rotation's or a still's intensities",
    "[gpu]") {
  Recipe recipe = flawless_sweep();
  recipe.oscillation_deg = GENERATE(1.0, 0.0);
  recipe.counts = recipe.oscillation_deg > 0 ? 1000 : 3000;
  recipe.ice_rings = 2;
  const Simulation simulation = test::simulate(recipe);
  const test::Recording series = reduce(simulation);
  CHECK(series.advice_by_code.contains("ice_rings"));
  // The weakest merged intensities on a ring would be far above zero if the ring's counts were in them.
  const MergedData& merged = *series.reduced.merged;
  const Mat3 a_matrix = dual(axes_of(merged.report.cell));
  std::vector<MergedReflection> on_ring = merged.reflections;
  std::erase_if(on_ring, [&](const MergedReflection& each) {
    return std::fabs(norm(a_matrix * to_vector(each.index)) - 1 / 2.671) > 0.0012;
  });
  REQUIRE(on_ring.size() > 20);
  CHECK(quantile(on_ring, 0.05,
                 [](const MergedReflection& each) { return each.mean.value / each.mean.sigma; }) < 2);
  CHECK(
      (recipe.oscillation_deg > 0 ? test::score(merged, simulation) : test::score_serial(merged, simulation))
          .cc > 0.98);
}

TEST_CASE("a reflection on an ice ring has flanks, however wide the frames are") {
  Recipe recipe = flawless_sweep();
  recipe.frames = 70;
  recipe.oscillation_deg = 1.5;
  recipe.mosaicity_deg = 0.15F;
  recipe.ice_rings = 2;
  const test::Recording series = reduce(test::simulate(recipe));
  const Mat3 a_matrix = series.reduced.sweeps.at(0).a_matrix;
  int on_ring = 0, without_flanks = 0;
  for (const SweepReflection& each : series.reflections) {
    if (each.prediction.frame < 50) continue;  // smooth ice is found only from many frames
    if (std::fabs(norm(a_matrix * to_vector(each.prediction.index)) - 1 / 2.671) > 0.0012) continue;
    ++on_ring;
    without_flanks += each.prediction.flank == 0 ? 1 : 0;
  }
  CHECK(on_ring > 20);
  CHECK(without_flanks == 0);
}

TEST_CASE("the overlapping reflections of two crystals on a still are told apart", "[gpu]") {
  Recipe recipe = test::small_recipe();
  recipe.cell = {90, 100, 110, 90, 90, 90};
  recipe.second_strength = 0.7F;
  const Simulation simulation = test::simulate(recipe);
  std::vector<double> errors;
  for (const FrameResult& frame : test::process(simulation, test::devices().back()).frames) {
    REQUIRE(frame.crystals.size() == 2);
    const std::vector<TrueSpot> truth = simulation.spots(frame.number);
    for (const Reflection& each : frame.crystals.front().reflections) {
      double own = 0, other = 0;
      for (const TrueSpot& spot : truth) {
        const float distance =
            std::hypot(spot.painted.centre.x - each.centre.x, spot.painted.centre.y - each.centre.y);
        own += distance < 0.7 ? spot.painted.counts : 0;
        other += distance > 2 && distance < 4 ? spot.painted.counts : 0;
      }
      if (each.state == ReflectionState::integrated && other > 2 * own + 100)
        errors.push_back(std::fabs(each.fitted - own) / each.fitted_sigma);
    }
  }
  REQUIRE(errors.size() > 10);
  CHECK(quantile(errors, 0.8, std::identity{}) < 2);
}

TEST_CASE("a beam stop's holder is masked on a background of 0.01 counts") {
  Recipe recipe = test::small_recipe();
  const Geometry geometry = test::simulate(recipe).geometry();
  const ImageSize size{geometry.detector.width, geometry.detector.height};
  const ImageSize grid = bin_grid(size);
  std::mt19937 random(1);
  std::poisson_distribution<Sample> counts(0.01 * 16 * 64);  // a bin's 16 pixels, on 64 frames
  std::vector<Sample> bins(grid.pixels());
  for (std::size_t bin = 0; bin < bins.size(); ++bin)
    bins[bin] =
        16 * valid_sample + (bin / grid.width / 3 == 47 && bin % grid.width < 120 ? 0 : counts(random));
  ShadowFinder finder;
  finder.add(bins, {});
  Bitmap masked = Bitmap::cleared(size);
  finder.mark(geometry, /*may_move=*/true, masked);
  int on_holder = 0, elsewhere = 0;
  for_each_pixel<Solo>({0, 0, size.width - 1, size.height - 1}, [&](int x, int y) {
    (y / 12 == 47 && x < 480 ? on_holder : elsewhere) += masked.view().at(x, y) ? 1 : 0;
  });
  CHECK(on_holder > 0.95 * 12 * 480);
  CHECK(elsewhere < 12 * 480 / 2);
}

TEST_CASE("Wilson's distribution rejects an impossible intensity that nothing else contradicts") {
  Recipe recipe = flawless_sweep();
  recipe.space_group = "P1";
  recipe.cell = {40, 45, 50, 80, 85, 75};
  Dataset dataset = test::measure(test::simulate(recipe));
  const MergedData sound = test::merge(std::array{dataset});
  std::vector<Observation> observations = dataset.observations.read(0, dataset.observations.count);
  const float strongest = std::ranges::max(observations, {}, &Observation::intensity).intensity;
  for (std::size_t i = 0; i < observations.size(); i += 200) observations[i].intensity = 30 * strongest;
  dataset.observations.write(0, observations);
  const MergedData spoilt = test::merge(std::array{dataset});
  const auto highest = [](const MergedData& merged) {
    return quantile(merged.reflections, 1, [](const MergedReflection& each) { return each.mean.value; });
  };
  CHECK(sound.report.statistics.overall.multiplicity < 1.5);
  CHECK(sound.report.rejected == 0);
  CHECK(spoilt.report.rejected == divide_up<std::int64_t>(dataset.observations.count, 200));
  CHECK(highest(spoilt) < 2 * highest(sound));
}

TEST_CASE("an impossibly negative intensity is rejected, and does not outvote a sound one") {
  Recipe recipe = flawless_sweep();
  recipe.space_group = "P1";
  recipe.cell = {40, 45, 50, 80, 85, 75};
  Dataset dataset = test::measure(test::simulate(recipe));
  std::vector<Observation> observations = dataset.observations.read(0, dataset.observations.count);
  for (std::size_t i = 0; i < observations.size(); i += 100)
    observations[i].intensity = -30 * observations[i].sigma;
  dataset.observations.write(0, observations);
  const MergedData merged = test::merge(std::array{dataset});
  CHECK(merged.report.rejected == divide_up<std::int64_t>(dataset.observations.count, 100));
  CHECK(std::ranges::none_of(merged.reflections, [](const MergedReflection& each) {
    return each.mean.value < -5 * each.mean.sigma;
  }));
}

TEST_CASE("a further lattice that has only noise is left out of the merge") {
  Dataset dataset = test::measure(test::simulate(flawless_sweep()));
  std::vector<Observation> noise = dataset.observations.read(0, dataset.observations.count);
  Sweep further = dataset.sweeps.front();
  further.frames = 8;
  dataset.sweeps.push_back(further);
  std::erase_if(noise, [](const Observation& each) { return each.frame >= 8; });
  std::mt19937 random(1);
  for (Observation& each : noise) {
    each.sweep = 1;
    each.sigma = 7;
    each.intensity = std::normal_distribution<float>(0, each.sigma)(random);
  }
  dataset.observations.append(noise);
  const MergedData merged = test::merge(std::array{dataset});
  CHECK(merged.report.rejected >= std::ssize(noise));
  CHECK(merged.report.statistics.overall.r_merge < 0.1);
}

TEST_CASE("a short pass at a hundredth of the transmission is scaled, not dropped") {
  Recipe recipe = flawless_sweep();
  const Dataset strong = test::measure(test::simulate(recipe));
  recipe.frames = 15;
  Dataset weak = test::measure(test::simulate(recipe));
  std::vector<Observation> observations = weak.observations.read(0, weak.observations.count);
  for (Observation& each : observations) {
    each.intensity /= 100;
    each.sigma /= 100;
  }
  weak.observations.write(0, observations);
  CHECK(test::merge(std::array{strong, weak}).report.rejected < weak.observations.count / 50);
}

}  // namespace
}  // namespace braggd
