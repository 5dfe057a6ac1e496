// The name by which the system and the driver's tools know a GPU.
#pragma once

#include <cuda_runtime_api.h>

#include <array>
#include <string>

namespace braggd::gpu {

/// Empty if the GPU does not answer.
inline std::string pci_address(int gpu_id) {
  std::array<char, sizeof "00000000:00:00.0"> address{};
  if (cudaDeviceGetPCIBusId(address.data(), address.size(), gpu_id) == cudaSuccess) return address.data();
  cudaGetLastError();  // clears the error, which would otherwise be blamed on the next launch
  return "";
}

}  // namespace braggd::gpu
