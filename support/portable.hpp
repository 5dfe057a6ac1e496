// What lets one function serve both the CUDA kernels and the CPU worker.
#pragma once

#ifdef __CUDACC__
#define BRAGGD_HD __host__ __device__
#else
#define BRAGGD_HD
#endif

// Forces a tiny function to be inlined. In a large file, the compiler's inlining budget would otherwise run
// out.
#define BRAGGD_INLINE BRAGGD_HD __attribute__((always_inline)) inline

// Unrolls the next loop in a kernel, whose small arrays stay in registers only if their indices are
// constants.
#ifdef __CUDA_ARCH__
#define BRAGGD_UNROLL _Pragma("unroll")
#else
#define BRAGGD_UNROLL
#endif

// Compiles a function for AVX2 as well as for the baseline, and lets the loader pick one. It is off under
// ThreadSanitizer, because the loader makes that choice before the sanitizer is ready.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__SANITIZE_THREAD__)
#define BRAGGD_VECTORISED __attribute__((target_clones("arch=x86-64-v3", "default"), flatten))
#else
#define BRAGGD_VECTORISED
#endif

namespace braggd {

/// A "team" is the set of threads that share the work on one spot, reflection or list. On a GPU the team is a
/// warp or a thread block (gpu/kernels/warp.cuh and block.cuh), and on the CPU it is this team of one. `rank`
/// numbers the members from 0, and `any`, `any_bits`, `sum` and `max` combine a value over all the members. A
/// large team is divided into crews, which are teams themselves.
struct Solo {
  using Crew = Solo;
  static constexpr int size = 1;
  BRAGGD_HD static int rank() { return 0; }
  BRAGGD_HD static void sync() {}
  BRAGGD_HD static bool any(bool holds) { return holds; }
  BRAGGD_HD static int any_bits(int bits) { return bits; }
  template <class T>
  BRAGGD_HD static T sum(T value) {
    return value;
  }
  template <class T>
  BRAGGD_HD static T max(T value) {
    return value;
  }
  /// Adds one to a counter that the team shares, and returns its earlier value.
  BRAGGD_HD static int claim(int& counter) { return counter++; }
  /// Sums a structure of floats over the members, into one that they share.
  template <class Floats>
  BRAGGD_HD static void sum_each(const Floats& own, Floats& totals) {
    totals = own;
  }
};

}  // namespace braggd
