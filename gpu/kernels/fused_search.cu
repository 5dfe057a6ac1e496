// The whole direction search in shared memory: the histograms, their Fourier transforms and their peaks. Each
// pair of directions shares one complex transform, as its real and imaginary parts.
#include "crystal/indexing/directions.hpp"
#include "gpu/kernels/launch.hpp"
#include "gpu/kernels/shared_fft.cuh"
#include "gpu/kernels/warp.cuh"

namespace braggd::gpu {
namespace {

constexpr int fused_threads = most_fused_bins / fft_thread_points;

/// The number of directions per thread block: as many pairs as fill its shared memory.
template <int Bins>
constexpr int block_directions = 2 * most_fused_bins / Bins;

/// Histograms the projections of the scattering vectors on each of the block's directions.
template <int Bins>
__device__ void count_projections(const DirectionSearch& work, const Vec3* directions, int* counts) {
  // The directions that share one read of each scattering vector. More would need more registers.
  constexpr int at_once = block_directions<Bins> < 4 ? 2 : 4;
  // Clears the histograms, four bins per store.
  for (int i = static_cast<int>(threadIdx.x); i < 2 * most_fused_bins / 4; i += fused_threads)
    reinterpret_cast<int4*>(counts)[i] = {};
  __syncthreads();
  for (int first = 0; first < block_directions<Bins>; first += at_once) {
    Vec3 scaled[at_once];
#pragma unroll
    for (int d = 0; d < at_once; ++d) scaled[d] = directions[first + d] * work.layout.bins_per_unit;
#pragma unroll 4
    for (int i = static_cast<int>(threadIdx.x); i < work.vectors.size; i += fused_threads) {
      const Vec3 q{__ldg(work.vectors.x + i), __ldg(work.vectors.y + i), __ldg(work.vectors.z + i)};
#pragma unroll
      for (int d = 0; d < at_once; ++d)
        atomicAdd(&counts[(first + d) * Bins + histogram_bin(scaled[d], q, Bins)], 1);
    }
  }
  __syncthreads();
}

/// Separates a pair's complex spectrum into the power spectra of its two directions, in place. Up to
/// `last_frequency`, x then holds the first direction's power and y the second's.
template <int Bins>
__device__ void separate_power_spectra(int thread, int last_frequency, float2* spectrum) {
  for (int frequency = thread; frequency <= last_frequency; frequency += Bins / fft_thread_points) {
    float2& own = spectrum[padded_index(frequency)];
    const PowerPair powers = separate_powers(own, spectrum[padded_index((Bins - frequency) & (Bins - 1))]);
    own = {powers.first, powers.second};
  }
  __syncthreads();
}

template <int Bins>
__global__ void __launch_bounds__(fused_threads) fused_search_kernel(DirectionSearch work) {
  __shared__ alignas(16) float2 spectra[padded_index(most_fused_bins)];
  const int first_direction = static_cast<int>(blockIdx.x) * block_directions<Bins>;
  int* counts = reinterpret_cast<int*>(spectra);
  count_projections<Bins>(work, work.directions + first_direction, counts);

  const auto pair = static_cast<int>(threadIdx.x / (Bins / fft_thread_points));
  const auto thread = static_cast<int>(threadIdx.x % (Bins / fft_thread_points));
  const auto read_pair = [&](int bin) {
    return float2{static_cast<float>(counts[2 * pair * Bins + bin]),
                  static_cast<float>(counts[(2 * pair + 1) * Bins + bin])};
  };
  shared_fft<Bins>(thread, read_pair, spectra + pair * padded_index(Bins));
  // One frequency more than is searched, because `find_peak` compares each power with both its neighbours.
  separate_power_spectra<Bins>(thread, work.layout.last_frequency + 1, spectra + pair * padded_index(Bins));

  for (int d = static_cast<int>(threadIdx.x) / Warp::size; d < block_directions<Bins>;
       d += fused_threads / Warp::size) {
    const float* powers = reinterpret_cast<const float*>(spectra + d / 2 * padded_index(Bins)) + d % 2;
    const DirectionPeak peak =
        find_peak<Warp>([powers](int frequency) { return powers[2 * padded_index(frequency)]; },
                        work.directions[first_direction + d], work.layout);
    if (Warp::rank() == 0) work.peaks[first_direction + d] = peak;
  }
}

/// Doubles `Bins` until it reaches the layout's, because the kernel needs the length at compile time.
template <int Bins>
void launch_with_bins(const DirectionSearch& work, const Stream& stream) {
  if constexpr (Bins < most_fused_bins) {
    if (work.layout.bins > Bins) return launch_with_bins<2 * Bins>(work, stream);
  }
  fused_search_kernel<Bins>
      <<<direction_count / block_directions<Bins>, fused_threads, 0, stream.get()>>>(work);
}

}  // namespace

void launch_fused_search(const DirectionSearch& work, const Stream& stream) {
  launch_with_bins<histogram_lengths.front()>(work, stream);
  BRAGGD_CUDA(cudaGetLastError());
}

}  // namespace braggd::gpu
