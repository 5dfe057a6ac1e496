// cuFFT, opened on first use so that the program also starts where it is not installed.
#pragma once

#include <cufft.h>

#include "gpu/runtime/stream.hpp"

namespace braggd::gpu {

/// Throws if the library cannot be opened.
void open_cufft();

/// Real-to-complex transforms, in place, of `rows` rows of `length + 2` floats.
class FftPlan {
 public:
  FftPlan(int length, int rows, const Stream& stream);
  FftPlan(const FftPlan&) = delete;
  FftPlan& operator=(const FftPlan&) = delete;
  ~FftPlan();

  [[nodiscard]] std::size_t scratch_bytes() const { return scratch_bytes_; }
  void use_scratch(void* scratch) const;
  void transform(float* rows) const;

 private:
  cufftHandle handle_{};
  std::size_t scratch_bytes_{};
};

}  // namespace braggd::gpu
