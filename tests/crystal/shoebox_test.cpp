// Shoeboxes on drawn images, against the counts that were drawn.
#include <numeric>
#include "crystal/integration/neighbours.hpp"
#include "crystal/integration/shoebox_accumulator.hpp"
#include "crystal/numerics/exponential.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

/// One frame of spots of 1 pixel's sigma, each of which lies wholly on that frame.
struct DrawnFrame {
  test::Canvas canvas;
  Snapshot snapshot = test::plain_snapshot(canvas.format.size);
  std::vector<PredictedReflection> predictions;
  std::vector<double> counts;

  explicit DrawnFrame(double background) : canvas({640, 640}, 4, background) {}

  /// Calls `draw(x, y)` at 400 places, which differ within the pixel.
  template <class Draw>
  void everywhere(Draw draw) {
    for (int i = 0; i < 400; ++i) {
      const auto [row, column] = std::div(i, 20);
      draw(static_cast<float>(20 + 31 * column) + 0.05F * static_cast<float>(row),
           static_cast<float>(20 + 31 * row) + 0.05F * static_cast<float>(column));
    }
  }

  void add(float x, float y, double spot_counts) {
    if (spot_counts > 0) canvas.add_spot(x, y, spot_counts);
    counts.push_back(spot_counts);
    predictions.push_back({.centre = {x, y},
                           .shape = {1.08F, 0, 1.08F},
                           .frame = 0.5F,
                           .sigma_frames = 0.01F,
                           .correction = 1});
  }

  [[nodiscard]] std::vector<SweepReflection> integrate(const std::string& device) const {
    SummedBlock block{.end_frame = 1,
                      .ids = std::vector<std::int64_t>(predictions.size()),
                      .plan = with_neighbours(predictions, rotation_radii)};
    std::iota(block.ids.begin(), block.ids.end(), 0);
    block.sums = test::lane_on(device).sum_shoeboxes(std::array{canvas.frame()}, snapshot, block.plan);
    return ShoeboxAccumulator().take(block);
  }
};

struct Deviations {
  double mean{}, rms{};  // in the observations' own sigmas
  double sigma{};        // the mean sigma
};

/// Of every `step`-th observation from `first` on.
Deviations deviations_of(std::span<const Observation> observations, double truth, std::size_t first = 0,
                         std::size_t step = 1) {
  Deviations sums;
  double count = 0;
  for (std::size_t i = first; i < observations.size(); i += step, ++count) {
    const double deviation = (observations[i].intensity - truth) / observations[i].sigma;
    sums = {sums.mean + deviation, sums.rms + square(deviation), sums.sigma + observations[i].sigma};
  }
  return {sums.mean / count, std::sqrt(sums.rms / count), sums.sigma / count};
}

TEST_CASE("a weak reflection is measured beside a neighbour 40 times as strong", "[gpu]") {
  DrawnFrame frame(1);
  frame.everywhere([&](float x, float y) {
    frame.add(x, y, 200);
    frame.add(x + 3, y + 2.5F, 8000);
  });
  const std::vector<SweepReflection> reflections = frame.integrate(test::devices().back());
  CHECK((reflections.front().intensity.flags & has_overlap) != 0);
  const std::vector<Observation> observations = observations_of(reflections);
  REQUIRE(observations.size() == 800);
  const Deviations weak = deviations_of(observations, 200, 0, 2);
  CHECK(weak.mean == Approx(0).margin(0.5));
  CHECK(weak.rms < 1.2);
  CHECK(weak.sigma < 40);  // 15 if it were alone; a sum over its pixels would take in over 1,000 counts
  CHECK(deviations_of(observations, 8000, 1, 2).rms < 1.2);
}

TEST_CASE("a weak neighbour costs a strong reflection none of its pixels") {
  DrawnFrame frame(1);
  frame.everywhere([&](float x, float y) {
    frame.add(x, y, 2000);
    frame.add(x + 4.5F, y, 0);
  });
  const std::vector<Observation> observations = observations_of(frame.integrate("cpu"));
  REQUIRE(observations.size() == 800);
  CHECK(observations.front().recorded > 0.99);
  CHECK(deviations_of(observations, 2000, 0, 2).sigma < 1.15 * std::sqrt(2000));
}

TEST_CASE("an overload is extrapolated with an honest sigma, or left out") {
  const double counts = GENERATE(2e4, 1e7);
  DrawnFrame frame(1);
  frame.snapshot.saturation = 1500;
  frame.snapshot.mask = std::make_shared<PixelMask>(
      PixelMask{Bitmap::cleared({640, 640}), Bitmap::where({640, 640}, [](std::size_t) { return true; })});
  frame.everywhere([&](float x, float y) { frame.add(x, y, frame.counts.size() % 4 == 0 ? counts : 3000); });
  const std::vector<SweepReflection> reflections = frame.integrate("cpu");
  CHECK((reflections.front().intensity.flags & has_saturated_pixels) != 0);
  const std::vector<Observation> observations = observations_of(reflections);
  REQUIRE(observations.size() == (counts < 1e6 ? 400 : 300));
  if (counts > 1e6) return;
  const Deviations overloads = deviations_of(observations, counts, 0, 4);
  CHECK(overloads.rms < 1.2);
  CHECK(overloads.sigma < 0.12 * counts);
}

TEST_CASE("a zinger inside a peak is left out") {
  DrawnFrame frame(1);
  frame.everywhere([&](float x, float y) {
    const bool is_hit = frame.counts.size() % 4 == 0;
    frame.add(x, y, 300);
    if (is_hit) frame.canvas.at(static_cast<int>(x) + 2, static_cast<int>(y) + 1) += 1000;
  });
  const std::vector<SweepReflection> reflections = frame.integrate("cpu");
  CHECK(std::ranges::count_if(reflections, [](const SweepReflection& each) {
          return (each.intensity.flags & has_zinger) != 0;
        }) == 100);
  for (const Observation& each : observations_of(reflections))
    REQUIRE(each.intensity == Approx(300).margin(90));
}

TEST_CASE("a reflection with no counts on no background has a sigma of about one photon") {
  DrawnFrame frame(1e-9);
  frame.add(100, 100, 0);
  const Observation observation = observations_of(frame.integrate("cpu")).at(0);
  CHECK(observation.intensity == 0);
  CHECK(observation.sigma == Approx(1).margin(0.2));
}

TEST_CASE("with a gain, the same photons give the same spots, intensities and sigmas", "[gpu]") {
  DrawnFrame frame(2);
  frame.everywhere([&](float x, float y) { frame.add(x, y, 400); });
  const std::string& device = test::devices().back();
  const auto spots = [&] {
    return test::find_spots(test::lane_on(device), frame.canvas.frame(), frame.snapshot).spots.size();
  };
  const ShoeboxIntensity plain = frame.integrate(device).front().intensity;
  CHECK(spots() == 400);
  for (std::uint32_t& value : frame.canvas.values) value *= 8;
  CHECK(spots() > 1000);
  frame.snapshot.thresholds.response.gain = 8;
  CHECK(spots() == 400);
  const ShoeboxIntensity amplified = frame.integrate(device).front().intensity;
  CHECK(amplified.fitted == Approx(plain.fitted).epsilon(1e-3));
  CHECK(amplified.fitted_sigma == Approx(plain.fitted_sigma).epsilon(1e-3));

  frame.snapshot.thresholds = {.fewest_pixels = 40, .response = {8}};
  CHECK(spots() == 0);
  frame.snapshot.thresholds = {.strong_sigmas = 50, .response = {8}};
  CHECK(spots() == 0);
}

TEST_CASE("the profile's exponential is within a millionth of the library's") {
  double worst = 0;
  for (int step = 0; step <= 80000; ++step) {
    const float x = static_cast<float>(step) / 1000;
    worst = std::max(worst, std::fabs(exp_of_minus(x) / std::exp(-double{x}) - 1));
  }
  CHECK(worst < 1e-6);
  CHECK(exp_of_minus(INFINITY) == exp_of_minus(80));
}

TEST_CASE("the plain logarithm is within a millionth of the library's") {
  double worst = 0;
  for (int step = -16000; step <= 88000; ++step) {
    const float x = 1 + std::exp(static_cast<float>(step) / 1000);
    worst = std::max(worst, std::fabs(plain_log(x) / std::log(double{x}) - 1));
  }
  CHECK(worst < 1e-6);
  CHECK(plain_log(1) == 0);
}

}  // namespace
}  // namespace braggd
