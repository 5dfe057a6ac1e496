// The dispersion threshold. Each warp moves down a tile of the image, and each of its threads handles a strip
// of eight columns. The window's rows are kept in shared memory. The columns' sums are kept in registers, and
// neighbouring threads exchange them by warp shuffles.
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

constexpr int strip_width = 8;  // pixels, so that a strip is one byte of a bitmap
constexpr int tile_width = Warp::size * strip_width;
constexpr int inner_strips = Warp::size - 2;  // the two outer strips only supply their neighbours' windows
static_assert(window_radius <= strip_width);

struct alignas(16) Strip {
  Sample at[strip_width];
};

struct TileMemory {
  Strip rows[window_width][Warp::size];           // each thread reads only its own strips
  alignas(16) std::uint64_t squares[tile_width];  // each column's sum of squares over the window's rows
};

/// A strip's pixels as loaded. They are requested one row ahead, so that the wait for memory overlaps the
/// work on the current row.
struct RawStrip {
  std::uint32_t values[strip_width];
  std::uint32_t masked;  // one bit per pixel
};

__device__ int bitmap_row_bytes(ImageSize size) { return words_per_row(size) * word_bits / strip_width; }

/// Pixels outside the image are returned as masked or flagged, so that they count as invalid.
template <class Pixel>
__device__ RawStrip load_strip(const Batch& batch, int strip, int y) {
  const ImageSize size = batch.format.size;
  const int inside = strip < 0 || y < 0 || y >= size.height ? 0 : size.width - strip * strip_width;
  RawStrip raw{{}, 0xFF};
  if (inside <= 0) return raw;
  const Pixel* pixels =
      reinterpret_cast<const Pixel*>(batch.pixels_of(blockIdx.z)) + (y * size.width + strip * strip_width);
#pragma unroll
  for (int i = 0; i < strip_width; ++i) raw.values[i] = i < inside ? __ldg(pixels + i) : 0xFFFFFFFFU;
  raw.masked =
      __ldg(reinterpret_cast<const std::uint8_t*>(batch.masked) + (y * bitmap_row_bytes(size) + strip));
  return raw;
}

/// Nearly every strip has only plain counts, and is spared the tests of its single pixels.
__device__ Strip samples_of(const RawStrip& raw, ValueLimits limits) {
  Strip strip;
  std::uint32_t bits = 0;  // no value is higher than this
#pragma unroll
  for (int i = 0; i < strip_width; ++i) {
    bits |= raw.values[i];
    strip.at[i] = valid_sample | raw.values[i];
  }
  if (raw.masked == 0 && bits <= clipped_counts(limits.saturation)) return strip;
#pragma unroll
  for (int i = 0; i < strip_width; ++i)
    strip.at[i] = to_sample(raw.values[i], ((raw.masked >> i) & 1U) != 0, limits);
  return strip;
}

/// Each column's sums over the window's rows.
struct Columns {
  Strip sums{};
  std::uint64_t squares[strip_width]{};

  /// A new row takes the place of the oldest.
  __device__ void slide(const RawStrip& raw, ValueLimits limits, Strip& oldest) {
    const Strip row = samples_of(raw, limits), leaving = oldest;
#pragma unroll
    for (int i = 0; i < strip_width; ++i) {
      sums.at[i] += row.at[i] - leaving.at[i];
      squares[i] += std::uint64_t{counts_squared(row.at[i])} - counts_squared(leaving.at[i]);
    }
    oldest = row;
  }

  /// The sums over each pixel's whole window.
  [[nodiscard]] __device__ Strip windows() const {
    Sample wide[strip_width + 2 * window_radius];
#pragma unroll
    for (int i = 0; i < strip_width; ++i) wide[window_radius + i] = sums.at[i];
#pragma unroll
    for (int i = 0; i < window_radius; ++i) {
      wide[i] = __shfl_up_sync(whole_warp, sums.at[strip_width - window_radius + i], 1);
      wide[window_radius + strip_width + i] = __shfl_down_sync(whole_warp, sums.at[i], 1);
    }
    Strip windows{};
#pragma unroll
    for (int i = 0; i < window_width; ++i) windows.at[0] += wide[i];
#pragma unroll
    for (int i = 1; i < strip_width; ++i)
      windows.at[i] = windows.at[i - 1] + wide[i + window_width - 1] - wide[i - 1];
    return windows;
  }
};

/// Returns `strip.at[place]`. Indexing by a variable would force the strip out of registers into slow memory.
__device__ Sample pick(const Strip& strip, int place) {
  Sample picked = 0;
#pragma unroll
  for (int i = 0; i < strip_width; ++i) picked = i == place ? strip.at[i] : picked;
  return picked;
}

struct StripResult {
  std::uint32_t strong{}, valid{};  // one bit per pixel
  std::uint32_t background_counts{};
};

/// The result for a strip in which no pixel stands out.
__device__ StripResult plain_result(const Strip& samples) {
  Sample total = 0;
#pragma unroll
  for (int i = 0; i < strip_width; ++i) total += samples.at[i];
  StripResult result{.valid = (1U << strip_width) - 1, .background_counts = counts_in(total)};
  if (valid_in(total) == strip_width) return result;
#pragma unroll
  for (int i = 0; i < strip_width; ++i) {
    if (samples.at[i] == saturated_sample) result.strong |= 1U << i;
    if ((samples.at[i] & valid_sample) == 0) result.valid &= ~(1U << i);
  }
  return result;
}

/// A bit for each pixel that may stand out. One bound serves the whole strip: the limit of a window that has
/// the strip's fewest counts, spread over a full window's pixels.
__device__ std::uint32_t candidates_in(const Strip& samples, const Strip& windows,
                                       SpotThresholds thresholds) {
  std::uint32_t fewest_counts = counts_in(windows.at[0]);
#pragma unroll
  for (int i = 1; i < strip_width; ++i) fewest_counts = min(fewest_counts, counts_in(windows.at[i]));
  const auto bound = static_cast<int>(valid_sample | highest_plain_counts(fewest_counts, thresholds));
  std::uint32_t candidates = 0;
  // As signed numbers, invalid and saturated samples are below every valid one.
#pragma unroll
  for (int i = 0; i < strip_width; ++i) candidates |= static_cast<int>(samples.at[i]) > bound ? 1U << i : 0;
  return candidates;
}

/// Thresholds one row of a strip. Only the few pixels that are above a bound go on to the tests themselves.
__device__ StripResult threshold_strip(const Strip samples, const Columns& columns, bool is_margin,
                                       SpotThresholds thresholds, TileMemory& memory) {
  const Strip windows = columns.windows();
  StripResult result = plain_result(samples);
  std::uint32_t candidates = is_margin ? 0 : candidates_in(samples, windows, thresholds);
  if (!Warp::any(candidates != 0)) return result;

  // The squares are ordered by place within the strip and then by thread, to avoid memory bank conflicts.
  const auto square_of = [&](int column) -> std::uint64_t& {
    return memory.squares[static_cast<unsigned>(column) % strip_width * Warp::size +
                          static_cast<unsigned>(column) / strip_width];
  };
#pragma unroll
  for (int i = 0; i < strip_width; ++i) square_of(Warp::rank() * strip_width + i) = columns.squares[i];
  Warp::sync();
  for (; candidates != 0; candidates &= candidates - 1) {
    const int place = __ffs(static_cast<int>(candidates)) - 1;
    const Sample pixel = pick(samples, place), window = pick(windows, place);
    if (!stands_out(pixel, window, thresholds)) continue;
    std::uint64_t squares = 0;
#pragma unroll
    for (int i = -window_radius; i <= window_radius; ++i)
      squares += square_of(Warp::rank() * strip_width + place + i);
    if (!is_dispersed(window, squares, thresholds.response)) continue;
    result.strong |= 1U << place;
    result.background_counts -= counts_in(pixel);
  }
  Warp::sync();
  return result;
}

template <class Pixel>
__global__ void __launch_bounds__(Warp::size)
    threshold_kernel(Batch batch, ValueLimits limits, int tile_height) {
  __shared__ TileMemory memory;
  ImageCounters& counters = batch.counters[blockIdx.z];
  if (counters.corrupt != 0) return;
  const int row_bytes = bitmap_row_bytes(batch.format.size);
  const int strip = static_cast<int>(blockIdx.x) * inner_strips + Warp::rank() - 1;
  const bool is_margin = Warp::rank() == 0 || Warp::rank() > inner_strips || strip >= row_bytes;
  const int top = static_cast<int>(blockIdx.y) * tile_height;
  const int end = min(top + tile_height, batch.format.size.height);
  auto* strong = reinterpret_cast<std::uint8_t*>(batch.strong + batch.first_word(blockIdx.z));
  auto* invalid = reinterpret_cast<std::uint8_t*>(batch.invalid + batch.first_word(blockIdx.z));

  for (auto& row : memory.rows) row[Warp::rank()] = {};
  Columns columns;
  std::uint32_t background_counts = 0, background_pixels = 0;
  RawStrip next = load_strip<Pixel>(batch, strip, top - window_radius);
  for (int y = top - 2 * window_radius, slot = 0; y < end; ++y, slot = (slot + 1) % window_width) {
    columns.slide(next, limits, memory.rows[slot][Warp::rank()]);
    next = load_strip<Pixel>(batch, strip, y + window_radius + 1);
    if (y < top) continue;
    const Strip& middle = memory.rows[(slot + window_width - window_radius) % window_width][Warp::rank()];
    const StripResult result = threshold_strip(middle, columns, is_margin, batch.thresholds, memory);
    if (is_margin) continue;
    strong[y * row_bytes + strip] = static_cast<std::uint8_t>(result.strong);
    invalid[y * row_bytes + strip] = static_cast<std::uint8_t>(~result.valid);
    background_counts += result.background_counts;
    background_pixels += __popc(result.valid & ~result.strong);
  }

  background_counts = Warp::sum(background_counts);
  background_pixels = Warp::sum(background_pixels);
  if (Warp::rank() == 0 && background_pixels > 0) {
    atomic_add(counters.totals.background_counts, background_counts);
    atomic_add(counters.totals.background_pixels, background_pixels);
  }
}

}  // namespace

void launch_threshold(const Batch& batch, ValueLimits limits, const Stream& stream) {
  // In rows. A shorter tile would spend too much of its time on the rows that it shares with its neighbours.
  // A taller tile could overflow the 32-bit sum of its background counts.
  constexpr int min_tile_height = 3 * window_width;
  constexpr int max_tile_height = 256;
  const ImageSize size = batch.format.size;
  const int across = divide_up(words_per_row(size) * word_bits, inner_strips * strip_width);
  // Aims for as many tiles as the GPU can run at once.
  const int down = std::max(stream.limits().blocks_at_once(sizeof(TileMemory)) / (across * batch.images), 1);
  const int height = std::clamp(divide_up(size.height, down), min_tile_height, max_tile_height);
  const dim3 tiles(across, divide_up(size.height, height), batch.images);
  with_pixel_type(batch.format.pixel_bytes, [&]<class Pixel>(Pixel) {
    threshold_kernel<Pixel><<<tiles, Warp::size, 0, stream.get()>>>(batch, limits, height);
  });
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
