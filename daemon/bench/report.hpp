// What the benchmark has measured, as a table or as JSON.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gpu/yardsticks.hpp"
#include "model/results/stage_times.hpp"
#include "support/json.hpp"

namespace braggd {

/// One measured number, with its aim if it has one.
struct Figure {
  std::string row, what;  // `row` names the benchmark, as `--rows` does, or is "floor" or "GPU"
  double value{};
  std::string unit;
  std::optional<double> at_least, at_most;  // the aim, on an H100 with 16 cores
};

/// Each stage's time in seconds per frame, for a frame alone and under load. Under load, a stage also waits
/// for other frames' work.
struct StageTable {
  std::string work;                          // the table's title, such as "decode and find spots, 4M"
  double compressed_bytes{}, image_bytes{};  // of one frame, before and after decoding
  StageTimes alone, loaded;
};

struct BenchReport {
  std::optional<gpu::GpuBandwidths> ceilings;  // as measured; empty without a GPU
  std::vector<Figure> figures;
  std::vector<StageTable> stages;
  /// Results that differ from the truth. That is what was simulated or, for real spot lists, the lattice that
  /// a search with no cell finds.
  std::vector<std::string> wrong;
  /// Details of row 2, which indexes and integrates stills. Its keys go at the top level of `json()`.
  Json stills = Json::object();

  /// Records a wrong result unless `value` is at least `least`.
  void require(const std::string& row, const std::string& what, double value, double least);

  [[nodiscard]] Json json() const;
  void print() const;
};

Json stage_milliseconds(const StageTimes& times);

}  // namespace braggd
