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
  std::string row, what;
  double value{};
  std::string unit;
  std::optional<double> at_least, at_most;  // the aim, on an H100 with 16 cores
};

/// Each stage's time in seconds per frame, for a frame alone and under load. Under load, a stage also waits
/// for other frames' work.
struct StageTable {
  std::string work;
  double compressed_bytes{}, image_bytes{};
  StageTimes alone, loaded;
};

struct BenchReport {
  std::optional<gpu::GpuBandwidths> ceilings;
  std::vector<Figure> figures;
  std::vector<StageTable> stages;
  std::vector<std::string> wrong;  // results that differ from the truth
  Json stills = Json::object();    // row 2 in more detail

  /// Records a wrong result unless `value` is at least `least`.
  void require(const std::string& row, const std::string& what, double value, double least);

  [[nodiscard]] Json json() const;
  void print() const;
};

Json stage_milliseconds(const StageTimes& times);

}  // namespace braggd
