#include "output/reporter.hpp"

#include <sys/stat.h>
#include <fstream>

#include "tests/support/reduction.hpp"
#include "tests/support/support.hpp"

namespace braggd {
namespace {

struct ReporterRig {
  explicit ReporterRig(const std::filesystem::path& root) : ReporterRig(OutputOptions{root, true}) {}
  explicit ReporterRig(const OutputOptions& options)
      : reporter(options, [this](const Message& message) { messages.push_back(Json::parse(message.json)); }) {
  }

  /// Returns its folder.
  Json run(const SeriesInfo& series) {
    reporter.on_start(series);
    for (const int number : {2, 0, 1}) reporter.on_frame(series, {.number = number});
    reporter.on_end(series, {.end_reason = EndReason::finished});
    reporter.flush();
    return messages.back()["folder"];
  }

  std::vector<Json> messages;
  Reporter reporter;
};

TEST_CASE("frames are published as they come, and filed in order") {
  const test::TemporaryFolder root;
  ReporterRig rig(root.path);
  const std::filesystem::path folder =
      rig.run({.id = "one", .settings = {.tag = "mine \xFF"}}).get<std::string>();
  for (std::size_t i = 0; i < rig.messages.size(); ++i) {
    CHECK(rig.messages[i]["sequence"] == i);
    CHECK(rig.messages[i]["tag"] == "mine \uFFFD");
  }
  CHECK(test::read_lines(folder / "frames.jsonl") ==
        std::vector{rig.messages[2], rig.messages[3], rig.messages[1]});
  CHECK(Json::parse(test::read_text(folder / "summary.json")) == rig.messages.back());
  CHECK(test::read_column<int>(folder / "results.h5", "frames/frame") == std::vector{0, 1, 2});
  CHECK(std::distance(std::filesystem::directory_iterator(folder), {}) == 3);
}

TEST_CASE("a series' folder stays inside the output folder, and overwrites nothing") {
  const test::TemporaryFolder root;
  ReporterRig rig(root.path);
  CHECK(rig.run({.id = "one", .settings = {.folder = "visit/x1"}}) == (root.path / "visit/x1").string());
  CHECK(rig.run({.id = "two", .settings = {.folder = "visit/x1/"}}) == (root.path / "visit/x1-2").string());
  CHECK(rig.run({.id = "safe",
                 .settings = {.folder = GENERATE("../out", "a/../../out", "/out", ".", "a/..", "")}}) ==
        (root.path / "safe").string());
}

TEST_CASE("a disk that takes no files costs no message") {
  const test::TemporaryFolder root;
  std::ofstream(root.path / "file") << "in the way";
  ReporterRig rig(root.path / "file");
  CHECK(rig.run({.id = "one"}).is_null());
  CHECK(rig.messages.size() == 6);
  CHECK(rig.messages.back()["warnings"][0]["code"] == "files_failed");
}

TEST_CASE("a stalled disk's queue overflows: the files are given up, and the messages go on") {
  const test::TemporaryFolder root;

  const std::filesystem::path lines = root.path / "frames.jsonl";
  REQUIRE(mkfifo(lines.c_str(), 0600) == 0);  // opening it waits for a reader
  ReporterRig rig({root.path, false, {.queue_bytes = 1000, .waits = false}});
  rig.run({.id = "one"});
  CHECK(std::ranges::count(rig.messages, "frame", [](const Json& each) { return each["type"]; }) == 3);
  CHECK_THAT(rig.messages.back()["warnings"][0]["text"], Catch::Contains("too far behind"));

  // Once the disk answers, a thread that was left behind clears up. Opening for both ways never waits.
  const std::fstream reader(lines, std::ios::in | std::ios::out);
  while (WriteQueue::left_behind() > 0) std::this_thread::sleep_for(Seconds(0.01));
  CHECK(std::distance(std::filesystem::directory_iterator(root.path), {}) == 1);
}

TEST_CASE("a long write that keeps working is not taken for a stall") {
  WriteQueue queue({.stall = Seconds(1)});
  queue.post(0, [] {
    for (Stopwatch stopwatch; Stopwatch(stopwatch).lap() < 1.5;) std::this_thread::yield();
  });
  queue.wait();
  CHECK(queue.failure().empty());
}

}  // namespace
}  // namespace braggd
