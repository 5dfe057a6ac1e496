// A thread walks down one column of a tile, keeping the window's rows in registers. The columns' sums
// meet in shared memory, and a ballot turns each warp's verdicts into one word of the bitmaps.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

constexpr int tile_width = 224;  // one more warp reads the margins on both sides
constexpr int tile_threads = tile_width + Warp::size;
constexpr int tile_passes = 4;  // of `window_width` rows, the last of which ends a radius below the tile
constexpr int tile_height = tile_passes * window_width - 2 * window_radius;

struct ColumnSums {
  Sample sums[tile_width + Warp::size];
  std::uint64_t squares[tile_width + Warp::size];
};

/// The thread's place in ColumnSums, whose first entry is a radius to the left of the tile.
__device__ int column_slot() {
  const int thread = static_cast<int>(threadIdx.x);
  if (thread < tile_width) return thread + window_radius;
  return thread < tile_width + window_radius ? thread - tile_width : thread;
}

template <class Pixel>
__device__ Sample load_sample(const Batch& batch, ValueLimits limits, int x, int y) {
  const ImageSize size = batch.format.size;
  if (x < 0 || y < 0 || x >= size.width || y >= size.height) return 0;
  const Pixel value = reinterpret_cast<const Pixel*>(batch.pixels_of(blockIdx.z))[y * size.width + x];
  return to_sample(value, BitmapView{batch.masked, size}.at(x, y), limits);
}

__device__ bool is_strong(Sample sample, const ColumnSums& columns, int first_slot) {
  Sample window = 0;
  for (int i = 0; i < window_width; ++i) window += columns.sums[first_slot + i];
  if (!stands_out(sample, window)) return false;
  std::uint64_t squares = 0;
  for (int i = 0; i < window_width; ++i) squares += columns.squares[first_slot + i];
  return is_dispersed(window, squares);
}

/// Writes the warp's word of both bitmaps. Returns the sample if it is background, for the totals.
__device__ Sample judge(const Batch& batch, Sample sample, const ColumnSums& columns, int x, int y) {
  const bool strong = sample == saturated_sample || is_strong(sample, columns, static_cast<int>(threadIdx.x));
  const std::uint32_t strong_word = __ballot_sync(whole_warp, strong);
  const std::uint32_t invalid_word = __ballot_sync(whole_warp, valid_in(sample) == 0);
  if (Warp::rank() == 0) {
    const int word = batch.first_word(blockIdx.z) + word_index(batch.format.size, x, y);
    batch.strong[word] = strong_word;
    batch.invalid[word] = invalid_word;
  }
  return strong ? 0 : sample;
}

template <class Pixel>
__global__ void __launch_bounds__(tile_threads) threshold_kernel(Batch batch, ValueLimits limits) {
  __shared__ ColumnSums shared[2];  // used in turn, so that one barrier a row is enough
  ImageCounters& counters = batch.counters[blockIdx.z];
  if (counters.corrupt != 0) return;
  const int slot = column_slot();
  const int x = static_cast<int>(blockIdx.x) * tile_width + slot - window_radius;
  const int top = static_cast<int>(blockIdx.y) * tile_height;
  const bool judges = threadIdx.x < tile_width && x - Warp::rank() < batch.format.size.width;

  Sample rows[window_width]{};
  Sample sum = 0;
  std::uint64_t squares = 0;
  Sample background = 0;
  for (int first_row = 0; first_row < tile_passes * window_width; first_row += window_width) {
    Sample entering[window_width];  // loaded together, so that their latencies overlap
#pragma unroll
    for (int i = 0; i < window_width; ++i)
      entering[i] = load_sample<Pixel>(batch, limits, x, top - window_radius + first_row + i);
#pragma unroll
    for (int i = 0; i < window_width; ++i) {
      sum += entering[i] - rows[i];
      squares += std::uint64_t{counts_squared(entering[i])} - counts_squared(rows[i]);
      rows[i] = entering[i];
      const int y = top + first_row + i - 2 * window_radius;
      if (y < top || y >= batch.format.size.height) continue;
      ColumnSums& columns = shared[y % 2];
      columns.sums[slot] = sum;
      columns.squares[slot] = squares;
      __syncthreads();
      if (judges)
        background += judge(batch, rows[(i + window_width - window_radius) % window_width], columns, x, y);
    }
  }

  static_assert(tile_height < 128, "a column's background must fit one Sample");
  const std::uint32_t counts = Warp::sum(counts_in(background));
  const std::uint32_t pixels = Warp::sum(valid_in(background));
  if (Warp::rank() == 0 && pixels > 0) {
    atomic_add(counters.totals.background_counts, counts);
    atomic_add(counters.totals.background_pixels, pixels);
  }
}

}  // namespace

void launch_threshold(const Batch& batch, ValueLimits limits, const Stream& stream) {
  const ImageSize size = batch.format.size;
  const dim3 tiles(divide_up(size.width, tile_width), divide_up(size.height, tile_height), batch.images);
  with_pixel_type(batch.format.pixel_bytes, [&]<class Pixel>(Pixel) {
    threshold_kernel<Pixel><<<tiles, tile_threads, 0, stream.get()>>>(batch, limits);
  });
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
