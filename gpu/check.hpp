#pragma once

#include <cuda_runtime_api.h>

#include <stdexcept>
#include <string>

namespace braggd::gpu {

inline void check(cudaError_t status, const char* file, int line) {
  if (status == cudaSuccess) return;
  cudaGetLastError();  // or the next launch would be blamed for it
  throw std::runtime_error(std::string(file) + ":" + std::to_string(line) + ": " +
                           cudaGetErrorString(status));
}

}  // namespace braggd::gpu

#define BRAGGD_CUDA(call) ::braggd::gpu::check((call), __FILE_NAME__, __LINE__)
