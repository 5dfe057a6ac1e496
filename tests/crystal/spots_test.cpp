// The spot finder's behaviour, on every device that there is.
#include "crystal/spots/local_background.hpp"
#include "pipeline/series/setup.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

constexpr ImageSize small_image{150, 90};

FoundSpots spots_on(const std::string& device, const test::Canvas& canvas) {
  return test::find_spots(test::lane_on(device), canvas.frame(), test::plain_snapshot(canvas.format.size));
}

TEST_CASE("spots are found at their centres, with the background taken off") {
  test::Canvas canvas(small_image, GENERATE(1, 2, 4), 4.0);
  canvas.add_spot(31.8, 20.3, 1000);
  canvas.add_spot(100.5, 63.9, 1200);
  const FoundSpots found = spots_on(GENERATE(from_range(test::devices())), canvas);
  REQUIRE(found.spots.size() == 2);
  CHECK(found.spots[0].centre.x == Approx(31.8).margin(0.1));
  CHECK(found.spots[0].centre.y == Approx(20.3).margin(0.1));
  CHECK(found.spots[1].centre.x == Approx(100.5).margin(0.1));
  CHECK(found.spots[1].intensity == Approx(1100).margin(100));  // the faint rim is below the threshold
  CHECK(found.spots[1].shape.xx == Approx(1).margin(0.2));
  CHECK(static_cast<double>(found.totals.background_counts) / found.totals.background_pixels ==
        Approx(4).margin(0.1));
}

TEST_CASE("noise, hot pixels and module gaps are not spots") {
  test::Canvas canvas({400, 300}, 2, GENERATE(0.01, 0.5, 50.0));
  canvas.at(20, 20) = 5000;
  canvas.at(60, 20) = 0xFFFF;
  for (int y = 0; y < 300; ++y) std::fill_n(&canvas.at(200, y), 12, 0xFFFF);
  const FoundSpots found = spots_on(GENERATE(from_range(test::devices())), canvas);
  CHECK(found.spots.empty());
  CHECK(found.totals.saturated_pixels == 0);
}

TEST_CASE("all ones inside a spot is saturated, but a gap between two spots is not") {
  test::Canvas canvas(small_image, 1, 0.5);
  canvas.add_spot(32.0, 30.0, 9000, 1.3);
  const auto overflowed =
      static_cast<std::uint64_t>(std::ranges::count_if(canvas.values, [](auto v) { return v >= 254; }));
  canvas.add_spot(99.0, 60.5, 900);
  canvas.add_spot(105.0, 60.5, 900);
  for (int y = 0; y < small_image.height; ++y) std::fill_n(&canvas.at(100, y), 4, 0xFF);

  const FoundSpots found = spots_on(GENERATE(from_range(test::devices())), canvas);
  CHECK(overflowed >= 9);
  CHECK(found.totals.saturated_pixels == overflowed);
  REQUIRE(found.spots.size() == 3);
  CHECK(found.spots[0].saturated);
  CHECK(found.spots[0].centre.x == Approx(32).margin(0.1));
  CHECK(!found.spots[1].saturated);
}

TEST_CASE("the detector's mask hides pixels, and makes all ones elsewhere saturated") {
  test::Canvas canvas(small_image, 2, 1.0);
  canvas.add_spot(30, 30, 2000);
  canvas.at(90, 50) = 0xFFFF;
  canvas.at(120, 50) = 30000;
  const Bitmap mask = Bitmap::where(small_image, [](std::size_t i) { return i % small_image.width < 50; });
  const Snapshot snapshot{
      .saturation = 20000,
      .mask = initial_mask({.size = small_image, .mask = std::make_shared<const Bitmap>(mask)})};
  const FoundSpots found =
      test::find_spots(test::lane_on(GENERATE(from_range(test::devices()))), canvas.frame(), snapshot);
  CHECK(found.spots.empty());
  CHECK(found.totals.saturated_pixels == 2);
  CHECK(!found.invalid);
}

TEST_CASE("a ring's sums take each of its pixels once, wherever its box lies in the row") {
  constexpr ImageSize size{43, 3};  // a whole bitmap word, a whole vector and three more pixels
  constexpr std::uint32_t ceiling = 120;
  std::vector<std::uint16_t> pixels(size.pixels());
  std::iota(pixels.begin(), pixels.end(), 1);
  const Bitmap invalid = Bitmap::where(size, [](std::size_t i) { return i % 7 == 0; });
  const Bitmap in_spot = Bitmap::where(size, [](std::size_t i) { return i % 11 == 0; });
  const ImageView image{pixels.data(), {size, 2}, invalid.view(), in_spot.view()};
  const auto in_ring = [](int x, int y) { return (x + y) % 5 != 0; };
  for (int first = 0; first < size.width; ++first) {
    for (int last = first - 1; last < size.width; ++last) {
      const PixelBox box{first, 0, last, size.height - 1};
      RingSums expected;
      for_each_pixel<Solo>(box, [&](int x, int y) {
        const std::uint32_t value = image.value(x, y);
        if (in_ring(x, y) && !image.invalid.at(x, y) && !image.in_spot.at(x, y) && value <= ceiling)
          expected = {expected.counts + value, std::max(expected.highest, value), expected.pixels + 1};
      });
      const RingSums sums = sum_ring<Solo>(image, box, in_ring, ceiling);
      CAPTURE(first, last);
      REQUIRE(sums.counts == expected.counts);
      REQUIRE(sums.highest == expected.highest);
      REQUIRE(sums.pixels == expected.pixels);
    }
  }
}

TEST_CASE("a corrupt frame costs no other frame of its batch") {
  test::Canvas canvas(small_image, 2, 1.0);
  canvas.add_spot(30, 30, 2000);
  std::vector<Frame> batch(4, canvas.frame());
  batch[1].data.span = batch[1].data.span.first(100);
  std::vector<std::uint8_t> damaged(batch[2].data.span.begin(), batch[2].data.span.end());
  std::fill_n(damaged.begin() + 16, 200, 0xFF);
  batch[2].data = share(damaged);

  StageTimes times;
  const auto found = test::lane_on(GENERATE(from_range(test::devices())))
                         .find_spots(batch, test::plain_snapshot(small_image), times);
  CHECK(found[0].spots.size() == 1);
  CHECK(found[1].fault == "the compressed data end too soon");
  CHECK(found[2].fault == "a compressed block is damaged");
  CHECK(found[3].spots.size() == 1);
}

}  // namespace
}  // namespace braggd
