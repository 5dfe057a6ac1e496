// `braggd index`: indexes spot lists, and prints a line of JSON for each.
#include <spdlog/spdlog.h>

#include <atomic>
#include <future>

#include "crystal/indexing/describe.hpp"
#include "crystal/indexing/given_cell.hpp"
#include "crystal/integration/sensor_absorption.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/options/devices.hpp"
#include "ingest/files/crystfel_peaks.hpp"
#include "ingest/files/read_file.hpp"
#include "ingest/files/spot_list.hpp"
#include "output/messages.hpp"
#include "pipeline/advice/geometry_warnings.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// The experiment's geometry, in the same JSON format as a spot list's.
Json experiment_json(const Experiment& experiment, const SpotListFile& file) {
  const Detector& detector = experiment.geometry.detector;
  const Json fast_mm = tidy(detector.pixel_fast_mm);
  Json json{{"beam_direction", experiment.geometry.beam}, {"detector", detector.pose}};
  json["detector"].update({{"size", {detector.width, detector.height}},
                           {"pixel_mm", detector.pixel_fast_mm == detector.pixel_slow_mm
                                            ? fast_mm
                                            : Json{fast_mm, tidy(detector.pixel_slow_mm)}},
                           {"sensor_material", file.sensor_material},
                           {"sensor_thickness_mm", tidy(detector.thickness_mm)}});
  if (const Goniometer& goniometer = experiment.goniometer; file.is_rotation) {
    json["rotation"] = {{"axis", goniometer.axis},
                        {"start_deg", tidy(degrees(goniometer.start_rad))},
                        {"step_deg", tidy(degrees(goniometer.step_rad))}};
  }
  return json;
}

/// Adds the solution's lattices and warnings to a line.
Json with_solution(Json line, const SpotList& list, const std::optional<ListSolution>& solution) {
  line.update({{"lattices", Json::array()}, {"warnings", Json::array()}});
  if (!solution) return line;
  for (const FoundLattice& lattice : solution->lattices)
    line["lattices"].push_back(lattice_fields(describe(lattice, solution->reciprocal_spots)));
  for (const Advice& warning : header_warnings(list.experiment, solution->refined))
    line["warnings"].push_back(advice_fields(warning));
  return line;
}

Json index_file(const std::filesystem::path& path, const Indexer& indexer) {
  SpotListFile file = read_spot_list(path);
  Geometry& geometry = file.list.experiment.geometry;
  geometry.detector.attenuation_per_mm = attenuation_per_mm(file.sensor_material, geometry.wavelength);
  const std::optional<ListSolution> solution = index_list(file.list, indexer);
  Json line = with_solution({{"file", path.string()}}, file.list, solution);
  line.update(experiment_json(solution ? solution->refined.experiment() : file.list.experiment, file));
  return line;
}

Json index_chunk(const std::filesystem::path& path, std::size_t number, const StreamChunk& chunk,
                 const std::optional<KnownCrystal>& streams_cell, const Indexer& given) {
  const Indexer indexer{given.search, given.given_cell ? given.given_cell : streams_cell};
  if (!chunk.fault.empty())
    throw InputError(fmt::format("{}: chunk {}: {}", path.string(), number, chunk.fault));
  return with_solution({{"file", path.string()},
                        {"chunk", number},
                        {"image_file", chunk.image_file},
                        {"event", chunk.event},
                        {"spots", chunk.list.spots.size()}},
                       chunk.list, index_list(chunk.list, indexer));
}

using IndexTask = std::packaged_task<Json(const Indexer&)>;

/// Adds a task for each line that a file gives. If the file cannot be read, its one task throws.
void add_index_tasks(const std::filesystem::path& path, std::vector<IndexTask>& tasks) try {
  if (path.extension() != ".stream" && path.stem().extension() != ".stream") {
    tasks.emplace_back(std::bind_front(index_file, path));
    return;
  }
  const std::vector<std::uint8_t> bytes = read_file(path);
  const std::string_view text(reinterpret_cast<const char*>(bytes.data()), bytes.size());
  const std::optional<KnownCrystal> cell = given_crystal(parse_stream_cell(text));
  for (std::size_t number = 0; StreamChunk & chunk : parse_crystfel_peaks(text))
    tasks.emplace_back(std::bind_front(index_chunk, path, number++, std::move(chunk), cell));
} catch (const InputError& error) {
  tasks.emplace_back(
      [message = path.string() + ": " + error.what()](const Indexer&) -> Json { throw InputError(message); });
}

}  // namespace

int run_index(const Options& options) {
  const std::optional<KnownCrystal> given_cell = given_crystal(options.settings);
  const std::vector<Worker> workers = make_workers(options.compute);

  std::vector<IndexTask> tasks;
  for (const std::filesystem::path& path : options.files) add_index_tasks(path, tasks);
  std::vector<std::future<Json>> lines;
  for (IndexTask& task : tasks) lines.push_back(task.get_future());
  std::atomic<std::size_t> next{};
  // A lane is one of a device's threads. Each takes the next list, and the lines are printed in order.
  const std::vector<std::jthread> threads = on_every_lane(workers, [&](Lane& lane) {
    for (std::size_t i = next++; i < tasks.size(); i = next++) tasks[i]({lane.lattice_search(), given_cell});
  });

  int status = 0;
  for (std::future<Json>& line : lines) {
    try {
      fmt::print("{}\n", to_text(line.get()));
    } catch (const InputError& error) {
      spdlog::error("{}", error.what());
      status = 2;
    }
  }
  return status;
}

}  // namespace braggd
