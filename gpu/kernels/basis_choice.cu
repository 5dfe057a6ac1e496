// Turns the direction search's peaks into rows and bases, in one thread block. Each warp refines its own
// rows.
#include "gpu/kernels/block.cuh"
#include "gpu/kernels/launch.hpp"

namespace braggd::gpu {
namespace {

using BasisTeam = Block<512>;  // more threads would leave each too few registers

__global__ void __launch_bounds__(BasisTeam::size, 1)
    basis_kernel(ColumnsView vectors, PeakMap map, BasisWorkspace work, Bases* bases) {
  RowWorkspace& rows = shared_object<RowWorkspace>();
  find_rows<BasisTeam>(vectors, map, rows);
  choose_bases<BasisTeam>(rows.sorted, vectors, work, *bases);
}

}  // namespace

void launch_basis_choice(ColumnsView vectors, const PeakMap& map, const BasisWorkspace& work, Bases* bases,
                         const Stream& stream) {
  basis_kernel<<<1, BasisTeam::size, 0, stream.get()>>>(vectors, map, work, bases);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
