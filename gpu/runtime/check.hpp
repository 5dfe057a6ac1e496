#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

#include "support/errors.hpp"

namespace braggd::gpu {

inline void check(cudaError_t status, const char* file, int line) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would be blamed for it
  const std::string what = std::string(file) + ":" + std::to_string(line) + ": " + cudaGetErrorString(status);
  // These say that one request was too much, and not that the GPU is broken.
  if (status == cudaErrorMemoryAllocation || status == cudaErrorInvalidValue ||
      status == cudaErrorInvalidConfiguration)
    throw std::runtime_error(what);
  throw GpuFailure(what);
}

}  // namespace braggd::gpu

#define BRAGGD_CUDA(call) ::braggd::gpu::check((call), __FILE_NAME__, __LINE__)
