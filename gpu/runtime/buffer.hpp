// Owners of GPU memory and pinned memory.
#pragma once

#include <sys/mman.h>
#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <memory>

#include "gpu/runtime/check.hpp"
#include "support/vector.hpp"

namespace braggd::gpu {

/// Pinned memory is page-locked host memory, which kernels can read and write directly, across the bus.
/// Staging memory is pinned too, but only for copies.
enum class Memory { gpu, pinned, staging };

/// Huge pages are pinned many times faster than the small pages of cudaMallocHost.
inline void* allocate_staging(std::size_t bytes) {
  constexpr std::size_t huge_page_bytes = 2 << 20;
  bytes = divide_up(bytes, huge_page_bytes) * huge_page_bytes;
  std::unique_ptr<void, decltype(&std::free)> memory(std::aligned_alloc(huge_page_bytes, bytes), std::free);
  if (!memory) throw std::bad_alloc();
  madvise(memory.get(), bytes, MADV_HUGEPAGE);
  // Touches the pages, which the driver would otherwise fetch under a lock that all threads share.
  std::memset(memory.get(), 0, bytes);
  BRAGGD_CUDA(cudaHostRegister(memory.get(), bytes, cudaHostRegisterPortable));
  return memory.release();
}

inline void* allocate(Memory where, std::size_t bytes) {
  if (where == Memory::staging) return allocate_staging(bytes);
  void* memory = nullptr;
  BRAGGD_CUDA(where == Memory::gpu ? cudaMalloc(&memory, bytes) : cudaMallocHost(&memory, bytes));
  return memory;
}

template <Memory Where>
struct Release {
  void operator()(void* memory) const {
    if (Where == Memory::gpu) cudaFree(memory);
    if (Where == Memory::pinned) cudaFreeHost(memory);
    if (Where == Memory::staging && cudaHostUnregister(memory) == cudaSuccess) std::free(memory);
  }
};

/// An uninitialised array.
template <class T, Memory Where>
class Buffer {
 public:
  explicit Buffer(std::size_t count = 0) { reserve(count); }

  /// Grows the buffer, if necessary, by at least half. Growing loses the contents and stalls the GPU, so
  /// buffers should start large enough for real frames.
  void reserve(std::size_t count) {
    if (count <= size_) return;
    count = std::max(count, size_ + size_ / 2);
    data_.reset(static_cast<T*>(allocate(Where, count * sizeof(T))));
    size_ = count;
  }

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::unique_ptr<T, Release<Where>> data_;
  std::size_t size_{};
};

template <class T>
using GpuBuffer = Buffer<T, Memory::gpu>;
template <class T>
using PinnedBuffer = Buffer<T, Memory::pinned>;
template <class T>
using StagingBuffer = Buffer<T, Memory::staging>;

}  // namespace braggd::gpu
