// Asks NVIDIA's management library, NVML, how busy a GPU was. The library comes with the driver, and its
// header does not come with the compiler, so its few types that are needed are declared here.
#include <dlfcn.h>

#include "gpu/runtime/pci_address.hpp"
#include "gpu/yardsticks.hpp"

namespace braggd::gpu {
namespace {

struct UtilisationSample {
  unsigned long long time_us;  // since the epoch; the end of the interval that it covers
  unsigned percent;
  unsigned rest_of_union;
};

/// Returns whether the call succeeded.
template <class... Arguments>
bool call_nvml(const char* name, Arguments... arguments) {
  static void* const nvml = dlopen("libnvidia-ml.so.1", RTLD_NOW);
  void* const function = nvml != nullptr ? dlsym(nvml, name) : nullptr;
  return function != nullptr && reinterpret_cast<int (*)(Arguments...)>(function)(arguments...) == 0;
}

unsigned long long microseconds_since_epoch(Clock::time_point time) {
  const auto on_wall_clock = std::chrono::system_clock::now() - (Clock::now() - time);
  return std::chrono::duration_cast<std::chrono::microseconds>(on_wall_clock.time_since_epoch()).count();
}

}  // namespace

std::optional<double> busy_share(int gpu_id, Clock::time_point from, Clock::time_point to) {
  constexpr int of_utilisation = 1;
  std::array<UtilisationSample, 1024> samples{};  // the driver keeps about a hundred
  auto count = static_cast<unsigned>(samples.size());
  void* device = nullptr;
  int value_type = 0;
  if (!call_nvml("nvmlInit_v2") ||
      !call_nvml("nvmlDeviceGetHandleByPciBusId_v2", pci_address(gpu_id).c_str(), &device) ||
      !call_nvml("nvmlDeviceGetSamples", device, of_utilisation, microseconds_since_epoch(from), &value_type,
                 &count, samples.data()))
    return std::nullopt;
  double percents = 0, taken = 0;
  // The first sample's interval began before the period did.
  for (unsigned i = 1; i < count && samples.at(i).time_us <= microseconds_since_epoch(to); ++i, ++taken)
    percents += samples.at(i).percent;
  return taken > 0 ? std::optional(percents / taken / 100) : std::nullopt;
}

}  // namespace braggd::gpu
