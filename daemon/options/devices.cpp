#include "daemon/options/devices.hpp"

#include <fmt/ranges.h>
#include <spdlog/spdlog.h>

#include <charconv>
#include <map>
#include <mutex>
#include <numeric>
#include <optional>
#include <utility>

#include "cpu/worker.hpp"
#include "gpu/worker.hpp"
#include "pipeline/cpu_fallback.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

using Device = std::optional<int>;  // a GPU's number; empty for the CPU

bool is_automatic(const DeviceOptions& options) {
  return options.devices == std::vector<std::string>{"auto"};
}

void say_why_on_cpu(const gpu::Gpus& gpus) {
  static std::once_flag said;
  std::call_once(said, [&] {
    spdlog::warn("running on the CPU, since no GPU can be used: {}",
                 gpus.count == 0 ? gpus.unavailable_reason : "none starts");
  });
}

Device named_device(const std::string& name) {
  if (name == "cpu") return {};
  int gpu_id = -1;
  const auto [end, error] = std::from_chars(name.data(), name.data() + name.size(), gpu_id);
  if (gpu_id < 0 || end != name.data() + name.size()) {
    throw InputError("--device takes auto, or a list of cpu and GPU numbers, not '" + name + "'");
  }
  if (const gpu::Gpus gpus = gpu::find_gpus(); gpu_id >= gpus.count) {
    throw InputError(fmt::format(
        "there is no GPU {} ({}); use --device auto or --device cpu", gpu_id,
        gpus.count == 0 ? gpus.unavailable_reason : fmt::format("the last is {}", gpus.count - 1)));
  }
  return gpu_id;
}

/// The number of lanes for a GPU. A lane is a host thread with its own CUDA stream and buffers. It also does
/// the CPU's part of indexing, so there is one lane for each thread that the GPU is allotted.
int gpu_lanes(int threads) {
  constexpr int fewest = 2;  // so that one uploads while another computes
  constexpr int most = 16;   // so that a worker fits a GPU of 8 GB
  return std::clamp(threads, fewest, most);
}

/// A lane spends up to half of its time waiting for the GPU, so it takes three lanes to keep a core busy.
/// There are no spare lanes if `--threads` leaves some cores alone, since they would spread to those cores.
int spare_gpu_lanes(const DeviceOptions& options, int threads, Lifetime lifetime) {
  const int most_in_all = lifetime == Lifetime::brief ? 16 : 32;
  if (std::cmp_less(options.threads, allowed_cores().size())) return 0;
  return std::min(3 * threads, most_in_all) - gpu_lanes(threads);
}

class WorkerList {
 public:
  WorkerList(const DeviceOptions& options, std::vector<Device> devices, Lifetime lifetime)
      : devices_(std::move(devices)),
        threads_(std::max(options.threads / std::max(static_cast<int>(devices_.size()), 1), 1)),
        spare_lanes_(spare_gpu_lanes(options, threads_, lifetime)),
        batch_(options.batch) {
    std::vector<Cores> beside;
    for (const Device& gpu_id : devices_) beside.push_back(gpu_id ? gpu::cores_beside(*gpu_id) : Cores{});
    places_ = place_workers(beside, allowed_cores(), gpu_lanes(threads_));
  }

  /// Starts the worker of one of the devices.
  void add(std::size_t place) {
    const Device gpu_id = devices_[place];
    const OnCores beside_device(places_[place]);  // so that its pinned memory is there too
    Worker& worker = workers.emplace_back(gpu_id ? gpu_worker(*gpu_id) : cpu::make_worker(threads_));
    worker.cores = places_[place];
    if (batch_ > 0) worker.batch_frames = batch_;
    spdlog::info("worker {}: {}, {} lanes{}", workers.size() - 1, gpu_id ? gpu::gpu_name(*gpu_id) : "CPU",
                 worker.lanes.size(),
                 worker.cores.empty() ? "" : fmt::format(", on cores {}", fmt::join(worker.cores, ",")));
  }

  std::vector<Worker> workers;

 private:
  Worker gpu_worker(int gpu_id) {
    std::shared_ptr<GpuHealth>& health = healths_[gpu_id];
    if (!health) health = std::make_shared<GpuHealth>();
    return with_cpu_fallback(gpu::make_worker(gpu_id, gpu_lanes(threads_), gpu_silence_limit, spare_lanes_),
                             health, {cpu::make_lane, cpu::make_scale_fitter});
  }

  std::vector<Device> devices_;
  std::vector<Cores> places_;  // for each device
  int threads_, spare_lanes_, batch_;
  std::map<int, std::shared_ptr<GpuHealth>> healths_;  // a GPU that is named twice fails as one
};

std::vector<Worker> automatic_workers(const DeviceOptions& options, Lifetime lifetime) {
  const gpu::Gpus gpus = gpu::find_gpus();
  std::vector<Device> every_gpu(gpus.count);
  std::iota(every_gpu.begin(), every_gpu.end(), 0);
  WorkerList on_gpus(options, every_gpu, lifetime);
  if (!gpus_that_start(gpus.count, [&](int gpu_id) { on_gpus.add(gpu_id); }).empty())
    return std::move(on_gpus.workers);
  say_why_on_cpu(gpus);
  WorkerList on_cpu(options, {Device{}}, lifetime);
  on_cpu.add(0);
  return std::move(on_cpu.workers);
}

}  // namespace

std::vector<int> gpus_that_start(int count, const std::function<void(int)>& start) {
  std::vector<int> started;
  for (int gpu_id = 0; gpu_id < count; ++gpu_id) {
    try {
      start(gpu_id);
      started.push_back(gpu_id);
    } catch (const std::runtime_error& error) {
      spdlog::error("GPU {} is left out, since it cannot start: {}; check it with nvidia-smi", gpu_id,
                    error.what());
    }
  }
  return started;
}

std::vector<Worker> make_workers(const DeviceOptions& options, Lifetime lifetime) {
  if (is_automatic(options)) return automatic_workers(options, lifetime);
  std::vector<Device> devices(options.devices.size());
  std::ranges::transform(options.devices, devices.begin(), named_device);
  WorkerList list(options, devices, lifetime);
  for (std::size_t i = 0; i < devices.size(); ++i) list.add(i);
  return std::move(list.workers);
}

std::optional<int> first_gpu(const DeviceOptions& options) {
  if (!is_automatic(options)) return named_device(options.devices.at(0));
  static const gpu::Gpus gpus = gpu::find_gpus();
  static const Device first = [] {
    Device started;
    gpus_that_start(gpus.count, [&](int gpu_id) {
      if (started) return;
      gpu::make_worker(gpu_id, 1, gpu_silence_limit);
      started = gpu_id;
    });
    return started;
  }();
  if (first) return first;
  say_why_on_cpu(gpus);
  return std::nullopt;
}

std::shared_ptr<Renderer> make_renderer(const DeviceOptions& options) {
  const Device gpu_id = first_gpu(options);
  return gpu_id ? gpu::make_renderer(*gpu_id) : cpu::make_renderer();
}

std::unique_ptr<ScaleFitter> make_scale_fitter(const DeviceOptions& options) {
  const Device gpu_id = first_gpu(options);
  return gpu_id ? gpu::make_scale_fitter(*gpu_id) : cpu::make_scale_fitter();
}

}  // namespace braggd
