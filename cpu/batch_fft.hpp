// A complex FFT of eight sequences at once, one in each lane of a vector register. The direction search has
// thousands of short transforms of one power-of-two length. Across a batch, no step needs a shuffle.
#pragma once

#include <span>
#include <vector>

namespace braggd::cpu {

constexpr int fft_batch = 8;

/// One float for each sequence of the batch.
using BatchFloat = float __attribute__((vector_size(fft_batch * sizeof(float))));

struct alignas(64) BatchComplex {
  BatchFloat real{}, imaginary{};
};

class BatchFft {
 public:
  /// The length is a power of two.
  explicit BatchFft(int length);

  /// The forward transform, in place and not normalised. It leaves frequency k at `place_of(k)`.
  void transform(std::span<BatchComplex> points) const;

  /// The frequency's bits, reversed.
  [[nodiscard]] int place_of(int frequency) const { return places_[frequency]; }

  struct Twiddle {
    float cosine{}, sine{};
  };

 private:
  std::vector<Twiddle> twiddles_;  // exp(-2 pi i k / length)
  std::vector<int> places_;
};

}  // namespace braggd::cpu
