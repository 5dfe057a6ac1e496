// What a series learns from its images, with and without each fault.
#include "codec/decode.hpp"
#include "crystal/lattice/cell.hpp"
#include "tests/support/spot_lists.hpp"

namespace braggd {
namespace {

using Codes = std::vector<std::string>;

/// A simulated series in which a test chooses each frame's spots, and may draw on its pixels.
class Scripted final : public StoredSeries {
 public:
  Scripted(std::int64_t frames, double oscillation_deg)
      : simulation(test::simulate(recipe(frames, oscillation_deg))), stated(simulation.header()) {}

  [[nodiscard]] const SeriesHeader& header() const override { return stated; }

  [[nodiscard]] Frame frame(std::int64_t number) const override {
    Frame frame = simulation.expose(number, spots(number));
    if (!draw) return frame;
    test::Canvas canvas(frame.format.size, 2, 0);
    const std::vector<std::uint8_t> bytes = decode(frame);
    std::copy_n(reinterpret_cast<const std::uint16_t*>(bytes.data()), canvas.values.size(),
                canvas.values.begin());
    draw(canvas, number);
    return canvas.frame(number);
  }

  [[nodiscard]] test::Recording run(const Settings& settings = {}) const {
    return test::process(*this, test::devices().back(), settings);
  }
  [[nodiscard]] Mat3 crystal() const { return simulation.a_matrix(0).value_or(Mat3{}); }
  [[nodiscard]] double angle_rad(std::int64_t number) const {
    return radians(simulation.recipe().oscillation_deg) * static_cast<double>(number);
  }

  Simulation simulation;
  SeriesHeader stated;
  std::function<std::vector<TrueSpot>(std::int64_t)> spots = [this](std::int64_t number) {
    return simulation.spots(number);
  };
  std::function<void(test::Canvas&, std::int64_t)> draw;

 private:
  static Recipe recipe(std::int64_t frames, double oscillation_deg) {
    Recipe recipe = test::small_recipe();
    recipe.frames = frames;
    recipe.oscillation_deg = oscillation_deg;
    recipe.background = 2;
    return recipe;
  }
};

bool has_lattice(const FrameResult& frame, const Mat3& a_matrix, float tolerance = 0.005F) {
  return std::ranges::any_of(frame.crystals, [&](const IndexedCrystal& each) {
    return is_same_lattice(dual(a_matrix), dual(each.lattice.a_matrix), tolerance);
  });
}

float beam_error_px(const test::Recording& series, const Scripted& script) {
  const PixelPosition found = beam_centre(series.totals.geometry.value_or(Geometry{}));
  const PixelPosition truth = beam_centre(script.simulation.geometry());
  return std::hypot(found.x - truth.x, found.y - truth.y);
}

TEST_CASE("a clean sweep raises nothing, keeps one indexing, and gives its cell") {
  const Scripted script(40, 1);
  const test::Recording series = script.run();
  CHECK(series.advice.empty());
  CHECK(series.totals.bravais == Bravais::oP);
  CHECK(test::has_edges(series.totals.cell.value_or(Cell{}), {41, 53, 67}, 0.001));
  CHECK(beam_error_px(series, script) < 0.1);
  for (const FrameResult& frame : series.frames) {
    CHECK(has_lattice(frame, script.crystal()));
    CHECK(frame.spots_no_ice == std::ssize(frame.spots));
    const Mat3 last = series.frame(39).crystals.at(0).lattice.a_matrix;
    if (frame.number >= 8)
      CHECK(norm(frame.crystals.at(0).lattice.a_matrix.b - last.b) < 0.01 * norm(last.b));
  }
}

TEST_CASE("a sweep with a stale header finds the true geometry, and says so") {
  const Scripted script(24, 1);
  const PixelPosition beam = beam_centre(script.simulation.geometry());
  const test::Recording series =
      script.run({.beam_centre = PixelPosition{beam.x + 11, beam.y - 10},
                  .distance_mm = 1.02F * distance_mm(script.simulation.geometry().detector),
                  .rotation_axis = GENERATE(Vec3{1, 0, 0}, Vec3{0, 1, 0})});
  CHECK_THAT(series.advice,
             Catch::UnorderedEquals(Codes{"axis_reversed", "beam_centre_off", "distance_off"}));
  CHECK(beam_error_px(series, script) < 0.3);
  CHECK(has_lattice(series.frame(23), script.crystal()));
}

TEST_CASE("stills with a stale beam centre find the true one, and say so") {
  const Scripted script(12, 0);
  const PixelPosition beam = beam_centre(script.simulation.geometry());
  const test::Recording series = script.run({.beam_centre = PixelPosition{beam.x - 13, beam.y + 6}});
  CHECK(series.advice == Codes{"beam_centre_off"});
  CHECK(beam_error_px(series, script) < 0.5);
  for (int number = 4; number < 12; ++number)
    CHECK(has_lattice(series.frame(number), script.simulation.a_matrix(number).value_or(Mat3{}), 0.01F));
}

TEST_CASE("a beam centre far from the header's is found in time for every frame to be integrated") {
  const Scripted script(16, GENERATE(0.0, 1.0));
  const test::Recording series =
      script.run({.beam_centre = PixelPosition{170, 890},
                  .distance_mm = 1.05F * distance_mm(script.simulation.geometry().detector)});
  CHECK_THAT(series.advice, Catch::UnorderedEquals(Codes{"beam_centre_off", "distance_off"}));
  CHECK(beam_error_px(series, script) < 0.3);
  CHECK(has_lattice(series.frame(15), script.simulation.a_matrix(15).value_or(Mat3{})));
  CHECK(series.totals.reduction.value_or(Reduction{}).frames_integrated == 16);
}

/// The spots, with those whose indices break the rule, that h.rule is a multiple of `order`, made weaker.
std::vector<TrueSpot> with_weak_class(std::vector<TrueSpot> spots, Miller rule, int order, float factor) {
  for (TrueSpot& spot : spots) {
    if (static_cast<int>(dot(to_vector(spot.index), to_vector(rule))) % order != 0)
      spot.painted.counts *= factor;
  }
  return spots;
}

TEST_CASE("a superlattice that is too weak to give spots is found by integration, unless it is absent") {
  const auto [rule, order, factor] = GENERATE(table<Miller, int, float>({{{1, 0, 0}, 2, 6e-3F},
                                                                         {{0, 0, 1}, 3, 6e-3F},
                                                                         {{1, 1, 1}, 2, 6e-3F},
                                                                         {{0, 0, 1}, 4, 8e-3F},
                                                                         {{1, 0, 0}, 2, 0}}));
  INFO("order " << order << ", factor " << factor);
  Scripted script(12, 1);
  script.spots = [&, weaken = std::tuple(rule, order, factor)](std::int64_t number) {
    return std::apply(std::bind_front(with_weak_class, script.simulation.spots(number)), weaken);
  };
  const test::Recording series = script.run();
  const auto volume_ratio = [&](const Mat3& a_matrix) {
    return determinant(a_matrix) / determinant(script.crystal());
  };
  // A single frame's spots show only the strong lattice.
  CHECK(determinant(axes_of(series.frame(0).crystals.at(0).lattice.reduced_cell)) ==
        Approx(41.0 * 53 * 67 / order).epsilon(0.02));
  REQUIRE(series.reduced.sweeps.size() == 1);
  CHECK(volume_ratio(series.reduced.sweeps[0].a_matrix) == Approx(factor > 0 ? 1 : order).epsilon(0.01));
  CHECK(test::has_edges(series.totals.cell.value_or(Cell{}), {factor > 0 ? 41 : 20.5, 53, 67}, 0.002));
  CHECK(!series.advice_by_code.contains("second_lattice"));
  CHECK(!series.advice_by_code.contains("harmonic"));
}

TEST_CASE("each still gets its weak superlattice, though its spots do not show which axis is doubled") {
  Scripted script(24, 0);
  const auto crystal_on = [&](std::int64_t number) {
    const Mat3 own = script.simulation.a_matrix(number).value_or(Mat3{});
    return Mat3{own.a * (41.0F / 90), own.b * (53.0F / 45), own.c};
  };
  script.spots = [&](std::int64_t number) {
    return with_weak_class(script.simulation.spots_of(crystal_on(number), 0), {1, 0, 0}, 2, 8e-3F);
  };
  const test::Recording series = script.run();
  REQUIRE(series.reduced.stills);
  const Stored<Still>& stills = series.reduced.stills->run.stills;
  CHECK(stills.count == 24);
  for (const Still& still : stills.read(0, stills.count)) {
    INFO("frame " << still.frame << ": " << Json(cell_of(dual(still.a_matrix))));
    CHECK(is_same_lattice(dual(crystal_on(still.frame)), dual(still.a_matrix), 0.01F));
  }
}

TEST_CASE("a harmonic of the beam is named, and gives neither a larger cell nor a second lattice") {
  const int order = GENERATE(2, 3);
  Scripted script(12, GENERATE(0.0, 1.0));
  const auto crystal_on = [&](std::int64_t number) {
    return script.simulation.a_matrix(number).value_or(Mat3{});
  };
  script.spots = [&](std::int64_t number) {
    std::vector<TrueSpot> spots = script.simulation.spots_of(
        crystal_on(number) * (1 / static_cast<float>(order)), script.angle_rad(number));
    for (TrueSpot& spot : spots) spot.painted.counts *= 0.03F;
    std::ranges::copy(script.simulation.spots(number), std::back_inserter(spots));
    return spots;
  };
  const test::Recording series = script.run();
  REQUIRE(series.advice == Codes{"harmonic"});
  CHECK(series.said("harmonic").figures.at("order") == order);
  CHECK(series.said("harmonic").figures.at("share") == Approx(0.03).margin(0.012));
  for (const FrameResult& frame : series.frames) {
    CHECK(frame.crystals.size() == 1);
    CHECK(has_lattice(frame, crystal_on(frame.number)));
  }
}

TEST_CASE("a crystal that comes late, slips and swells is followed") {
  Scripted script(72, 1);
  const auto crystal_at = [&](std::int64_t number) {
    return rotation(unit({1, 2, 2}), radians(number < 40 ? 0 : 3)) * script.crystal() *
           (1 - 1e-4F * static_cast<float>(number));
  };
  script.spots = [&](std::int64_t number) {
    return number < 12 ? std::vector<TrueSpot>{}
                       : script.simulation.spots_of(crystal_at(number), script.angle_rad(number));
  };
  const test::Recording series = script.run();
  CHECK(series.advice.empty());
  CHECK(series.totals.indexed == 60);
  CHECK(beam_error_px(series, script) < 0.2);
  for (int number = 12; number < 72; ++number)
    CHECK(has_lattice(series.frame(number), crystal_at(number), 0.003F));
  REQUIRE(series.totals.lattices.size() == 1);
  const Vec3 before = series.frame(39).crystals.at(0).lattice.a_matrix.a;
  CHECK(norm(series.frame(71).crystals.at(0).lattice.a_matrix.a - before) < 0.07 * norm(before));
}

TEST_CASE("a second lattice is tracked, and warned of") {
  Scripted script(20, 1);
  const Mat3 second = rotation(unit({3, 1, 2}), 0.9) * script.crystal();
  script.spots = [&](std::int64_t number) {
    std::vector<TrueSpot> spots = script.simulation.spots_of(second, script.angle_rad(number));
    for (TrueSpot& spot : spots) spot.painted.counts *= 0.2F;
    std::ranges::copy(script.simulation.spots(number), std::back_inserter(spots));
    return spots;
  };
  const test::Recording series = script.run();
  CHECK(series.advice == Codes{"second_lattice"});
  CHECK(series.frame(19).crystals.size() == 2);
  CHECK(has_lattice(series.frame(19), second));
}

TEST_CASE("ice is counted apart, warned of, and fools neither the resolution nor the hit") {
  Scripted script(8, 0);
  script.spots = [&](std::int64_t number) {
    std::mt19937 random(number);
    std::vector<TrueSpot> spots = number % 2 == 0 ? script.simulation.spots(number) : std::vector<TrueSpot>{};
    std::erase_if(spots, [](const TrueSpot& each) {
      return std::hypot(each.painted.centre.x - 531, each.painted.centre.y - 572) > 300;
    });
    for (const SpotCentroid& ice : test::ice_spots({script.simulation.geometry()}, 300, random))
      spots.push_back({{}, {ice.centre, 300}});
    return spots;
  };
  const test::Recording series = script.run();
  CHECK(series.advice == Codes{"ice_rings"});
  for (const FrameResult& frame : series.frames) {
    CHECK(frame.spots.size() > 200);
    CHECK(frame.spots_no_ice < 110);
    CHECK(frame.hit == (frame.number % 2 == 0));
    CHECK(frame.resolution.value_or(9) > 4);
  }
}

TEST_CASE("hot pixels are masked, but spots that stay put are not") {
  Scripted script(24, 0);
  script.spots = [&](std::int64_t) { return script.simulation.spots(0); };
  const bool with_hot_pixels = GENERATE(false, true);
  script.draw = [&](test::Canvas& canvas, std::int64_t) {
    canvas.add_spot(700.5, 300.5, 150, 0.45);  // sharp, and on no lattice
    if (!with_hot_pixels) return;
    canvas.at(100, 100) = 60000;
    canvas.at(900, 200) += 200;
  };
  script.stated.saturation = 50000;
  const test::Recording series = script.run();
  CHECK(series.advice == (with_hot_pixels ? Codes{"hot_pixels"} : Codes{}));
  CHECK(series.frame(0).saturated_pixels == series.frame(23).saturated_pixels + (with_hot_pixels ? 1 : 0));
  CHECK(series.frame(23).spot_intensity == Approx(series.frame(0).spot_intensity).epsilon(0.02));
}

TEST_CASE("the beam stop's shadow is learnt, and nothing else is masked") {
  Scripted script(36, 1);
  const PixelPosition beam = beam_centre(script.simulation.geometry());
  const bool with_shadow = GENERATE(false, true);
  const auto depth_in_shadow = [&](float x, float y) {
    return std::max(45 - std::hypot(x - beam.x, y - beam.y), y > beam.y ? 15 - std::fabs(x - beam.x) : -99);
  };
  script.draw = [&](test::Canvas& canvas, std::int64_t) {
    for (int y = 500; y < canvas.format.size.height && with_shadow; ++y) {
      for (int x = 450; x < 600; ++x) {
        if (canvas.at(x, y) != 0xFFFF && depth_in_shadow(static_cast<float>(x), static_cast<float>(y)) > 0)
          canvas.at(x, y) = 0;
      }
    }
  };
  const test::Recording series = script.run();
  int inside = 0;
  for (int number = 32; number < 36; ++number) {
    for (const Reflection& reflection : series.frame(number).crystals.at(0).reflections) {
      const auto [x, y] = reflection.centre;
      if (std::fabs(y - 531) < 26 || std::min({x, y, 1028 - x, 1062 - y}) < 6)
        continue;  // the gap and the edges
      const float depth = depth_in_shadow(x, y);
      inside += depth > 0 ? 1 : 0;
      if (depth > 0 || depth < -10)
        CHECK((reflection.state == ReflectionState::incomplete) == (with_shadow && depth > 0));
    }
  }
  CHECK(inside > 5);
}

TEST_CASE("screening shots are indexed together") {
  const Wedges wedges =
      GENERATE(Wedges{1, {0, radians(45), radians(90)}}, Wedges{5, {radians(10), radians(100)}});
  Scripted script(wedges.frames * std::ssize(wedges.starts_rad), 0.3);
  script.spots = [&](std::int64_t number) {
    return script.simulation.spots_of(script.crystal(), wedges.starts_rad.at(number / wedges.frames) +
                                                            script.angle_rad(number % wedges.frames));
  };
  const test::Recording series = script.run({.wedges = wedges});
  CHECK(series.advice == std::vector<std::string>{"strategy"});
  REQUIRE(series.totals.lattices.size() == 1);
  CHECK(is_same_lattice(dual(script.crystal()), dual(series.totals.lattices[0].a_matrix), 0.002F));
  CHECK(series.totals.lattices[0].indexed_spots > 1.5 * series.frame(0).crystals.at(0).lattice.indexed_spots);
  CHECK(series.frame(wedges.frames).angle_rad == wedges.starts_rad[1]);
  for (const FrameResult& frame : series.frames) CHECK(has_lattice(frame, script.crystal(), 0.01F));
}

}  // namespace
}  // namespace braggd
