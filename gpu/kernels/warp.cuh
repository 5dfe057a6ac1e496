// A warp (32 GPU threads that run together) as a team in the sense of support/portable.hpp, and a thread's
// position in its launch grid.
#pragma once

#include <cstdint>

#include "gpu/runtime/check.hpp"

namespace braggd::gpu {

constexpr unsigned whole_warp = 0xFFFFFFFFU;  // the mask that selects all 32 threads

/// Sums are added in a fixed tree, so a floating-point sum is the same on every run and in every thread.
struct Warp {
  static constexpr int size = 32;
  __device__ static int rank() { return static_cast<int>(threadIdx.x) % size; }
  __device__ static void sync() { __syncwarp(); }
  __device__ static bool any(bool holds) { return __any_sync(whole_warp, holds); }

  __device__ static int any_bits(int bits) {
    for (int step = size / 2; step > 0; step /= 2) bits |= __shfl_xor_sync(whole_warp, bits, step);
    return bits;
  }

  template <class T>
  __device__ static T sum(T value) {
    for (int step = size / 2; step > 0; step /= 2) value += __shfl_xor_sync(whole_warp, value, step);
    return value;
  }

  template <class T>
  __device__ static T max(T value) {
    for (int step = size / 2; step > 0; step /= 2) {
      const T other = __shfl_xor_sync(whole_warp, value, step);
      value = other > value ? other : value;
    }
    return value;
  }
};

__device__ inline int thread_index() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
__device__ inline int thread_count() { return static_cast<int>(gridDim.x * blockDim.x); }
__device__ inline int warp_index() { return thread_index() / Warp::size; }
__device__ inline int warp_count() { return thread_count() / Warp::size; }

__device__ inline void atomic_add(std::uint64_t& total, std::uint64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&total), value);
}

/// In two's complement, an unsigned addition also adds signed values.
__device__ inline void atomic_add(std::int64_t& total, std::int64_t value) {
  atomicAdd(reinterpret_cast<unsigned long long*>(&total), static_cast<unsigned long long>(value));
}

/// The threads per block of most kernels. Small blocks spread even a small launch over the multiprocessors.
constexpr int block_threads = 128;
constexpr int block_warps = block_threads / Warp::size;

/// The shared memory that a thread block may use on every GPU without opting in to more.
constexpr int default_shared_bytes = 48 * 1024;

}  // namespace braggd::gpu
