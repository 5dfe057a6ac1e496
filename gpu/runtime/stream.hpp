// Owners of CUDA's streams and events.
#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "gpu/runtime/buffer.hpp"
#include "model/backend/gpu_health.hpp"

namespace braggd::gpu {

/// The GPU's resources, from which kernel launches are sized.
struct GpuLimits {
  int multiprocessors{};
  int shared_bytes{};  // shared memory per multiprocessor

  explicit GpuLimits(int gpu_id) {
    BRAGGD_CUDA(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, gpu_id));
    BRAGGD_CUDA(cudaDeviceGetAttribute(&shared_bytes, cudaDevAttrMaxSharedMemoryPerMultiprocessor, gpu_id));
  }

  /// How many thread blocks the GPU can run at once, if shared memory is the only limit.
  [[nodiscard]] int blocks_at_once(int block_shared_bytes) const {
    constexpr int reserved_bytes = 1024;  // bytes of shared memory that CUDA reserves for each block
    return multiprocessors * (shared_bytes / (block_shared_bytes + reserved_bytes));
  }
};

/// Whose thread blocks start first when the GPU is full. The values are CUDA's.
enum class Priority { merging = 0, images = -1, indexing = -2 };

/// A CUDA stream: a queue of copies and kernels that one GPU runs in order, while the host carries on.
class Stream {
 public:
  /// A wait that lasts longer than `timeout` throws GpuFailure.
  explicit Stream(int gpu_id, Seconds timeout = Seconds::max(), Priority priority = Priority::merging);

  [[nodiscard]] cudaStream_t get() const { return stream_.get(); }
  [[nodiscard]] const GpuLimits& limits() const { return limits_; }

  /// Makes this stream's GPU the current one. CUDA keeps that setting separately for each thread.
  void select_gpu() const { BRAGGD_CUDA(cudaSetDevice(gpu_id_)); }
  void wait() const;

  template <class T>
  void copy(const T* from, std::size_t count, T* to) const {
    BRAGGD_CUDA(cudaMemcpyAsync(to, from, count * sizeof(T), cudaMemcpyDefault, get()));
  }

  template <class T>
  void clear(T* memory, std::size_t count) const {
    BRAGGD_CUDA(cudaMemsetAsync(memory, 0, count * sizeof(T), get()));
  }

  /// Grows `to` if necessary, and queues a copy of `values` into it. Returns their address on the GPU.
  template <class T>
  const T* upload(std::span<const T> values, GpuBuffer<T>& to) const {
    to.reserve(values.size());
    copy(values.data(), values.size(), to.data());
    return to.data();
  }

  /// Waits for all the queued work, and then copies `count` values to the host.
  template <class T>
  std::vector<T> download(const T* from, std::size_t count) const {
    std::vector<T> values(count);
    wait();  // a copy to unpinned memory would also wait, but with no timeout
    copy(from, count, values.data());
    wait();
    return values;
  }

 private:
  int gpu_id_;
  GpuLimits limits_;
  Seconds timeout_;
  std::unique_ptr<CUstream_st, decltype(&cudaStreamDestroy)> stream_{nullptr, cudaStreamDestroy};
  mutable std::uint32_t latest_mark_{};       // each wait queues the next number
  PinnedBuffer<std::uint32_t> mark_reached_;  // the GPU writes that number here
};

class Event {
 public:
  Event() {
    cudaEvent_t event = nullptr;
    BRAGGD_CUDA(cudaEventCreate(&event));
    event_.reset(event);
  }

  void record(const Stream& stream) const { BRAGGD_CUDA(cudaEventRecord(event_.get(), stream.get())); }

  /// The GPU must already have reached both events.
  [[nodiscard]] double seconds_since(const Event& earlier) const {
    float milliseconds = 0;
    BRAGGD_CUDA(cudaEventElapsedTime(&milliseconds, earlier.event_.get(), event_.get()));
    return milliseconds / 1000;
  }

 private:
  std::unique_ptr<CUevent_st, decltype(&cudaEventDestroy)> event_{nullptr, cudaEventDestroy};
};

}  // namespace braggd::gpu
