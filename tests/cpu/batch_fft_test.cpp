#include "cpu/batch_fft.hpp"

#include <complex>

#include "tests/support/support.hpp"

namespace braggd::cpu {
namespace {

TEST_CASE("each sequence of a batch gets the transform that the defining sum gives") {
  const int length = GENERATE(from_range(histogram_lengths));
  std::mt19937 random(length);
  std::vector<BatchComplex> input(length);
  for (BatchComplex& point : input) {
    for (int i = 0; i < fft_batch; ++i) {
      point.real[i] = static_cast<float>(random() % 5);
      point.imaginary[i] = static_cast<float>(random() % 5);
    }
  }
  std::vector<BatchComplex> output = input;
  const BatchFft fft(length);
  fft.transform(output);
  for (int trial = 0; trial < 64; ++trial) {
    const int sequence = trial % fft_batch;
    const int frequency = trial < 4 ? trial * length / 4 : static_cast<int>(random() % length);
    std::complex<double> sum;
    for (int n = 0; n < length; ++n)
      sum += std::complex<double>(input[n].real[sequence], input[n].imaginary[sequence]) *
             std::polar(1.0, -2 * std::numbers::pi * frequency * n / length);
    const BatchComplex& found = output[fft.place_of(frequency)];
    CHECK(std::abs(sum - std::complex<double>(found.real[sequence], found.imaginary[sequence])) < 1e-3);
  }
}

}  // namespace
}  // namespace braggd::cpu
