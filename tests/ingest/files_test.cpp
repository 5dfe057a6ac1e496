#include <fstream>

#include "codec/decode.hpp"
#include "ingest/files/hdf5_image.hpp"
#include "ingest/files/nxmx_header.hpp"
#include "ingest/files/nxmx_writer.hpp"
#include "ingest/files/open_series.hpp"
#include "pipeline/series/setup.hpp"
#include "support/errors.hpp"
#include "support/temporary_folder.hpp"
#include "tests/ingest/pixel_sums.hpp"

namespace braggd {
namespace {

void check_geometry(const SeriesHeader& header, const std::string& name) {
  const Json reference = Json::parse(test::read_text(test::real_data() / "geometry.json")).at(name);
  const auto vector = [&](const char* key) {
    return Vec3{reference[key][0], reference[key][1], reference[key][2]};
  };
  const SeriesInfo info = describe_series(header, 0);
  const Geometry geometry = info.geometry.value_or(Geometry{});
  CHECK(geometry.wavelength == Approx(reference["wavelength"].get<double>()).margin(1e-5));
  CHECK(Json{geometry.detector.width, geometry.detector.height} == reference["size"]);
  CHECK(norm(geometry.detector.pose.slow - vector("slow")) < 1e-5);
  CHECK(norm(geometry.detector.pose.origin_mm - vector("origin_mm")) < 1e-3);
  CHECK(norm(geometry.detector.pose.fast - vector("fast")) < 1e-5);
  CHECK(norm(info.settings.rotation_axis.value_or(default_rotation_axis) - vector("axis")) < 1e-5);
  CHECK(degrees(info.settings.oscillation_rad.value_or(-1)) == Approx(reference["step_deg"].get<double>()));
}

TEST_CASE("real miniCBF and imgCIF files give DIALS's pixels and geometry", "[real]") {
  NEEDS_REAL_DATA();
  const std::string name =
      GENERATE("thaumatin_grid/thau_3_2_0001.cbf.bz2", "insulin_wedge/in16c_010001.cbf.gz",
               "cbf/dlsnxs2cbf_therm_0001.cbf.gz", "cbf/DLS_I03_smargon_0001.cbf.gz",
               "cbf/l-cyst_01_00001.cbf.gz", "cbf/ximg2700_00001.cbf.gz");
  INFO(name);
  const auto series = open_series({test::real_data() / name});
  test::check_pixel_sums(series->frame(0), test::pixel_sums()[name]);
  check_geometry(series->header(), name);
}

TEST_CASE("a frame that is left in its file is read by the worker, and fails alone if the file has shrunk",
          "[gpu]") {
  const TemporaryFolder folder;
  const Simulation simulation = test::simulate({.frames = 2});
  write_nxmx(simulation, folder.path(), /*threads=*/1);
  const auto series = open_series({folder.path() / "master.h5"});
  const std::array frames{series->locate(0), series->locate(1)};
  REQUIRE((frames[1].unread.file && frames[1].data.span.empty()));
  CHECK(frames[1].stored_bytes() == series->frame(1).stored_bytes());
  std::filesystem::resize_file(folder.path() / "data_000001.h5", frames[1].unread.offset + 100);
  const Snapshot snapshot = test::plain_snapshot(frames[0].format.size);
  for (const std::string& device : test::devices()) {
    StageTimes times;
    const std::vector<FoundSpots> found = test::lane_on(device).find_spots(frames, snapshot, times);
    CHECK(found[0].fault.empty());
    CHECK((test::lane_on(device).pixels(0) == decode(simulation.frame(0))));
    CHECK(found[1].fault == unreadable_chunk);
  }
}

TEST_CASE("real HDF5 chunks are read directly, and give their reference sums", "[real]") {
  NEEDS_REAL_DATA();
  const Json references = test::pixel_sums();
  int checked = 0;
  for (const auto& entry : references.items()) {
    if (!entry.key().starts_with("nxmx/")) continue;
    const H5::H5File file(test::real_data() / entry.key().substr(0, entry.key().find(':')), H5F_ACC_RDONLY);
    hdf5::ChunkLocator chunks;
    const Frame frame = hdf5::locate_image(file.openDataSet("/entry/data/data"), 0, chunks);
    CHECK(frame.encoding != Encoding::raw);
    test::check_pixel_sums(frame, entry.value());
    ++checked;
  }
  CHECK(checked == 6);
}

TEST_CASE("a real NXmx master gives DIALS's geometry, and names its missing data file", "[real]") {
  NEEDS_REAL_DATA();
  const std::filesystem::path master = test::real_data() / "nxmx/Therm_6_2.nxs";
  CHECK_THROWS_WITH(open_series({master}), Catch::Contains("Therm_6_2_000001.h5"));
  SeriesHeader header = read_nxmx_header(H5::H5File(master, H5F_ACC_RDONLY).openGroup("entry"));
  header.size = ImageSize{4148, 4362};
  check_geometry(header, "nxmx/Therm_6_2.nxs");
}

TEST_CASE("other real masters give what they state, and name their missing data files", "[real]") {
  NEEDS_REAL_DATA();
  const auto [name, missing, beam_x, distance, step_deg] =
      GENERATE(table<std::string, std::string, double, double, double>(
          {{"dectris_eiger_master.h5", "dectris_eiger_data_000001.h5", 1607.415, 134.255, 0.5},
           {"ins_8_5.nxs", "ins_8_5_000001.h5", 2099.92, 340, 0.1},
           {"xrc_209_master.h5", "xrc_209_000001.h5", 1005.453, 391.228, 0}}));
  const std::filesystem::path master = test::real_data() / "nxmx" / name;
  CHECK_THROWS_WITH(open_series({master}), Catch::Contains(missing + " is missing"));
  SeriesHeader header = read_nxmx_header(H5::H5File(master, H5F_ACC_RDONLY).openGroup("entry"));
  header.size = ImageSize{2000, 2000};
  const SeriesInfo info = describe_series(header, 0);
  CHECK(beam_centre(info.geometry.value()).x == Approx(beam_x));
  CHECK(distance_mm(info.geometry->detector) == Approx(distance));
  CHECK(degrees(info.settings.oscillation_rad.value()) == Approx(step_deg));
  CHECK(info.settings.rotation_axis.value_or(default_rotation_axis) == default_rotation_axis);
}

TEST_CASE("a simulated series goes to NXmx and back") {
  Recipe recipe = test::small_recipe();
  recipe.frames = GENERATE(1, 3);
  recipe.bits = GENERATE(8, 32);
  recipe.oscillation_deg = 0.2;
  recipe.rotation_axis = {0, 1, 0};
  const Simulation simulation = test::simulate(recipe);
  const test::TemporaryFolder folder;
  write_nxmx(simulation, folder.path, 2);

  const auto series = open_series({folder.path / "master.h5"});
  const SeriesInfo info = describe_series(series->header(), 0);
  CHECK(info.frames_expected == recipe.frames);
  CHECK(info.settings.rotation_axis == recipe.rotation_axis);
  CHECK(info.settings.oscillation_rad.value_or(0) == Approx(radians(0.2)));
  CHECK(info.geometry.value_or(Geometry{}).detector.pose.origin_mm ==
        simulation.geometry().detector.pose.origin_mm);
  CHECK((decode(series->frame(recipe.frames - 1)) == decode(simulation.frame(recipe.frames - 1))));
}

TEST_CASE("an unreadable CBF file costs only its own frame, even if it is the first") {
  const test::TemporaryFolder folder;
  std::ofstream(folder.path / "bad.cbf") << "nothing";
  std::ofstream(folder.path / "good.cbf")
      << "# Start_angle 10.5 deg.\r\n# Angle_increment 0.5 deg.\r\nconversions=\"x-CBF_BYTE_OFFSET\"\r\n"
         "X-Binary-Size-Fastest-Dimension: 2\r\nX-Binary-Size-Second-Dimension: 2\r\n"
         "\x0C\x1A\x04\xD5\x01\x01\x01\x01";
  const auto series = open_series({folder.path / "bad.cbf", folder.path / "good.cbf"});
  const test::Recording recording = test::process(*series, "cpu");
  CHECK(recording.frame(0).status == FrameStatus::corrupt);
  CHECK(recording.frame(1).background == 2.5);
  CHECK(recording.frame(1).angle_rad == Approx(radians(10.5)));
  CHECK_THROWS_AS(open_series({folder.path / "bad.cbf"}), InputError);
}

}  // namespace
}  // namespace braggd
