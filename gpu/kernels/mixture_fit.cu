// Refines one lattice in one thread block, through all the rounds of its fit.
#include "crystal/indexing/mixture_rounds.hpp"
#include "gpu/kernels/block.cuh"
#include "gpu/kernels/launch.hpp"

namespace braggd::gpu {
namespace {

using MixtureTeam = Block<256>;  // more threads would leave each too few registers for its sums

__global__ void __launch_bounds__(MixtureTeam::size, 1)
    mixture_kernel(MixtureWork work, const __grid_constant__ MixtureProblem problem) {
  const int count = work.on_host.count;
  MixtureSolution& solution = shared_object<MixtureSolution>();
  MixtureTeam::copy(work.on_host.packs, count, work.packs);
  fit_in_rounds<MixtureTeam, 1>({count, work.packs, work.matches}, problem, shared_object<MixtureSums<1>>(),
                                solution);
  MixtureTeam::copy(work.matches, count, work.on_host.matches);
  MixtureTeam::copy(&solution, 1, work.solution);
}

}  // namespace

void launch_mixture_fit(const MixtureWork& work, const MixtureProblem& problem, const Stream& stream) {
  mixture_kernel<<<1, MixtureTeam::size, 0, stream.get()>>>(work, problem);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
