// Owners of GPU memory, pinned memory, streams and events.
#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>

#include <vector>
#include "gpu/runtime/check.hpp"
#include "model/backend/gpu_health.hpp"

namespace braggd::gpu {

enum class Memory { gpu_id, pinned };

/// Uninitialised memory. Kernels can also write to pinned memory, across the bus.
template <class T, Memory Where>
class Buffer {
 public:
  explicit Buffer(std::size_t count = 0) { reserve(count); }

  /// Growing loses the contents and stalls the GPU, so buffers start large enough for real frames.
  void reserve(std::size_t count) {
    if (count <= size_) return;
    count = std::max(count, size_ + size_ / 2);
    void* memory = nullptr;
    BRAGGD_CUDA(Where == Memory::gpu_id ? cudaMalloc(&memory, count * sizeof(T))
                                        : cudaMallocHost(&memory, count * sizeof(T)));
    data_.reset(static_cast<T*>(memory));
    size_ = count;
  }

  [[nodiscard]] T* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return size_; }

 private:
  std::unique_ptr<T, cudaError_t (*)(void*)> data_{nullptr,
                                                   Where == Memory::gpu_id ? cudaFree : cudaFreeHost};
  std::size_t size_{};
};

template <class T>
using GpuBuffer = Buffer<T, Memory::gpu_id>;
template <class T>
using PinnedBuffer = Buffer<T, Memory::pinned>;

/// What launches are sized by.
struct GpuShape {
  int multiprocessors{};
  int shared_bytes{};  // of each

  explicit GpuShape(int gpu_id) {
    BRAGGD_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, gpu_id));
    BRAGGD_CUDA(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, gpu_id));
  }

  /// For blocks that shared memory alone limits.
  [[nodiscard]] int blocks_at_once(int block_shared_bytes) const {
    constexpr int kept_by_cuda = 1024;
    return multiprocessors * (shared_bytes / (block_shared_bytes + kept_by_cuda));
  }
};

class Stream {
 public:
  /// A wait that lasts longer than `patience` throws CardFailure.
  explicit Stream(int gpu_id, Seconds patience = Seconds::max())
      : gpu_id_(gpu_id), shape_(gpu_id), patience_(patience) {
    select_gpu();
    cudaStream_t stream = nullptr;
    BRAGGD_CUDA(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    stream_.reset(stream);
  }

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  [[nodiscard]] const GpuShape& shape() const { return shape_; }

  /// CUDA's current GPU belongs to the calling thread.
  void select_gpu() const { BRAGGD_CUDA(cudaSetDevice(gpu_id_)); }
  void wait() const {
    const auto is_done = [&] {
      const cudaError_t status = cudaStreamQuery(get());
      if (status != cudaErrorNotReady) BRAGGD_CUDA(status);
      return status == cudaSuccess;
    };
    wait_for_gpu(is_done, patience_);
  }

  template <class T>
  void copy(const T* from, std::size_t count, T* to) const {
    BRAGGD_CUDA(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, get()));
  }

  template <class T>
  void clear(T* memory, std::size_t count) const {
    BRAGGD_CUDA(cudaMemsetAsync(memory, 0, count * sizeof(T), get()));
  }

  /// Makes room for `values`, and copies them.
  template <class T>
  const T* upload(std::span<const T> values, GpuBuffer<T>& to) const {
    to.reserve(values.size());
    copy(values.data(), values.size(), to.data());
    return to.data();
  }

  /// Waits for all that was queued.
  template <class T>
  std::vector<T> download(const T* from, std::size_t count) const {
    std::vector<T> values(count);
    wait();  // a copy to unpinned memory would itself wait, with no limit
    copy(from, count, values.data());
    wait();
    return values;
  }

 private:
  int gpu_id_;
  GpuShape shape_;
  Seconds patience_;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
};

class Event {
 public:
  Event() {
    cudaEvent_t event = nullptr;
    BRAGGD_CUDA(cudaEventCreate(&event));
    event_.reset(event);
  }

  void record(const Stream& stream) const { BRAGGD_CUDA(cudaEventRecord(event_.get(), stream.get())); }

  /// Both events must have happened.
  [[nodiscard]] double seconds_since(const Event& earlier) const {
    float milliseconds = 0;
    BRAGGD_CUDA(cudaEventElapsedTime(&milliseconds, earlier.event_.get(), event_.get()));
    return milliseconds / 1000;
  }

 private:
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event_{nullptr, cudaEventDestroy};
};

}  // namespace braggd::gpu
