// A whole thread block as a team in the sense of support/portable.hpp. Its crews are its warps.
#pragma once

#include <cstring>

#include "gpu/kernels/warp.cuh"
#include "support/vector.hpp"

namespace braggd::gpu {

/// An uninitialised object in the block's shared memory. There is one for each type.
template <class T>
__device__ T& shared_object() {
  __shared__ alignas(T) unsigned char bytes[sizeof(T)];
  return *reinterpret_cast<T*>(bytes);
}

/// Like a warp's, its sums are added in a fixed order.
template <int Threads>
struct Block {
  using Crew = Warp;
  static constexpr int size = Threads;
  __device__ static int rank() { return static_cast<int>(threadIdx.x); }
  __device__ static void sync() { __syncthreads(); }
  __device__ static int claim(int& counter) { return atomicAdd(&counter, 1); }

  template <class T>
  __device__ static T sum(T value) {
    return Warp::sum(exchange(Warp::sum(value), T{}));
  }

  template <class T>
  __device__ static T max(T value) {
    value = Warp::max(value);
    return Warp::max(exchange(value, value));
  }

  template <class Floats>
  __device__ static void sum_each(const Floats& own, Floats& totals) {
    constexpr int count = sizeof(Floats) / sizeof(float);
    constexpr int padded = divide_up(count, Warp::size) * Warp::size;
    __shared__ float by_warp[warps][padded];
    float values[padded]{};
    memcpy(values, &own, sizeof own);
#pragma unroll
    for (int first = 0; first < padded; first += Warp::size)
      by_warp[rank() / Warp::size][first + Warp::rank()] = sum_for_own_rank(values + first);
    sync();
    for (int i = rank(); i < count; i += size) {
      float total = 0;
      for (int warp = 0; warp < warps; ++warp) total += by_warp[warp][i];
      reinterpret_cast<float*>(&totals)[i] = total;
    }
    sync();
  }

  /// Copies in the widest words, which matters across the bus.
  template <class T>
  __device__ static void copy(const T* __restrict__ from, int count, T* __restrict__ to) {
    static_assert(alignof(T) % sizeof(uint4) == 0);
    const int words = count * static_cast<int>(sizeof(T) / sizeof(uint4));
#pragma unroll 8
    for (int i = rank(); i < words; i += size)
      reinterpret_cast<uint4*>(to)[i] = reinterpret_cast<const uint4*>(from)[i];
    sync();
  }

 private:
  static constexpr int warps = Threads / Warp::size;

  /// Gives thread i of every warp the value of warp i, and the remaining threads `neutral`.
  template <class T>
  __device__ static T exchange(T of_own_warp, T neutral) {
    __shared__ T by_warp[warps];
    sync();
    if (Warp::rank() == 0) by_warp[rank() / Warp::size] = of_own_warp;
    sync();
    return Warp::rank() < warps ? by_warp[Warp::rank()] : neutral;
  }

  /// Sums 32 values over a warp, and gives thread i the sum of value i. At each step a thread hands half of
  /// its values to a partner, so this takes 31 shuffles where separate sums would take 160.
  __device__ __forceinline__ static float sum_for_own_rank(float* values) {
#pragma unroll
    for (int step = Warp::size / 2; step > 0; step /= 2) {
      const bool keeps_upper = (Warp::rank() & step) != 0;
#pragma unroll
      for (int i = 0; i < Warp::size / 2; ++i) {
        if (i >= step) continue;
        const float lower = values[i], upper = values[i + step];
        values[i] =
            (keeps_upper ? upper : lower) + __shfl_xor_sync(whole_warp, keeps_upper ? lower : upper, step);
      }
    }
    return values[0];
  }
};

}  // namespace braggd::gpu
