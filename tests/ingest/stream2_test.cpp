#include "ingest/stream/stream2.hpp"

#include "codec/decode.hpp"
#include "ingest/files/read_file.hpp"
#include "ingest/settings_reader.hpp"
#include "ingest/stream/stream1.hpp"
#include "pipeline/series/setup.hpp"
#include "support/errors.hpp"
#include "tests/ingest/pixel_sums.hpp"

namespace braggd {
namespace {

template <class Content>
Content read_as(std::vector<std::uint8_t> bytes, const std::string& channel = "") {
  const DetectorMessage nothing_read;
  return std::get<Content>(read_stream2(share(std::move(bytes)), channel).value_or(nothing_read).content);
}

std::vector<std::uint8_t> capture(const std::string& name) { return read_file(test::real_data() / name); }

TEST_CASE("captured Stream2 images decode to their reference sums", "[real]") {
  NEEDS_REAL_DATA();
  const Json references = test::pixel_sums();
  int checked = 0;
  for (const auto& entry : references.items()) {
    if (!entry.key().starts_with("streams/stream2")) continue;
    INFO(entry.key());
    const std::size_t colon = entry.key().find(':');
    const auto frame = read_as<Frame>(capture(entry.key().substr(0, colon)), entry.key().substr(colon + 1));
    CHECK(frame.number == entry.value()["image_id"]);
    test::check_pixel_sums(frame, entry.value());
    ++checked;
  }
  CHECK(checked == 19);
}

TEST_CASE("captured Stream2 starts give their geometry and mask, or say that they have none", "[real]") {
  NEEDS_REAL_DATA();
  const auto large = read_as<SeriesHeader>(capture("streams/stream2_eiger2_16m/000_0.bin"));
  const Geometry geometry = describe_series(large, 0).geometry.value_or(Geometry{});
  CHECK(distance_mm(geometry.detector) == Approx(237.159));
  CHECK(beam_centre(geometry).x == Approx(2049.384));
  CHECK(large.stated.oscillation_rad == radians(0.1));
  CHECK(large.saturation == 21517);
  CHECK(!large.mask);

  const auto small = read_as<SeriesHeader>(capture("streams/stream2_eiger1m/000_0.bin"));
  CHECK(missing_geometry(small, small.stated) == "distance, beam centre");
  CHECK(small.bad_settings.empty());
  REQUIRE(small.mask);
  CHECK(small.mask->view().at(10, 530));
  CHECK(!small.mask->view().at(10, 10));
}

TEST_CASE("a start goes there and back, with what a stream cannot carry in the user data") {
  const Mat3 arm = rotation({1, 0, 0}, radians(GENERATE(0, 20)));
  const DetectorPose pose{arm * Vec3{4, 3, 90}, arm * Vec3{-1, 0, 0}, arm * Vec3{0, -1, 0}};
  const SeriesHeader sent{
      .frames_expected = 7,
      .size = ImageSize{70, 50},
      .sensor = {0.1F, 0.1F, 0.45F, "Si"},
      .saturation = 1000,
      .mask = std::make_shared<Bitmap>(Bitmap::where({70, 50}, [](std::size_t i) { return i % 9 == 0; })),
      .stated = {.oscillation_rad = radians(0.25),
                 .wavelength = 1.2F,
                 .detector_pose = pose,
                 .rotation_axis = Vec3{0, 1, 0}}};
  const auto received =
      GENERATE(false, true)
          ? std::get<SeriesHeader>(read_stream1(write_stream1({"key", sent})).value().content)
          : read_as<SeriesHeader>(write_stream2({"key", sent}));
  const SeriesInfo info = describe_series(received, 0);
  const DetectorPose placed = info.geometry.value_or(Geometry{}).detector.pose;
  CHECK(norm(placed.origin_mm - pose.origin_mm) < 1e-4);
  CHECK(norm(placed.slow - pose.slow) < 1e-5);
  CHECK(info.settings.rotation_axis == Vec3{0, 1, 0});
  CHECK(info.mode == Mode::rotation);
  CHECK(received.frames_expected == 7);
  CHECK(*received.mask == *sent.mask);
}

TEST_CASE("an image message that is cut short is that frame's fault once it has said which frame it is") {
  const test::Canvas canvas({40, 30}, GENERATE(1, 2, 4), 2.0);
  const std::vector<std::uint8_t> whole = write_stream2({"key", canvas.frame(300)});
  CHECK(decode(read_as<Frame>(whole)) == canvas.bytes());
  const std::string_view text(reinterpret_cast<const char*>(whole.data()), whole.size());
  const auto identified = whole.begin() + static_cast<std::ptrdiff_t>(text.find("image_id") + 8 + 3);
  for (auto end = whole.begin(); end < identified; ++end)
    REQUIRE_THROWS_AS(read_as<Frame>({whole.begin(), end}), InputError);
  for (auto end = identified; end < whole.end(); ++end) {
    const auto frame = read_as<Frame>({whole.begin(), end});
    REQUIRE(frame.number == 300);
    REQUIRE(frame.fault == "the message cannot be read: it is cut short");
  }
}

TEST_CASE("damaged messages are read or refused, and nothing else") {
  const std::vector<std::uint8_t> whole =
      GENERATE(write_stream2({"key", test::simulate(test::small_recipe()).header()}),
               write_stream2({"key", test::Canvas({8, 8}, 2, 1).frame()}));
  std::mt19937 random(1);
  int refused = 0;
  for (int trial = 0; trial < 5000; ++trial) {
    std::vector<std::uint8_t> damaged = whole;
    for (int i = 0; i < 3; ++i) damaged[random() % damaged.size()] = random();
    try {
      read_stream2(share(damaged));
    } catch (const InputError&) {
      ++refused;
    }
  }
  CHECK(refused > 500);
  CHECK_THROWS_WITH(read_stream2(share(std::vector<std::uint8_t>(100000, 0x81))),
                    Catch::Contains("nested too deeply"));
}

TEST_CASE("user data come as a map or as text, and a bad key costs only itself") {
  const Json map = Json::parse(
      R"({"facility": 1, "braggd": {"beam_centre": [10, 20.5], "distance": "150", "wavelength": -1,
                                   "foulder": "red", "grid": {"columns": 19, "rows": 2, "snake": true}}})");
  SeriesHeader header;
  read_user_data(GENERATE(false, true) ? Json(map.dump()) : map, header);
  CHECK(header.user.beam_centre.value_or(PixelPosition{}).y == 20.5F);
  CHECK(header.user.distance_mm == 150);
  CHECK(header.user.grid.value().at(0).snake);
  CHECK(!header.user.wavelength);
  CHECK(header.bad_settings ==
        std::vector<std::string>{"wavelength: expected a number from 0.01 to 20",
                                 "foulder: there is no such setting; did you mean folder?"});
}

}  // namespace
}  // namespace braggd
