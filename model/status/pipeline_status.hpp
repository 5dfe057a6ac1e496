// The pipeline's load at one moment. Counts run from start-up.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

namespace braggd {

struct WorkerStatus {
  std::string name;
  int lanes{};
  std::int64_t frames{};
  double busy_seconds{};    // summed over its lanes
  std::string why_retired;  // empty while it works
};

struct PipelineStatus {
  std::int64_t received_bytes{};
  std::int64_t dropped_frames{};
  std::int64_t queued_frames{};  // waiting or being analysed
  std::int64_t queued_bytes{};
  std::int64_t open_series{};
  double latency_seconds{};  // from arrival to result, summed over the workers' frames
  std::vector<WorkerStatus> workers;
  bool stuck{};   // frames or their results wait, and none has been finished for long
  bool wedged{};  // a GPU's driver holds a thread, and will not let go

  [[nodiscard]] bool all_retired() const {
    return !workers.empty() &&
           std::ranges::none_of(workers, [](const WorkerStatus& each) { return each.why_retired.empty(); });
  }
};

}  // namespace braggd
