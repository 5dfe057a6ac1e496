// Post-refines the crystals of a serial run, with one warp per crystal.
#include "crystal/serial/crystal_fit.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void crystal_fit_kernel(const PartialObservation* observations, const int* starts, int crystals,
                                   CrystalPrior prior, CrystalFit* fits) {
  const int i = warp_index();
  if (i >= crystals) return;
  const CrystalFit fit =
      fit_crystal<Warp, 1>({observations + starts[i], observations + starts[i + 1]}, prior);
  if (Warp::rank() == 0) fits[i] = fit;
}

}  // namespace

void launch_crystal_fits(const PartialObservation* observations, std::span<const int> starts,
                         const CrystalPrior& prior, CrystalFit* fits, const Stream& stream) {
  const int crystals = static_cast<int>(starts.size()) - 1;
  crystal_fit_kernel<<<std::max(divide_up(crystals, block_warps), 1), block_threads, 0, stream.get()>>>(
      observations, starts.data(), crystals, prior, fits);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
