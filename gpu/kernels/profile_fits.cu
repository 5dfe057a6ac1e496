// Fits profiles to a rotation's shoebox sums, with one thread per shoebox.
#include "crystal/integration/profile_fit.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void profile_fit_kernel(const ShoeboxSums* sums, int count, const int* regions,
                                   const ProfileCorrection* profiles, ShoeboxIntensity* fitted) {
  if (const int i = thread_index(); i < count) fitted[i] = fit_shoebox(sums[i], profiles[regions[i]]);
}

}  // namespace

void launch_profile_fits(std::span<const ShoeboxSums> sums, const int* regions,
                         const ProfileCorrection* profiles, ShoeboxIntensity* fitted, const Stream& stream) {
  const int count = static_cast<int>(sums.size());
  if (count == 0) return;
  profile_fit_kernel<<<divide_up(count, block_threads), block_threads, 0, stream.get()>>>(
      sums.data(), count, regions, profiles, fitted);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
