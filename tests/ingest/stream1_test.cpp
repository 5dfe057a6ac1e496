#include "ingest/stream/stream1.hpp"
#include "ingest/files/read_file.hpp"
#include "pipeline/series/setup.hpp"
#include "tests/ingest/pixel_sums.hpp"

namespace braggd {
namespace {

/// `stem` is such as "streams/stream1_lz4/001".
template <class Content>
Content captured(const std::string& stem) {
  std::vector<SharedBytes> parts;
  const auto next = [&] { return test::real_data() / (stem + "_" + std::to_string(parts.size()) + ".bin"); };
  while (std::filesystem::exists(next())) parts.push_back(share(read_file(next())));
  REQUIRE(is_stream1(parts.at(0).span));
  return std::get<Content>(read_stream1(parts).value().content);
}

TEST_CASE("captured Stream1 images decode to their reference sums", "[real]") {
  NEEDS_REAL_DATA();
  const Json references = test::pixel_sums();
  int checked = 0;
  for (const auto& entry : references.items()) {
    if (!entry.key().starts_with("streams/stream1")) continue;
    INFO(entry.key());
    test::check_pixel_sums(captured<Frame>(entry.key().substr(0, entry.key().rfind('_'))), entry.value());
    ++checked;
  }
  CHECK(checked == 11);
}

TEST_CASE("captured Stream1 headers give their size, mask and what they lack", "[real]") {
  NEEDS_REAL_DATA();
  const auto all = captured<SeriesHeader>("streams/stream1_eiger1m/000");
  CHECK(all.frames_expected == 100000);
  CHECK(all.saturation == 2943293);
  CHECK(all.bad_settings.empty());
  REQUIRE(all.mask);
  CHECK(all.mask->view().at(10, 530));
  CHECK(!all.mask->view().at(10, 10));

  const auto basic = captured<SeriesHeader>("streams/stream1_lz4/000");
  CHECK(basic.size == ImageSize{1030, 1065});
  CHECK(missing_geometry(basic, basic.stated) == "distance, beam centre");
  captured<SeriesEnd>("streams/stream1_lz4/002");
}

}  // namespace
}  // namespace braggd
