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
  std::string why_retired;  // empty while the worker is in use
};

struct PipelineStatus {
  std::int64_t received_bytes{};
  std::int64_t dropped_frames{};
  std::int64_t queued_frames{};  // waiting or being analysed
  std::int64_t queued_bytes{};
  std::int64_t open_series{};
  double latency_seconds{};  // from arrival to result, summed over the workers' frames
  std::vector<WorkerStatus> workers;
  bool stuck{};   // frames or results are waiting, and none has been finished for too long
  bool wedged{};  // a thread is stuck in a GPU's driver, and only a restart will free it

  [[nodiscard]] bool all_retired() const {
    return !workers.empty() &&
           std::ranges::none_of(workers, [](const WorkerStatus& each) { return each.why_retired.empty(); });
  }
};

}  // namespace braggd
