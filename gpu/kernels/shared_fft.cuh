// A complex FFT that stays in shared memory, which cuFFT cannot do. It uses Stockham's algorithm in three
// passes, with sixteen points per thread (Govindaraju et al. 2008, doi:10.1109/SC.2008.5213922).
#pragma once

#include <numbers>

namespace braggd::gpu {

constexpr int fft_thread_points = 16;

/// A point's index in shared memory. A gap after every 16 points spreads a pass's strided writes over the
/// memory banks.
__host__ __device__ constexpr int padded_index(int point) { return point + (point >> 4); }

__device__ inline float2 complex_product(float2 a, float2 b) {
  return {fmaf(a.x, b.x, -a.y * b.y), fmaf(a.x, b.y, a.y * b.x)};
}

/// `value` times exp(-2 pi i k / 16), for a `k` under 8 that is known at compile time.
__device__ inline float2 twiddle_by_sixteenths(float2 value, int k) {
  constexpr float cosines[]{1, 0.92387953F, 0.70710678F, 0.38268343F, 0};  // cos(2 pi j / 16)
  if (k >= 4) value = {value.y, -value.x};
  return k % 4 == 0 ? value : complex_product(value, {cosines[k % 4], -cosines[4 - k % 4]});
}

/// A radix-2 FFT of a few points, which stays in registers. Its input and output are in natural order.
template <int Size>
__device__ __forceinline__ void small_dft(float2* points) {
  if constexpr (Size > 1) {
    float2 even[Size / 2], odd[Size / 2];
#pragma unroll
    for (int i = 0; i < Size / 2; ++i) {
      even[i] = points[2 * i];
      odd[i] = points[2 * i + 1];
    }
    small_dft<Size / 2>(even);
    small_dft<Size / 2>(odd);
#pragma unroll
    for (int i = 0; i < Size / 2; ++i) {
      const float2 twiddled = twiddle_by_sixteenths(odd[i], i * 16 / Size);
      points[i] = {even[i].x + twiddled.x, even[i].y + twiddled.y};
      points[i + Size / 2] = {even[i].x - twiddled.x, even[i].y - twiddled.y};
    }
  }
}

/// Combines transforms of `Done` points into transforms that are `Radix` times as long. Every thread finishes
/// its calls of `read(point)` before any thread writes, so the pass can work in place.
template <int Length, int Radix, int Done, class Read>
__device__ __forceinline__ void fft_pass(int thread, Read read, float2* target) {
  constexpr int threads = Length / fft_thread_points;
  constexpr int butterflies = fft_thread_points / Radix;
  float2 points[butterflies][Radix];
#pragma unroll
  for (int i = 0; i < fft_thread_points; ++i)
    points[i / Radix][i % Radix] = read(thread + i / Radix * threads + i % Radix * (Length / Radix));
  __syncthreads();

#pragma unroll
  for (int b = 0; b < butterflies; ++b) {
    const int butterfly = thread + b * threads;
    const int phase = butterfly & (Done - 1);
    if constexpr (Done > 1) {
      const float angle = static_cast<float>(phase) * (-2 * std::numbers::pi_v<float> / (Done * Radix));
#pragma unroll
      for (int r = 1; r < Radix; ++r)
        points[b][r] = complex_product(points[b][r], {__cosf(angle * r), __sinf(angle * r)});
    }
    small_dft<Radix>(points[b]);
#pragma unroll
    for (int r = 0; r < Radix; ++r)
      target[padded_index((butterfly - phase) * Radix + phase + r * Done)] = points[b][r];
  }
  __syncthreads();
}

/// `Length / fft_thread_points` threads share one transform, and all the threads of the block must call this
/// together. `read(point)` supplies the input, which may overlap any of the block's output spectra.
template <int Length, class Read>
__device__ __forceinline__ void shared_fft(int thread, Read read, float2* spectrum) {
  static_assert(Length >= 256 && Length <= 4096);
  const auto read_previous_pass = [spectrum](int point) { return spectrum[padded_index(point)]; };
  // The last two passes have radix 16, which leaves a radix of Length / (16 * 16) for the first.
  fft_pass<Length, Length / 256, 1>(thread, read, spectrum);
  fft_pass<Length, 16, Length / 256>(thread, read_previous_pass, spectrum);
  fft_pass<Length, 16, Length / 16>(thread, read_previous_pass, spectrum);
}

}  // namespace braggd::gpu
