// Other programs' unmerged intensities: MTZ files, XDS_ASCII.HKL and INTEGRATE.HKL.
#include <fmt/format.h>
#include <boost/algorithm/string/replace.hpp>
#include <fstream>

#include "ingest/files/unmerged_mtz.hpp"
#include "tests/support/reduction.hpp"

namespace braggd {
namespace {

UnmergedFile read_as_unmerged(const std::string& contents) {
  const test::TemporaryFolder folder;
  std::ofstream(folder.path / "given.dat", std::ios::binary) << contents;
  return read_unmerged_file(folder.path / "given.dat", make_memory_store);
}

std::vector<Observation> observations_in(const UnmergedFile& file) {
  return file.dataset.observations.read(0, file.dataset.observations.count);
}

/// A little-endian MTZ file in P1, with no batch headers. Each column is a label and a type.
std::string mtz_bytes(const std::vector<std::string>& columns, const std::vector<float>& values) {
  const auto headers_at = static_cast<std::int32_t>(21 + values.size());
  std::string file = "MTZ " + std::string(reinterpret_cast<const char*>(&headers_at), 4) + "DA";
  file.resize(80);
  file.append(reinterpret_cast<const char*>(values.data()), 4 * values.size());
  std::vector<std::string> records{
      "VERS MTZ:V1.1", fmt::format("NCOL {} {} 0", columns.size(), values.size() / columns.size()),
      "CELL 30 40 50 90 90 90", "SYMINF 1 1 P 1 'P 1' PG1", "SYMM X,Y,Z"};
  for (const std::string& column : columns) records.push_back("COLUMN " + column + " 0 0 0");
  records.insert(records.end(), {"NDIF 1", "PROJECT 0 p", "DWAVEL 0 1", "END", "MTZENDOFHEADERS"});
  for (const std::string& record : records) file += fmt::format("{:<80}", record);
  return file;
}

TEST_CASE("an MTZ file's flagged rows are left out, whatever the case of its labels") {
  const UnmergedFile file = read_as_unmerged(
      mtz_bytes({"H H", "K H", "L H", "M/Isym Y", "batch B", "i J", "SigI Q", "FractionCalc R", "Flag I"},
                {1, 2, 3, 1,   1, 90, 9, 1,     0,   // a sound full
                 1, 2, 4, 1,   1, 80, 9, 1,     64,  // a misfit
                 2, 0, 1, 257, 1, 40, 3, 0.5F,  0,   // two sound partials
                 2, 0, 1, 257, 2, 30, 4, 0.5F,  0,   //
                 3, 0, 1, 257, 1, 40, 7, 0.98F, 0,   // two partials, of which the small one is flagged
                 3, 0, 1, 257, 2, 1,  7, 0.02F, 32}));
  const std::vector<Observation> kept = observations_in(file);
  REQUIRE(kept.size() == 2);
  CHECK(kept[0].intensity == 90);
  CHECK(kept[1].intensity == 70);
  CHECK(kept[1].sigma == 5);
  CHECK(file.unusable_rows == 3);
}

/// A body-centred cube along XDS's axes. At rotation angle 0, the rows' reflections are near the Ewald
/// sphere.
const std::string xds_geometry = R"(!SPACE_GROUP_NUMBER=  197
!UNIT_CELL_CONSTANTS=  50.0 50.0 50.0 90.000 90.000 90.000
!UNIT_CELL_A-AXIS= 50 0 0
!UNIT_CELL_B-AXIS= 0 50 0
!UNIT_CELL_C-AXIS= 0 0 50
!ROTATION_AXIS= 1 0 0
!OSCILLATION_RANGE= 0.5
!STARTING_ANGLE= -1.0
!STARTING_FRAME= 11
!X-RAY_WAVELENGTH= 1.0
!INCIDENT_BEAM_DIRECTION= 0 0 1
!NX= 1000  NY= 1200    QX= 0.1  QY= 0.1
!ORGX= 500.5  ORGY= 620.5
!DETECTOR_DISTANCE= 100
)";

const std::string xds_rows = R"(!END_OF_HEADER
 30  0 -10  1.000E+02  1.000E+01 1250.5  620.5 12.0 0.6 100
  0 30 -10  1.000E+02  1.000E+01  500.5 1370.5 12.5 0.6  80
 10  1  -1  5.000E+03 -9.000E+01  700.0  640.0 13.0 0.2 100
 30  1 -10  5.000E+01  9.000E+00  700.0  660.0 13.0 0.2 100
!END_OF_DATA
)";

std::string xds_ascii_text() {
  std::string text = "!FORMAT=XDS_ASCII    MERGE=FALSE    FRIEDEL'S_LAW=TRUE\n" + xds_geometry;
  int column = 0;
  for (const char* item : {"H", "K", "L", "IOBS", "SIGMA(IOBS)", "XD", "YD", "ZD", "RLP", "PEAK"})
    text += fmt::format("!ITEM_{}={}\n", item, ++column);
  return text + xds_rows;
}

TEST_CASE("XDS_ASCII.HKL gives its geometry, without misfits or reflections that the centring forbids") {
  const UnmergedFile file =
      read_as_unmerged(boost::replace_all_copy(xds_ascii_text(), "\n", GENERATE("\n", "\r\n")));
  const std::vector<Observation> kept = observations_in(file);
  REQUIRE(kept.size() == 2);
  CHECK(file.unusable_rows == 2);
  CHECK(kept[1].intensity == 100);
  CHECK(kept[1].recorded == Approx(0.8));
  const Sweep& sweep = file.dataset.sweeps.at(0);
  CHECK(sweep.oriented);
  CHECK(sweep.first_frame == 12);
  CHECK(degrees(sweep.goniometer.angle_rad(kept[1].frame)) == Approx(0.25));
  CHECK(sweep.goniometer.axis == default_rotation_axis);
  CHECK(determinant(dual(sweep.a_matrix)) == Approx(50 * 50 * 50 / 2));
  CHECK(beam_centre(sweep.geometry).y == Approx(620));
  for (const Observation& each : kept) {
    const Vec3 ray = sweep.geometry.beam + sweep.a_matrix * to_vector(each.index);
    CHECK(are_within(recorded_position(sweep.geometry.detector, ray), each.centre, 0.01F));
  }
}

TEST_CASE("an XDS header's orientation is not used if the reflections contradict it") {
  std::string text = xds_ascii_text();
  boost::replace_all(text, "STARTING_ANGLE= -1.0", "STARTING_ANGLE= 40");
  CHECK(!read_as_unmerged(text).dataset.sweeps.at(0).oriented);
}

TEST_CASE("XSCALE's input sets become sweeps") {
  std::string text = xds_ascii_text();
  boost::replace_all(text, "!ITEM_PEAK=10", "!ITEM_ISET=10\n! ISET= 80 X-RAY_WAVELENGTH= 1.01");
  const UnmergedFile file = read_as_unmerged(text);
  const std::vector<Sweep>& sweeps = file.dataset.sweeps;
  REQUIRE(sweeps.size() == 2);
  CHECK(sweeps[0].geometry.wavelength == 1.01F);
  CHECK(sweeps[1].geometry.wavelength == 1);
  CHECK(sweeps[1].first_frame == sweeps[0].first_frame + sweeps[0].frames);
  CHECK(sweeps[1].goniometer.angle_rad(observations_in(file).at(1).frame) == Approx(0).margin(1e-9));
}

TEST_CASE("INTEGRATE.HKL is corrected for a synchrotron's polarisation, and MINPK is applied") {
  const auto read_with = [](const std::string& least_percent) {
    return observations_in(read_as_unmerged("!OUTPUT_FILE=INTEGRATE.HKL\n" + xds_geometry +
                                            "!MINPK= " + least_percent + "\n" + xds_rows));
  };
  // With cos 2 theta = 0.8, P is 0.82 without polarisation. With it, P is about 0.64 in the horizontal plane
  // and 1 in the vertical.
  const std::vector<Observation> kept = read_with("75");
  CHECK(kept.at(0).intensity == Approx(100 * 0.82 / 0.64).epsilon(0.01));
  CHECK(kept.at(1).intensity == Approx(100 * 0.82).epsilon(0.01));
  CHECK(read_with("90").size() == 1);
}

TEST_CASE("a damaged or foreign file of intensities is refused with its name and the cause") {
  const auto [sound, damaged, cause] = GENERATE(
      table<std::string, std::string, std::string>({{"!END_OF_DATA\n", " 1 2", "cut short"},
                                                    {"MERGE=FALSE", "MERGE=TRUE", "already merged"},
                                                    {"1370.5", "spot", "line 28 has no number in column 7"},
                                                    {"  0 30", "0.5 30", "impossible index"},
                                                    {"!ITEM_IOBS=4", "!ITEM_IOBS=400", "ITEM_IOBS"},
                                                    {"50.0 50.0 50.0", "50.0 0 50.0", "UNIT_CELL_CONSTANTS"},
                                                    {"197", "231", "SPACE_GROUP_NUMBER"},
                                                    {" 1.000E+01", "-1.000E+01", "no usable reflection"},
                                                    {"!FORMAT=XDS_ASCII", "CRYST1", "not an MTZ file"}}));
  CHECK_THROWS_WITH(read_as_unmerged(boost::replace_all_copy(xds_ascii_text(), sound, damaged)),
                    Catch::Contains("given.dat") && Catch::Contains(cause));
}

TEST_CASE("real files from MOSFLM and XDS give their authors' space groups", "[real]") {
  NEEDS_REAL_DATA();
  const auto [name, group] =
      GENERATE(table<std::string, std::string>({{"brap_peak.mtz", "P 21 21 21"},
                                                {"brap_inflection.mtz", "P 21 21 21"},
                                                {"cry2_INTEGRATE.HKL.gz", "P 61 2 2"},
                                                {"lysozyme_XDS_ASCII.HKL", "P 41 21 2"}}));
  const UnmergedFile file =
      read_unmerged_file(test::real_data() / "field/intensities" / name, make_memory_store);
  CHECK(file.dataset.sweeps.at(0).oriented == !name.ends_with(".mtz"));
  CHECK(test::merge({&file.dataset, 1}).report.space_group == group);
}

}  // namespace
}  // namespace braggd
