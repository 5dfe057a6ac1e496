// Detectors of several panels: from pixels to rays, from headers and geometry files, and from frames to
// intensities.
#include "codec/decode.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/spots/image_view.hpp"
#include "ingest/files/crystfel_geometry.hpp"
#include "ingest/files/crystfel_peaks.hpp"
#include "ingest/files/open_series.hpp"
#include "ingest/files/read_file.hpp"
#include "pipeline/series/panel_setup.hpp"
#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

Geometry geometry_with(const DetectorLayout& layout, ImageSize size) {
  Geometry geometry{
      .wavelength = 1,
      .detector = {
          .width = size.width, .height = size.height, .thickness_mm = 0.45F, .attenuation_per_mm = 4}};
  place_panels(layout, geometry);
  return geometry;
}

/// A simulated flat detector, read out as four square panels that are turned, mirrored and put one below the
/// other.
class Quartered final : public StoredSeries {
 public:
  static constexpr int edge = 500;

  explicit Quartered(const Recipe& recipe)
      : simulation(test::simulate(recipe)), header_(simulation.header()) {
    const Detector& flat = simulation.geometry().detector;
    truth = {.pixel_fast_mm = flat.pixel_fast_mm, .pixel_slow_mm = flat.pixel_slow_mm};
    for (int i = 0; i < 4; ++i) {
      const auto lab = [&](int x, int y) {
        return lab_position_mm(flat, on_flat(i, {static_cast<float>(x), static_cast<float>(y)}));
      };
      truth.panels.push_back({fmt::format("q{}", i),
                              {0, i * edge, edge - 1, (i + 1) * edge - 1},
                              {lab(0, 0), unit(lab(edge, 0) - lab(0, 0)), unit(lab(0, edge) - lab(0, 0))}});
    }
    header_.size = truth.extent();
    header_.mask = header_.annotated = nullptr;
  }

  [[nodiscard]] const SeriesHeader& header() const override { return header_; }

  [[nodiscard]] Frame frame(std::int64_t number) const override {
    const Frame flat = simulation.frame(number);
    const std::vector<std::uint8_t> bytes = decode(flat);
    test::Canvas canvas(*header_.size, 2, 0);
    for (int y = 0; y < 4 * edge; ++y) {
      for (int x = 0; x < edge; ++x) {
        const PixelPosition at =
            on_flat(y / edge, {static_cast<float>(x) + 0.5F, static_cast<float>(y % edge) + 0.5F});
        canvas.at(x, y) =
            pixel_value(bytes.data(), flat.format, static_cast<int>(at.x), static_cast<int>(at.y));
      }
    }
    return {
        .number = number, .format = canvas.format, .encoding = Encoding::raw, .data = share(canvas.bytes())};
  }

  Simulation simulation;
  DetectorLayout truth;

 private:
  static PixelPosition on_flat(int panel, PixelPosition at) {
    const std::array<PixelPosition, 4> places{{{10 + at.x, 8 + at.y},
                                               {1020 - at.y, 8 + at.x},
                                               {510 - at.x, 1056 - at.y},
                                               {520 + at.y, 556 + at.x}}};
    return places.at(panel);
  }

  SeriesHeader header_;
};

Recipe quartered_recipe(double oscillation_deg) {
  return {.frames = 40,
          .oscillation_deg = oscillation_deg,
          .resolution = 2.6F,
          .cell = {55, 55, 72, 90, 90, 90},
          .space_group = "P41212",
          .counts = 3000};
}

TEST_CASE(
    "a ray returns to its pixel on every panel of a cylinder, and the nearer of two panels hides the other") {
  DetectorLayout layout{.pixel_fast_mm = 0.2F, .pixel_slow_mm = 0.2F};
  for (int row = 0; row < 9; ++row) {
    const Mat3 turn = rotation({1, 0, 0}, radians(13 * row - 5));
    layout.panels.push_back({"",
                             {0, 100 * row, 399, 100 * row + 99},
                             {turn * Vec3{40, 10, 100}, {-1, 0, 0}, turn * Vec3{0, -1, 0}}});
  }
  const Geometry geometry = geometry_with(layout, {400, 900});
  for (int row = 0; row < 9; ++row) {
    const PixelPosition at{13.25F, static_cast<float>(100 * row) + 71.5F};
    const PanelHit hit = hit_of(geometry, ray_to(geometry, at));
    CHECK(hit.panel == row);
    CHECK(are_within(hit.at, at, 0.01F));
    CHECK(norm(layout_of(geometry).panels[row].pose.origin_mm - layout.panels[row].pose.origin_mm) < 1e-3);
  }
  CHECK(hit_of(geometry, {1, 0, 0}).panel == -1);
  layout.panels[8].pose = {{40, 10, 50}};
  CHECK(hit_of(geometry_with(layout, {400, 900}), {0, 0, 1}).panel == 8);
}

TEST_CASE("neither a spot nor its background crosses from one panel to the next", "[gpu]") {
  const DetectorLayout layout{
      {{"dim", {0, 0, 199, 49}, {{10, 10, 100}}}, {"bright", {0, 50, 199, 99}, {{10, -10, 100}}}},
      0.1F,
      0.1F};
  test::Canvas canvas({200, 100}, 2, 1);
  const test::Canvas bright({200, 50}, 2, 300);
  std::ranges::copy(bright.values, canvas.values.begin() + 200 * 50);
  canvas.add_spot(60.5, 46.5, 60000);
  canvas.add_spot(60.5, 53.5, 60000);
  Snapshot snapshot = test::plain_snapshot(canvas.format.size);
  snapshot.geometry = geometry_with(layout, canvas.format.size);
  snapshot.mask = std::make_shared<PixelMask>(
      PixelMask{unused_pixels(layout, canvas.format.size), snapshot.mask->working});
  const FoundSpots found =
      test::find_spots(test::lane_on(GENERATE(from_range(test::devices()))), canvas.frame(), snapshot);
  REQUIRE(found.spots.size() == 2);
  CHECK(found.spots[0].background < 3);
  CHECK(found.spots[1].background == Approx(300).margin(8));
}

TEST_CASE("turned and mirrored panels are put in their places, and give the true intensities", "[gpu]") {
  const Quartered series(quartered_recipe(GENERATE(1.0, 0.0)));
  DetectorLayout stated = series.truth;
  const std::array<Vec3, 4> errors_px{{{1.2F, -0.5F, 0}, {-0.8F, -1, 0}, {0.6F, 0.5F, 0}, {-1, 1, 0}}};
  for (int i = 0; i < 4; ++i)
    stated.panels[i].pose.origin_mm =
        stated.panels[i].pose.origin_mm + errors_px.at(i) * stated.pixel_fast_mm;
  const test::Recording run = test::process(series, GENERATE(from_range(test::devices())),
                                            {.layout = std::make_shared<const DetectorLayout>(stated)});
  REQUIRE(run.reduced.merged);
  const bool is_rotation = series.simulation.recipe().oscillation_deg > 0;
  const test::MergeScore score =
      (is_rotation ? test::score : test::score_serial)(*run.reduced.merged, series.simulation);
  CHECK(score.cc > (is_rotation ? 0.997 : 0.98));
  // A turn of the whole detector about the beam cannot be seen in stills, so the panels are compared with
  // each other.
  const Geometry truth = geometry_with(series.truth, stated.extent());
  const auto apart_px = [&](const Geometry& geometry, int first, int second) {
    const auto middle = [&](int panel) {
      const PixelPosition at{Quartered::edge / 2.0F, Quartered::edge * (static_cast<float>(panel) + 0.5F)};
      return lab_position_mm(plane_at(geometry, at), at);
    };
    return norm(middle(first) - middle(second)) / stated.pixel_fast_mm;
  };
  for (const auto& [first, second] : {std::pair{0, 1}, {0, 2}, {1, 3}, {2, 3}})
    CHECK(apart_px(*run.totals.geometry, first, second) ==
          Approx(apart_px(truth, first, second)).margin(0.4));
}

constexpr const char* two_layers = R"(; two panels
photon_energy = 12.4 keV
clen = 100 mm
res = 10000
dim0 = %
dim2 = ss
dim3 = fs
min_fs = 0
max_fs = 19
min_ss = 0
max_ss = 9
a/dim1 = 0
a/fs = -x
a/ss = -1.0y
a/corner_x = 10
a/corner_y = 12
b/dim1 = 1
b/fs = +0.6x -0.8y
b/ss = 0.8x+0.6y
b/corner_x = 0
b/corner_y = -20
b/coffset = 0.002
bad_corner/min_fs = 2
bad_corner/max_fs = 3
bad_corner/min_ss = 0
bad_corner/max_ss = 0
bad_corner/panel = b
bad_stop/min_x = 8
bad_stop/max_x = 10
bad_stop/min_y = 11
bad_stop/max_y = 12
)";

TEST_CASE("a CrystFEL geometry gives its panels, layers and bad regions") {
  const DetectorLayout layout = parse_crystfel_geometry(two_layers);
  CHECK(*layout.wavelength == Approx(0.99987));
  CHECK(layout.panels.at(1).box == PixelBox{0, 10, 19, 19});
  CHECK(norm(lab_position_mm(layout.plane_of(layout.panels[1]), {10, 10}) - Vec3{0.6F, -2.8F, 102}) < 1e-4);
  CHECK(layout.bad_pixels ==
        Bitmap::where({20, 20}, [](std::size_t pixel) { return pixel < 2 || pixel == 202 || pixel == 203; }));
}

TEST_CASE("an impossible CrystFEL geometry gets a message that names the panel") {
  const auto [line, message] =
      GENERATE(table<const char*, const char*>({{"b/dim1 = 0", "panel b overlaps panel a"},
                                                {"b/min_fs = 25", "panel b has no pixels"},
                                                {"b/ss = x", "the edges of panel b"},
                                                {"a/min_ss = -3", "a/min_ss: it lies outside"},
                                                {"b/res = 5000", "b/res: all panels"},
                                                {"b/fs = up", "b/fs: expected a direction"},
                                                {"c/dim1 = 2", "c/fs: it is missing"}}));
  CHECK_THROWS_WITH(parse_crystfel_geometry(std::string(two_layers) + line), Catch::Contains(message));
}

TEST_CASE("a real stream's peaks have the resolution that CrystFEL gave them", "[real]") {
  NEEDS_REAL_DATA();
  const std::vector<std::uint8_t> bytes = read_file(test::real_data() / "field/streams/cspad_5ht2b.stream");
  const std::vector<StreamChunk> chunks = parse_crystfel_peaks(std::string(bytes.begin(), bytes.end()));
  REQUIRE(chunks.size() == 70);
  std::vector<float> errors;
  for (const StreamChunk& chunk : chunks) {
    REQUIRE(!chunk.list.spots.empty());
    const Geometry& geometry = chunk.list.experiment.geometry;
    for (std::size_t i = 0; i < chunk.list.spots.size(); ++i)
      errors.push_back(
          std::fabs(norm(scattering_vector(geometry, ray_to(geometry, chunk.list.spots[i].centre))) -
                    chunk.stated_inverse_d[i]));
  }
  // The column is rounded to 0.001 per angstrom, and includes the shift of the detector that CrystFEL fitted
  // to each shot.
  CHECK(quantile(errors, 0.97, std::identity{}) < 6e-4);
  CHECK(std::ranges::max(errors) < 9e-4);
}

TEST_CASE("a real PILATUS 12M's pixels are where dxtbx has them", "[real]") {
  NEEDS_REAL_DATA();
  const auto series = open_series({test::real_data() / "field/images/pilatus_12m.cbf.gz"});
  const Geometry geometry = geometry_with(*series->header().stated.layout, *series->header().size);
  // From dxtbx 3.26's get_lab_coord, turned into the NeXus frame.
  const auto [at, expected_mm] =
      GENERATE(table<PixelPosition, Vec3>({{{0.5F, 0.5F}, {-185.6740F, -245.1879F, -42.4078F}},
                                           {{2462.5F, 1584.5F}, {237.7900F, -159.9620F, 202.2691F}},
                                           {{1080.5F, 2594.5F}, {0.0860F, -0.0822F, 260.1316F}},
                                           {{300.5F, 5070.5F}, {-134.0740F, 248.2530F, -22.5941F}}}));
  CHECK(norm(lab_position_mm(plane_at(geometry, at), at) - expected_mm) < 0.05 * 0.172);
}

}  // namespace
}  // namespace braggd
