#include "cpu/batch_fft.hpp"

#include <cmath>
#include <numbers>

#include "support/portable.hpp"

namespace braggd::cpu {
namespace {

using Twiddle = BatchFft::Twiddle;

BRAGGD_INLINE void multiply(BatchComplex& point, Twiddle by) {
  const BatchFloat real = point.real * by.cosine - point.imaginary * by.sine;
  point.imaginary = point.real * by.sine + point.imaginary * by.cosine;
  point.real = real;
}

/// A four-point transform. Its outputs are in bit-reversed order: frequencies 0, 2, 1 and 3.
BRAGGD_INLINE void butterfly(BatchComplex& a, BatchComplex& b, BatchComplex& c, BatchComplex& d) {
  const BatchComplex even_sum{a.real + c.real, a.imaginary + c.imaginary};
  const BatchComplex even_difference{a.real - c.real, a.imaginary - c.imaginary};
  const BatchComplex odd_sum{b.real + d.real, b.imaginary + d.imaginary};
  const BatchComplex odd_difference{b.real - d.real, b.imaginary - d.imaginary};
  a.real = even_sum.real + odd_sum.real;
  a.imaginary = even_sum.imaginary + odd_sum.imaginary;
  b.real = even_sum.real - odd_sum.real;
  b.imaginary = even_sum.imaginary - odd_sum.imaginary;
  c.real = even_difference.real + odd_difference.imaginary;
  c.imaginary = even_difference.imaginary - odd_difference.real;
  d.real = even_difference.real - odd_difference.imaginary;
  d.imaginary = even_difference.imaginary + odd_difference.real;
}

/// One step of decimation in frequency: each transform of `length` points becomes four of a quarter as many.
BRAGGD_VECTORISED void split_in_four(std::span<BatchComplex> points, std::size_t length,
                                     std::span<const Twiddle> twiddles) {
  const std::size_t quarter = length / 4;
  const std::size_t stride = twiddles.size() / length;
  for (std::size_t first = 0; first < points.size(); first += length) {
    BatchComplex* __restrict const a = &points[first];
    BatchComplex* __restrict const b = a + quarter;
    BatchComplex* __restrict const c = b + quarter;
    BatchComplex* __restrict const d = c + quarter;
    butterfly(*a, *b, *c, *d);
    for (std::size_t k = 1; k < quarter; ++k) {
      const Twiddle once = twiddles[k * stride], twice = twiddles[2 * k * stride],
                    thrice = twiddles[3 * k * stride];
      butterfly(a[k], b[k], c[k], d[k]);
      multiply(b[k], twice);
      multiply(c[k], once);
      multiply(d[k], thrice);
    }
  }
}

/// The last step, where the length is an odd power of two.
BRAGGD_VECTORISED void transform_pairs(std::span<BatchComplex> points) {
  for (std::size_t first = 0; first < points.size(); first += 2) {
    BatchComplex& a = points[first];
    BatchComplex& b = points[first + 1];
    const BatchFloat real = a.real - b.real, imaginary = a.imaginary - b.imaginary;
    a.real += b.real;
    a.imaginary += b.imaginary;
    b.real = real;
    b.imaginary = imaginary;
  }
}

/// Depth first, so that all but the first steps work within the first-level cache.
void transform_points(std::span<BatchComplex> points, std::span<const Twiddle> twiddles) {
  constexpr std::size_t points_in_cache = 256;  // 16 KiB
  std::size_t length = points.size();
  if (length > points_in_cache) {
    split_in_four(points, length, twiddles);
    for (std::size_t first = 0; first < length; first += length / 4)
      transform_points(points.subspan(first, length / 4), twiddles);
    return;
  }
  for (; length >= 4; length /= 4) split_in_four(points, length, twiddles);
  if (length == 2) transform_pairs(points);
}

}  // namespace

BatchFft::BatchFft(int length) : twiddles_(length), places_(length) {
  for (int k = 0; k < length; ++k) {
    const double angle = -2 * std::numbers::pi * k / length;
    twiddles_[k] = {static_cast<float>(std::cos(angle)), static_cast<float>(std::sin(angle))};
    places_[k] = places_[k / 2] / 2 + (k % 2) * (length / 2);  // k with its bits reversed
  }
}

void BatchFft::transform(std::span<BatchComplex> points) const { transform_points(points, twiddles_); }

}  // namespace braggd::cpu
