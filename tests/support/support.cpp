#include "tests/support/support.hpp"

#include <cstdlib>
#include <fstream>
#include <numeric>

#include <boost/algorithm/string/split.hpp>
#include "codec/decode.hpp"
#include "cpu/worker.hpp"
#include "crystal/spots/image_view.hpp"
#include "daemon/cli/command_line.hpp"
#include "daemon/options/devices.hpp"
#include "gpu/worker.hpp"
#include "ingest/player.hpp"
#include "pipeline/pipeline.hpp"
#include "pipeline/series/setup.hpp"

namespace braggd::test {

std::filesystem::path real_data() {
  const char* folder = std::getenv("BRAGGD_TEST_DATA");
  return folder != nullptr ? folder : "../shared/data";
}

std::vector<std::filesystem::path> real_files(const std::string& folder) {
  std::vector<std::filesystem::path> files;
  for (const auto& entry : std::filesystem::directory_iterator(real_data() / folder)) {
    if (entry.path().stem().extension() == ".cbf") files.push_back(entry.path());
  }
  std::ranges::sort(files);
  return files;
}

const std::vector<std::string>& devices() {
  using Names = std::vector<std::string>;
  static const Names names = gpu::find_gpus().count > 0 ? Names{"cpu", "0"} : Names{"cpu"};
  return names;
}

Lane& lane_on(const std::string& device) {
  // Never destroyed: CUDA may already have shut down when statics are.
  static auto* const workers = new std::map<std::string, Worker>;
  if (!workers->contains(device))
    workers->emplace(device, device == "cpu" ? cpu::make_worker(1) : gpu::make_worker(0, 1));
  return *workers->at(device).lanes.front();
}

TemporaryFolder::TemporaryFolder()
    : path(std::filesystem::temp_directory_path() /
           ("braggd-test-" + std::to_string(std::random_device{}()))) {
  std::filesystem::create_directory(path);
}

Canvas::Canvas(ImageSize size, int pixel_bytes, double background, unsigned seed)
    : format{size, pixel_bytes}, values(size.pixels()) {
  if (background == 0) return;
  std::mt19937 random(seed);
  std::poisson_distribution<std::uint32_t> noise(background);
  std::ranges::generate(values, [&] { return noise(random); });
}

void Canvas::add_spot(double x, double y, double counts, double sigma) {
  const int reach = static_cast<int>(5 * sigma) + 1;
  const PixelBox box =
      PixelBox{static_cast<int>(x), static_cast<int>(y), static_cast<int>(x), static_cast<int>(y)}.grown(
          reach);
  for_each_pixel<Solo>(box, [&](int px, int py) {
    if (!PixelBox{0, 0, format.size.width - 1, format.size.height - 1}.holds(px, py)) return;
    const double density = std::exp(-(square(px + 0.5 - x) + square(py + 0.5 - y)) / (2 * square(sigma)));
    const double value = at(px, py) + std::round(counts * density / (2 * std::numbers::pi * square(sigma)));
    at(px, py) = static_cast<std::uint32_t>(std::min<double>(value, format.all_ones()));
  });
}

std::vector<std::uint8_t> Canvas::bytes() const {
  std::vector<std::uint8_t> raw;
  raw.reserve(format.bytes());
  for (const std::uint32_t value : values) {
    for (int byte = 0; byte < format.pixel_bytes; ++byte) raw.push_back(value >> (8 * byte));
  }
  return raw;
}

Frame Canvas::frame(std::int64_t number) const {
  return to_bitshuffle_lz4({.number = number, .format = format, .data = share(bytes())});
}

Snapshot plain_snapshot(ImageSize size) { return {.mask = initial_mask({.size = size})}; }

FoundSpots find_spots(Lane& lane, const Frame& frame, const Snapshot& snapshot) {
  StageTimes times;
  return lane.find_spots({&frame, 1}, snapshot, times).at(0);
}

Recipe small_recipe() {
  return {.frames = 4, .resolution = 2.6F, .cell = {41, 53, 67, 90, 90, 90}, .space_group = "P212121"};
}

Simulation simulate(const Recipe& recipe) {
  return {recipe, devices().size() > 1 && recipe.frames > 20 ? gpu::make_renderer(0) : cpu::make_renderer()};
}

Mat3 random_rotation(std::mt19937& random) {
  std::normal_distribution<float> normal;
  return rotation(unit({normal(random), normal(random), normal(random)}),
                  std::uniform_real_distribution(0.0, 6.28)(random));
}

double correlation(const std::vector<double>& a, const std::vector<double>& b) {
  const auto covariance = [](const std::vector<double>& u, const std::vector<double>& v) {
    return std::inner_product(u.begin(), u.end(), v.begin(), 0.0) -
           std::reduce(u.begin(), u.end()) * std::reduce(v.begin(), v.end()) / static_cast<double>(u.size());
  };
  return covariance(a, b) / std::sqrt(covariance(a, a) * covariance(b, b));
}

bool has_edges(const Cell& cell, std::array<double, 3> edges, double tolerance) {
  std::array found{cell[0], cell[1], cell[2]};
  std::ranges::sort(found);
  std::ranges::sort(edges);
  return std::ranges::equal(found, edges,
                            [&](double a, double b) { return std::fabs(a / b - 1) < tolerance; });
}

std::string read_text(const std::filesystem::path& path) {
  std::ostringstream text;
  text << std::ifstream(path).rdbuf();
  return text.str();
}

std::vector<Json> read_lines(const std::filesystem::path& path) {
  std::ifstream file(path);
  std::vector<Json> lines;
  for (std::string line; std::getline(file, line);) lines.push_back(Json::parse(line));
  return lines;
}

const FrameResult& Recording::frame(std::int64_t number) const {
  REQUIRE(std::ranges::count(frames, number, &FrameResult::number) == 1);
  return *std::ranges::find(frames, number, &FrameResult::number);
}

Recording& Recorder::of(const SeriesInfo& info) {
  return *std::ranges::find_if(series, [&](const Recording& each) { return each.info.id == info.id; });
}

Recording process(const StoredSeries& series, const std::string& device, const Settings& settings) {
  return process_all({&series}, device, {.settings = settings, .reduction = {.live = false}}).at(0);
}

std::vector<Recording> process_all(const std::vector<const StoredSeries*>& series, const std::string& device,
                                   const PipelineOptions& options) {
  DeviceOptions compute;
  boost::split(compute.devices, device, [](char c) { return c == ','; });
  std::vector<Worker> workers = make_workers(compute);
  Recorder recorder;
  Pipeline pipeline(options, workers, {&recorder});
  for (const StoredSeries* each : series)
    play(*each, {compute.threads}, std::bind_front(&Pipeline::accept, &pipeline, 0));
  pipeline.wait_until_idle();
  return std::move(recorder.series);
}

int braggd_with(const std::vector<std::string>& arguments) {
  std::vector<const char*> argv{"braggd"};
  for (const std::string& argument : arguments) argv.push_back(argument.c_str());
  return run_command_line(static_cast<int>(argv.size()), argv.data());
}

}  // namespace braggd::test
