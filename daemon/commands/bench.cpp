// `braggd bench`: chooses the benchmark's rows, runs them and prints the report.
#include <fmt/format.h>
#include <spdlog/spdlog.h>

#include "daemon/bench/bench.hpp"
#include "daemon/commands/commands.hpp"
#include "daemon/options/devices.hpp"

namespace braggd {
namespace {

/// One benchmark. It is called a row, and named, after its row in the table of results in
/// docs/performance.md.
struct BenchRow {
  const char* name;
  void (*run)(Bench&);
  bool suits_a_cpu;  // whether it runs by default when there is no GPU
};

constexpr std::array bench_rows{BenchRow{.name = "1", .run = bench_spots, .suits_a_cpu = true},
                                BenchRow{.name = "2", .run = bench_stills, .suits_a_cpu = true},
                                BenchRow{.name = "3", .run = bench_sweep, .suits_a_cpu = false},
                                BenchRow{.name = "4", .run = bench_stream, .suits_a_cpu = false},
                                BenchRow{.name = "5", .run = bench_latency, .suits_a_cpu = false},
                                BenchRow{.name = "6", .run = bench_directions, .suits_a_cpu = false},
                                BenchRow{.name = "7", .run = bench_known_cell, .suits_a_cpu = true},
                                BenchRow{.name = "host", .run = bench_host, .suits_a_cpu = false},
                                BenchRow{.name = "beamline", .run = bench_beamline, .suits_a_cpu = false},
                                BenchRow{.name = "files", .run = bench_files, .suits_a_cpu = false},
                                BenchRow{.name = "merge", .run = bench_merge, .suits_a_cpu = false},
                                BenchRow{.name = "lag", .run = bench_lag, .suits_a_cpu = false},
                                BenchRow{.name = "workers", .run = bench_workers, .suits_a_cpu = false}};

bool is_wanted(const BenchRow& row, const Bench& bench) {
  const std::vector<std::string>& named = bench.options.bench.rows;
  if (!named.empty()) return std::ranges::find(named, row.name) != named.end();
  const char* obstacle = nullptr;
  if (!bench.gpu_id && !row.suits_a_cpu) obstacle = "there is no GPU";
  if (row.run == bench_known_cell && bench.options.files.empty()) obstacle = "no spot lists were given";
  if (obstacle != nullptr) spdlog::info("row {} is left out, since {}", row.name, obstacle);
  return obstacle == nullptr;
}

/// The bandwidths are ceilings on speed. They are listed under "floor" because they set the least time that a
/// stage can take.
void measure_gpu(int gpu_id, BenchReport& report) {
  const gpu::GpuBandwidths ceilings = *(report.ceilings = gpu::measure_bandwidths(gpu_id));
  report.figures.push_back({"floor", "the bus, from pinned memory", ceilings.bus / 1e9, "GB/s"});
  report.figures.push_back({"floor", "GPU memory, read plus written", ceilings.memory / 1e9, "GB/s"});
}

/// The figure is for the whole GPU, so it includes other processes.
void measure_gpu_memory(int gpu_id, Bench& bench) {
  constexpr double gb_a_worker = 4.5, gb_a_lane = 0.3;  // a worker's share is mostly its store of frames
  const std::string& name = bench.workers.front().name;
  double aim_gb = 0;
  for (const Worker& worker : bench.workers) {
    if (worker.name == name) aim_gb += gb_a_worker + gb_a_lane * static_cast<double>(worker.lanes.size());
  }
  bench.report.figures.push_back({.row = "GPU",
                                  .what = "memory in use at the end",
                                  .value = static_cast<double>(gpu::used_gpu_bytes(gpu_id)) / 1e9,
                                  .unit = "GB",
                                  .at_most = aim_gb});
}

}  // namespace

int run_bench(const Options& options) {
  ask_for_all_gpu_queues();
  Bench bench(options);
  if (bench.gpu_id) measure_gpu(*bench.gpu_id, bench.report);
  for (const BenchRow& row : bench_rows) {
    if (!is_wanted(row, bench)) continue;
    spdlog::info("row {} begins", row.name);
    row.run(bench);
  }
  if (bench.gpu_id) measure_gpu_memory(*bench.gpu_id, bench);

  if (options.json) {
    fmt::print("{}\n", to_text(bench.report.json()));
  } else {
    bench.report.print();
  }
  // Only a wrong result fails the command. A missed aim does not.
  return bench.report.wrong.empty() ? 0 : 1;
}

}  // namespace braggd
