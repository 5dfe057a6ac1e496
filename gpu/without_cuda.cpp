// Stands in for the rest of this folder where there is no CUDA toolkit.
#include <stdexcept>

#include "gpu/worker.hpp"

#include "gpu/yardsticks.hpp"

namespace braggd::gpu {

constexpr const char* no_cuda = "this build has no CUDA support";

Gpus find_gpus() { return {0, no_cuda}; }
std::string gpu_name(int /*gpu_id*/) { throw std::runtime_error(no_cuda); }
Cores cores_beside(int /*gpu_id*/) { return {}; }
Worker make_worker(int /*gpu_id*/, int /*lanes*/, Seconds /*timeout*/, int /*spare_lanes*/) {
  throw std::runtime_error(no_cuda);
}
std::unique_ptr<Renderer> make_renderer(int /*gpu_id*/) { throw std::runtime_error(no_cuda); }
std::unique_ptr<ScaleFitter> make_scale_fitter(int /*gpu_id*/, Seconds /*timeout*/) {
  throw std::runtime_error(no_cuda);
}

GpuBandwidths measure_bandwidths(int /*gpu_id*/) { throw std::runtime_error(no_cuda); }
std::size_t used_gpu_bytes(int /*gpu_id*/) { throw std::runtime_error(no_cuda); }
std::optional<double> busy_share(int /*gpu_id*/, Clock::time_point /*from*/, Clock::time_point /*to*/) {
  return {};
}
TimedPeaks time_plain_search(int /*gpu_id*/, std::span<const Vec3> /*vectors*/,
                             const HistogramLayout& /*layout*/) {
  throw std::runtime_error(no_cuda);
}
TimedPeaks time_fused_search(int /*gpu_id*/, std::span<const Vec3> /*vectors*/,
                             const HistogramLayout& /*layout*/) {
  throw std::runtime_error(no_cuda);
}

}  // namespace braggd::gpu
