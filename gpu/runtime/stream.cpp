#include "gpu/runtime/stream.hpp"

#include <cudaTypedefs.h>
#include <atomic>

namespace braggd::gpu {
namespace {

/// Queues the writing of a number. Only CUDA's driver offers this, and its errors have the runtime's codes.
void queue_write(cudaStream_t stream, std::uint32_t value, std::uint32_t* to) {
  static const auto write = [] {
    constexpr int cuda_version = 11070;
    void* function = nullptr;
    BRAGGD_CUDA(
        cudaGetDriverEntryPointByVersion("cuStreamWriteValue32", &function, cuda_version, cudaEnableDefault));
    return reinterpret_cast<PFN_cuStreamWriteValue32_v11070>(function);
  }();
  BRAGGD_CUDA(static_cast<cudaError_t>(
      write(stream, reinterpret_cast<CUdeviceptr>(to), value, CU_STREAM_WRITE_VALUE_DEFAULT)));
}

bool is_idle(cudaStream_t stream) {
  const cudaError_t status = cudaStreamQuery(stream);
  if (status != cudaErrorNotReady) BRAGGD_CUDA(status);
  return status == cudaSuccess;
}

}  // namespace

Stream::Stream(int gpu_id, Seconds timeout, Priority priority)
    : gpu_id_(gpu_id), limits_(gpu_id), timeout_(timeout) {
  select_gpu();
  cudaStream_t stream = nullptr;
  BRAGGD_CUDA(cudaStreamCreateWithPriority(&stream, cudaStreamNonBlocking, static_cast<int>(priority)));
  stream_.reset(stream);
  mark_reached_.reserve(1);
  *mark_reached_.data() = latest_mark_;
}

/// Lanes that keep asking the driver slow each other's launches, so a lane watches pinned memory instead. It
/// still asks now and then, because a GPU that has failed writes nothing.
void Stream::wait() const {
  constexpr std::uint32_t polls_per_query = 1024;  // a millisecond or more
  queue_write(get(), ++latest_mark_, mark_reached_.data());
  const std::atomic_ref reached(*mark_reached_.data());
  std::uint32_t polls = 0;
  wait_for_gpu([&] { return reached == latest_mark_ || (++polls % polls_per_query == 0 && is_idle(get())); },
               timeout_);
}

}  // namespace braggd::gpu
