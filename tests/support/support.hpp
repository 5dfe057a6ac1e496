// What many tests share.
#pragma once

#include <catch2/catch.hpp>
#include <filesystem>
#include <numeric>
#include <random>
#include <string>
#include <vector>

#include "model/backend/worker.hpp"
#include "model/experiment/geometry_json.hpp"
#include "model/results/series.hpp"
#include "pipeline/pipeline.hpp"
#include "simulate/simulation.hpp"

// CTest reports a test that prints this as skipped.
#define SKIP_UNLESS(condition, why) \
  if (!(condition)) {               \
    WARN("SKIPPED: " << (why));     \
    return;                         \
  }
#define NEEDS_REAL_DATA() \
  SKIP_UNLESS(std::filesystem::exists(test::real_data()), "BRAGGD_TEST_DATA has no real data")
#define NEEDS_A_GPU() SKIP_UNLESS(test::devices().size() > 1, "there is no GPU")

namespace braggd::test {

std::filesystem::path real_data();

/// The CBF files in one of its folders, in order.
std::vector<std::filesystem::path> real_files(const std::string& folder);

/// "cpu", then "0" if there is a GPU.
const std::vector<std::string>& devices();

/// One that all tests share, for each device.
Lane& lane_on(const std::string& device);

class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder() { std::filesystem::remove_all(path); }

  std::filesystem::path path;
};

/// An image that a test draws on.
struct Canvas {
  ImageFormat format;
  std::vector<std::uint32_t> values;

  Canvas(ImageSize size, int pixel_bytes, double background, unsigned seed = 1);
  std::uint32_t& at(int x, int y) { return values.at(y * format.size.width + x); }
  void add_spot(double x, double y, double counts, double sigma = 1);
  [[nodiscard]] std::vector<std::uint8_t> bytes() const;
  [[nodiscard]] Frame frame(std::int64_t number = 0) const;
};

/// With no geometry, and no pixel known to work.
Snapshot plain_snapshot(ImageSize size);
FoundSpots find_spots(Lane& lane, const Frame& frame, const Snapshot& snapshot);

/// A small crystal on the 1M detector, quick to simulate.
Recipe small_recipe();
Simulation simulate(const Recipe& recipe);

Mat3 random_rotation(std::mt19937& random);
double correlation(const std::vector<double>& a, const std::vector<double>& b);
bool has_edges(const Cell& cell, std::array<double, 3> edges, double tolerance);
std::string read_text(const std::filesystem::path& path);
std::vector<Json> read_lines(const std::filesystem::path& path);

/// Keeps all that the pipeline says about one series.
struct Recording {
  SeriesInfo info;
  std::vector<FrameResult> frames;  // in the order in which they were reported
  std::vector<std::string> advice;  // the codes
  std::map<std::string, Advice> advice_by_code;
  SeriesTotals totals;
  std::vector<SweepReflection> reflections;
  SeriesReduced reduced;

  [[nodiscard]] const FrameResult& frame(std::int64_t number) const;
  [[nodiscard]] Advice said(const std::string& code) const { return advice_by_code.at(code); }
};

class Recorder final : public SeriesObserver {
 public:
  void on_start(const SeriesInfo& info) override { series.push_back({info}); }
  void on_frame(const SeriesInfo& info, const FrameResult& frame) override {
    of(info).frames.push_back(frame);
  }
  void on_advice(const SeriesInfo& info, const Advice& advice) override {
    of(info).advice.push_back(advice.code);
    of(info).advice_by_code[advice.code] = advice;
  }
  void on_reflections(const SeriesInfo& info, const SweepReflections& reflections) override {
    std::ranges::copy(*reflections, std::back_inserter(of(info).reflections));
  }
  void on_reduced(const SeriesInfo& info, const SeriesReduced& reduced) override {
    of(info).reduced = reduced;
  }
  void on_end(const SeriesInfo& info, const SeriesTotals& totals) override { of(info).totals = totals; }

  std::vector<Recording> series;

 private:
  Recording& of(const SeriesInfo& info);
};

/// Runs a whole series through the pipeline.
Recording process(const StoredSeries& series, const std::string& device, const Settings& settings = {});
/// One after another. `device` may be a list, as in --device.
std::vector<Recording> process_all(const std::vector<const StoredSeries*>& series, const std::string& device,
                                   const PipelineOptions& options);
/// The exit status of the program with these arguments.
int braggd_with(const std::vector<std::string>& arguments);

}  // namespace braggd::test
