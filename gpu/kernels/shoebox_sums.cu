// Sums shoeboxes, with one warp per predicted reflection. The warp takes the images in order, so that the
// sums do not depend on how the frames were divided into batches.
#include "crystal/spots/raw_image_view.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

/// A slice is read by its neighbours too, so all the slices are calculated first, one per thread.
__global__ void slices_kernel(ShoeboxWork work) {
  if (const int i = thread_index(); i < work.predictions)
    work.slices[blockIdx.y * work.predictions + i] =
        slice_of(work.plan.predictions[i], work.frames[blockIdx.y], work.plan.radii);
}

__global__ void shoebox_sums_kernel(ShoeboxWork work, Batch batch, std::uint32_t saturation) {
  if (warp_index() >= work.predictions) return;
  const ImageSize size = batch.format.size;
  for (int image = 0; image < batch.images; ++image) {
    const RawImageView view{.pixels = batch.pixels_of(image),
                            .format = batch.format,
                            .masked = {batch.masked, size},
                            .working = {batch.working, size},
                            .saturation = saturation,
                            .response = batch.thresholds.response};
    add_slice<Warp>(view, work.plan, work.slices + image * work.predictions, warp_index());
  }
}

__global__ void still_shoebox_sums_kernel(ShoeboxWork work, ImageView image) {
  if (warp_index() < work.predictions) add_slice<Warp>(image, work.plan, work.slices, warp_index());
}

void launch_slices(const ShoeboxWork& work, int images, const Stream& stream) {
  slices_kernel<<<dim3(divide_up(work.predictions, block_threads), images), block_threads, 0, stream.get()>>>(
      work);
}

}  // namespace

void launch_shoebox_sums(const ShoeboxWork& work, const Batch& batch, std::uint32_t saturation,
                         const Stream& stream) {
  if (work.predictions == 0) return;
  launch_slices(work, batch.images, stream);
  shoebox_sums_kernel<<<divide_up(work.predictions, block_warps), block_threads, 0, stream.get()>>>(
      work, batch, saturation);
  BRAGGD_CUDA(cudaGetLastError());
}

void launch_still_shoebox_sums(const ShoeboxWork& work, const ImageView& image, const Stream& stream) {
  if (work.predictions == 0) return;
  launch_slices(work, 1, stream);
  still_shoebox_sums_kernel<<<divide_up(work.predictions, block_warps), block_threads, 0, stream.get()>>>(
      work, image);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
