// Sums a rotation's shoeboxes, with one warp per predicted reflection. The warp takes the images in order, so
// that the sums do not depend on how the frames were divided into batches.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

__global__ void shoebox_sums_kernel(ShoeboxWork work, Batch batch) {
  const int prediction = warp_index();
  if (prediction >= work.predictions) return;
  const ImageSize size = batch.format.size;
  for (int image = 0; image < batch.images; ++image) {
    const RawImageView view{.pixels = batch.pixels_of(image),
                            .format = batch.format,
                            .masked = {batch.masked, size},
                            .working = {batch.working, size},
                            .saturation = work.saturation,
                            .frame = work.frames[image]};
    add_slice<Warp>(view, work.plan, prediction, work.sums[prediction]);
  }
}

}  // namespace

void launch_shoebox_sums(const ShoeboxWork& work, const Batch& batch, const Stream& stream) {
  if (work.predictions == 0) return;
  shoebox_sums_kernel<<<divide_up(work.predictions, block_warps), block_threads, 0, stream.get()>>>(work,
                                                                                                    batch);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
