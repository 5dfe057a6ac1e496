// From `--device` to workers.
#pragma once

#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "daemon/options/options.hpp"
#include "model/backend/renderer.hpp"
#include "model/backend/worker.hpp"

namespace braggd {

/// One worker for each entry. Throws InputError for a GPU that is not there.
std::vector<Worker> make_workers(const DeviceOptions& options);

/// Calls `start` for each of so many GPUs, and returns those for which it did not throw. The others are
/// logged.
std::vector<int> gpus_that_start(int count, const std::function<void(int)>& start);

/// The first entry's; empty for the CPU.
std::optional<int> first_gpu(const DeviceOptions& options);

/// Both are on the first entry's device.
std::shared_ptr<Renderer> make_renderer(const DeviceOptions& options);
std::unique_ptr<ScaleFitter> make_scale_fitter(const DeviceOptions& options);

/// Starts a thread for each lane, which calls `work(lane)`.
template <class Work>
std::vector<std::jthread> on_every_lane(std::span<const Worker> workers, Work work) {
  std::vector<std::jthread> threads;
  for (const Worker& worker : workers) {
    for (const std::unique_ptr<Lane>& lane : worker.lanes) threads.emplace_back(work, std::ref(*lane));
  }
  return threads;
}

}  // namespace braggd
