// Turns `--device` into workers. A worker is one GPU or the CPU. Each of its lanes analyses one batch of
// frames at a time, on its own thread.
#pragma once

#include <cstdlib>
#include <functional>
#include <memory>
#include <thread>
#include <vector>

#include "daemon/options/options.hpp"
#include "model/backend/renderer.hpp"
#include "model/backend/worker.hpp"

namespace braggd {

/// A GPU's lanes take time to start, which a command that runs for seconds would not win back from more
/// than 16.
enum class Lifetime { brief, long_lived };

/// One worker for each entry of `--device`. With `auto`, one for each GPU that starts, or else one for the
/// CPU. Throws InputError for a GPU that does not exist.
std::vector<Worker> make_workers(const DeviceOptions& options, Lifetime lifetime = Lifetime::brief);

/// CUDA feeds a GPU through 8 queues, in which one lane's copy or long kernel holds up other lanes' work.
/// More take half a second to set up, so only the long-lived commands ask for them, before their first call
/// to CUDA.
constexpr const char* gpu_queues_variable = "CUDA_DEVICE_MAX_CONNECTIONS";
inline void ask_for_all_gpu_queues() { setenv(gpu_queues_variable, "32", /*replace=*/0); }

/// Calls `start` for GPUs 0 to `count` - 1, and returns those for which it did not throw. Failures are
/// logged.
std::vector<int> gpus_that_start(int count, const std::function<void(int)>& start);

/// The GPU that the first entry of `--device` names, or with `auto` the first that starts. Empty for the CPU.
std::optional<int> first_gpu(const DeviceOptions& options);

/// The renderer and the scale fitter run on `first_gpu`, or else on the CPU.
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
