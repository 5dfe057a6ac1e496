// Turns a failed CUDA call into an exception that names the file and line.
#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

#include "support/errors.hpp"

namespace braggd::gpu {

inline void check(cudaError_t status, const char* file, int line) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // clears the error, which would otherwise be blamed on the next launch
  const std::string what = std::string(file) + ":" + std::to_string(line) + ": " + cudaGetErrorString(status);
  // These errors mean that one request was too large or invalid. The GPU itself can still be used.
  if (status == cudaErrorMemoryAllocation || status == cudaErrorInvalidValue ||
      status == cudaErrorInvalidConfiguration)
    throw std::runtime_error(what);
  throw GpuFailure(what);
}

}  // namespace braggd::gpu

#define BRAGGD_CUDA(call) ::braggd::gpu::check((call), __FILE_NAME__, __LINE__)
