#include "gpu/cufft.hpp"

#include <dlfcn.h>

#include <mutex>
#include <stdexcept>
#include <string>

namespace braggd::gpu {
namespace {

/// The handle of the cuFFT library, which is loaded on the first call.
void* library() {
  static const std::string name = "libcufft.so." + std::to_string(CUFFT_VER_MAJOR);
  static void* const handle = dlopen(name.c_str(), RTLD_NOW);
  if (handle == nullptr) throw std::runtime_error("cuFFT (" + name + ") cannot be loaded");
  return handle;
}

template <class Function>
Function* look_up(const char* name) {
  void* symbol = dlsym(library(), name);
  if (symbol == nullptr) throw std::runtime_error(std::string("cuFFT has no ") + name);
  return reinterpret_cast<Function*>(symbol);
}

struct Functions {
  decltype(cufftCreate)* create = look_up<decltype(cufftCreate)>("cufftCreate");
  decltype(cufftDestroy)* destroy = look_up<decltype(cufftDestroy)>("cufftDestroy");
  decltype(cufftSetAutoAllocation)* set_auto_allocation =
      look_up<decltype(cufftSetAutoAllocation)>("cufftSetAutoAllocation");
  decltype(cufftMakePlanMany)* make_plan = look_up<decltype(cufftMakePlanMany)>("cufftMakePlanMany");
  decltype(cufftSetStream)* set_stream = look_up<decltype(cufftSetStream)>("cufftSetStream");
  decltype(cufftSetWorkArea)* set_work_area = look_up<decltype(cufftSetWorkArea)>("cufftSetWorkArea");
  decltype(cufftExecR2C)* execute = look_up<decltype(cufftExecR2C)>("cufftExecR2C");
};

const Functions& cufft() {
  static const Functions functions;
  return functions;
}

void check_fft(cufftResult status) {
  if (status != CUFFT_SUCCESS) throw GpuFailure("cuFFT failed with status " + std::to_string(status));
}

}  // namespace

void open_cufft() { cufft(); }

/// When many threads plan at once and then transform at once, cuFFT 12.0's kernel sometimes reads an illegal
/// address, which ends the process's use of the GPU. So plans are made in turn, and each is waited for.
FftPlan::FftPlan(int length, int rows, const Stream& stream) {
  static std::mutex planning;
  const std::scoped_lock lock(planning);
  // An in-place transform needs room for length / 2 + 1 complex values in each row.
  int real_stride = length + 2;
  int complex_stride = real_stride / 2;
  check_fft(cufft().create(&handle_));
  check_fft(cufft().set_auto_allocation(handle_, /*autoAllocate=*/0));
  check_fft(cufft().make_plan(handle_, /*rank=*/1, &length, &real_stride, /*istride=*/1, real_stride,
                              &complex_stride, /*ostride=*/1, complex_stride, CUFFT_R2C, rows,
                              &scratch_bytes_));
  check_fft(cufft().set_stream(handle_, stream.get()));
  // Planning uses the default stream, for which `stream` does not wait.
  BRAGGD_CUDA(cudaStreamSynchronize(cudaStreamLegacy));
}

FftPlan::~FftPlan() { cufft().destroy(handle_); }

void FftPlan::use_scratch(void* scratch) const { check_fft(cufft().set_work_area(handle_, scratch)); }

void FftPlan::transform(float* rows) const {
  check_fft(cufft().execute(handle_, rows, reinterpret_cast<cufftComplex*>(rows)));
}

}  // namespace braggd::gpu
