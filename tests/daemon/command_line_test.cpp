

#include <fstream>

#include "tests/support/support.hpp"

namespace braggd {
namespace {

using test::braggd_with;

TEST_CASE("wrong usage and unreadable input end with status 2") {
  CHECK(braggd_with({}) == 2);
  CHECK(braggd_with({"serve"}) == 2);
  CHECK(braggd_with({"process", "/no/such/file.cbf"}) == 2);
  CHECK(braggd_with({"process", "x.cbf", "--beam-centre", "12"}) == 2);
  CHECK(braggd_with({"bench", "--device", "99"}) == 2);
  CHECK(braggd_with({"simulate", "--output", "/no/such", "--space-group", "P6"}) == 2);
  CHECK(braggd_with({"process", "--help"}) == 0);
  CHECK(braggd_with({"merge", "README.md", "--output", "/no/such"}) == 2);
}

TEST_CASE("process reads what simulate wrote, and options win over the configuration file and the header") {
  const test::TemporaryFolder folder;
  const auto in_folder = [&](const char* name) { return (folder.path / name).string(); };
  REQUIRE(braggd_with({"simulate", "--output", in_folder("data"), "--frames", "2", "--resolution", "2.8"}) ==
          0);
  const Json truth = Json::parse(test::read_text(in_folder("data/truth.json")));
  REQUIRE(braggd_with({"process", in_folder("data/master.h5"), "--output", in_folder("out")}) == 0);
  Json summary = Json::parse(test::read_text(in_folder("out/summary.json")));
  CHECK(summary["indexed"] == 2);
  CHECK(summary["bravais"] == "tP");
  CHECK(summary["settings"]["beam_centre"] == truth["beam_centre_px"]);

  std::ofstream(in_folder("braggd.toml"))
      << "source = ['tcp://eiger:31001']\nbeam_centre = [400, 500.5]\ndistance = 90\ndevice = 'cpu,cpu'\n";
  REQUIRE(braggd_with({"process", "--distance", "120", "--rotation-axis", "-1,0,0", "--grid", "2x1",
                       "--config", in_folder("braggd.toml"), "--output", in_folder("out"),
                       in_folder("data/master.h5")}) == 0);
  summary = Json::parse(test::read_text(in_folder("out/summary.json")));
  CHECK(summary["mode"] == "grid");
  CHECK(summary["settings"]["beam_centre"] == Json{400, 500.5});
  CHECK(summary["settings"]["distance"] == 120);

  std::ofstream(in_folder("braggd.toml")) << "distanse = 90\n";
  CHECK(braggd_with({"process", in_folder("data/master.h5"), "--config", in_folder("braggd.toml")}) == 2);
}

TEST_CASE("index goes on after a file that it cannot read, and then ends with status 2", "[real]") {
  NEEDS_REAL_DATA();
  const std::string list = test::real_data() / "spot_lists/lysozyme_local_0.json";
  CHECK(braggd_with({"index", list, "--cell", "79,79,36.9,90,90,90", "--space-group", "P43212"}) == 0);
  CHECK(braggd_with({"index", "/no/such.json", list}) == 2);
  CHECK(braggd_with({"index", list, "--cell", "79,60,36.9,90,90,90", "--space-group", "P43212"}) == 2);
}

TEST_CASE("the benchmark fails if its answers are wrong", "[real]") {
  NEEDS_REAL_DATA();
  const std::string list = test::real_data() / "spot_lists/lysozyme_radial_0.json";
  CHECK(braggd_with({"bench", list, "--rows", "7", "--frames", "2"}) == 0);
  CHECK(braggd_with({"bench", list, "--rows", "7", "--frames", "1", "--cell", "50,60,70,90,90,90"}) == 1);
}

TEST_CASE("the demo and the benchmark run to their ends") {
  CHECK(braggd_with({"demo", "--frames", "3", "--publish", "tcp://127.0.0.1:*", "--http", "127.0.0.1:0"}) ==
        0);
  CHECK(braggd_with({"bench", "--detector", "1M", "--different", "2", "--frames", "3", "--rows",
                     "1,2,4,5,host"}) == 0);
  CHECK(braggd_with({"bench", "--rows", "7"}) == 2);
  CHECK(braggd_with({"bench", "--rows", "3", "--detector", "1M", "--sweep-frames", "2"}) == 0);
}

}  // namespace
}  // namespace braggd
