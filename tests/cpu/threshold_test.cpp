#include "cpu/threshold.hpp"

#include "cpu/background.hpp"
#include "cpu/radial_sums.hpp"
#include "crystal/spots/radial_strips.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

/// The threshold as the papers state it, in doubles, with nothing shared or carried over.
bool is_strong_by_the_book(test::Canvas& canvas, const Bitmap& masked, int x, int y) {
  const ImageSize size = canvas.format.size;
  double n = 0;
  double sum = 0;
  double squares = 0;
  for (int v = std::max(y - 5, 0); v <= std::min(y + 5, size.height - 1); ++v) {
    for (int u = std::max(x - 5, 0); u <= std::min(x + 5, size.width - 1); ++u) {
      if (masked.view().at(u, v)) continue;
      n += 1;
      sum += canvas.at(u, v);
      squares += square<double>(canvas.at(u, v));
    }
  }
  const double mean = sum / n;
  const double variance = (squares - sum * mean) / (n - 1);
  return !masked.view().at(x, y) && canvas.at(x, y) > mean + 3 * std::sqrt(mean) &&
         variance / mean > 1 + 6 * std::sqrt(2 / (n - 1));
}

TEST_CASE("the sliding threshold equals the textbook one on every pixel") {
  const ImageSize size{101, 67};
  test::Canvas canvas(size, GENERATE(2, 4), GENERATE(0.05, 2.0, 300.0));
  for (int i = 0; i < 12; ++i) canvas.add_spot(i * 9.1, (i * 29) % 67, 60.0 * (1 + i * i));
  const Bitmap masked = Bitmap::where(size, [](std::size_t i) { return i % 101 == 40 || i % 53 == 0; });
  Bitmap strong = Bitmap::cleared(size);
  Bitmap invalid = Bitmap::cleared(size);
  const PixelTotals totals = cpu::threshold(canvas.bytes().data(), canvas.format, masked,
                                            value_limits(canvas.format, 60000), {}, strong, invalid);

  PixelTotals expected;
  const Bitmap expected_strong = Bitmap::where(size, [&](std::size_t i) {
    const int x = static_cast<int>(i) % size.width;
    const int y = static_cast<int>(i) / size.width;
    const bool is_strong = is_strong_by_the_book(canvas, masked, x, y);
    if (!is_strong && !masked.view().at(x, y)) {
      expected.background_counts += canvas.at(x, y);
      ++expected.background_pixels;
    }
    return is_strong;
  });
  CHECK(expected_strong != Bitmap::cleared(size));
  CHECK(strong == expected_strong);
  CHECK(totals == expected);
}

TEST_CASE("the background's bins are the same by rows as one by one") {
  const ImageSize size{101, 67};
  const test::Canvas canvas(size, GENERATE(1, 2, 4), 3);
  const std::vector<std::uint8_t> pixels = canvas.bytes();
  const Bitmap invalid = Bitmap::where(size, [](std::size_t i) { return i % 7 == 0; });
  const Bitmap in_spot = Bitmap::where(size, [](std::size_t i) { return i % 11 == 0; });
  const ImageView image{pixels.data(), canvas.format, invalid.view(), in_spot.view()};
  std::vector<Sample> expected(bin_grid(size).pixels());
  for (int bin = 0; bin < std::ssize(expected); ++bin) expected[bin] = background_in_bin(image, bin);
  CHECK(cpu::bin_background(image) == expected);
}

TEST_CASE("the GPU's bound on a strip's pixels hides none that stands out, and is tight for a full window") {
  const SpotThresholds thresholds = GENERATE(SpotThresholds{}, SpotThresholds{2.5F, 3, {12, 3.6F, 4096}});
  constexpr std::uint32_t full = window_width * window_width;
  int hidden = 0, loose = 0;
  for (std::uint32_t counts = 0; counts < 8000 * full; counts += 1 + counts / 3000) {
    const Sample plain = valid_sample | highest_plain_counts(counts, thresholds);
    for (const std::uint32_t valid : {full, full - 1, 40U})
      hidden += stands_out(plain, valid * valid_sample | counts, thresholds) ? 1 : 0;
    loose += stands_out(plain + 3, full * valid_sample | counts, thresholds) ? 0 : 1;
  }
  CHECK(hidden == 0);
  CHECK(loose == 0);
}

TEST_CASE("the strips that a GPU sums give the CPU's radial sums, on panels that begin within a strip") {
  test::Canvas canvas({131, 53}, 2, 3);
  const ImageSize size = canvas.format.size;
  const std::vector<std::uint8_t> pixels = canvas.bytes();
  const Bitmap invalid = Bitmap::where(size, [](std::size_t pixel) { return pixel % 17 == 0; });
  const Bitmap in_spot = Bitmap::where(size, [](std::size_t pixel) { return pixel % 23 == 0; });
  const ImageView image{pixels.data(), canvas.format, invalid.view(), in_spot.view(), {.zero_level = 2}};
  const DetectorPose flat{{}, {1, 0, 0}, {0, 1, 0}};
  const std::array panels{Panel{{0, 0, 60, 52}, flat}, Panel{{61, 3, 130, 50}, flat}};
  const GeometryView geometry{
      .wavelength = 1, .detector = {131, 53, 0.1F, 0.1F, {{6, 2, 20}}}, .panels = panels};
  const RadialShells shells{20, 0.015F, 0.9F};  // the corners lie beyond the last shell

  std::vector<RadialSum> sums(shells.count);
  for (const RadialPanel& panel : radial_panels(geometry, shells)) {
    for (int strip = 0; strip < panel.strips_per_row() * panel.box.height(); ++strip)
      sum_strip(image, panel, strip, [&](int shell, int counts, int weight) {
        sums.at(shell).counts += counts;
        sums.at(shell).weight += weight;
      });
  }
  const std::vector<RadialSum> expected = cpu::sum_radially(image, geometry, shells);
  CHECK(expected.back().counts > 0);
  CHECK(std::ranges::equal(sums, expected, {}, &RadialSum::counts, &RadialSum::counts));
  CHECK(std::ranges::equal(sums, expected, {}, &RadialSum::weight, &RadialSum::weight));
}

}  // namespace
}  // namespace braggd
