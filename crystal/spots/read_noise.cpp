// Only pixels with no photon can be negative, so those form one half of a Gaussian about 0.
#include "crystal/spots/read_noise.hpp"

#include <cmath>
#include <cstdint>
#include <vector>

#include "crystal/spots/image_view.hpp"

namespace braggd {
namespace {

/// How many pixels have 0 counts, -1, -2 and so on. A pixel that equals both its neighbours above and to the
/// left is left out if it is negative, since gaps that the mask lacks may be filled with a negative flag.
std::vector<double> negative_histogram(ByteSpan pixels, const ImageFormat& format, const Bitmap& masked) {
  std::vector<double> histogram(format.zero_level() + 1);
  const auto value_at = [&](int x, int y) { return pixel_value(pixels.data(), format, x, y); };
  for_each_pixel<Solo>({1, 1, format.size.width - 1, format.size.height - 1}, [&](int x, int y) {
    const std::uint32_t value = value_at(x, y);
    if (value > format.zero_level() || masked.view().at(x, y)) return;
    if (value == format.zero_level() || value != value_at(x - 1, y) || value != value_at(x, y - 1))
      ++histogram[format.zero_level() - value];
  });
  return histogram;
}

}  // namespace

float read_noise_of(ByteSpan pixels, const ImageFormat& format, const Bitmap& masked) {
  constexpr int rounds = 8;              // of clipping; each brings the limit nearer to the Gaussian
  constexpr double clipping_sigmas = 4;  // pixels further out are bad
  constexpr int fewest_pixels = 100;     // a brighter image has too few pixels with no photon
  std::vector<double> histogram = negative_histogram(pixels, format, masked);
  histogram.front() /= 2;  // the other half of the zeros belongs to the Gaussian's positive side
  double sigma = format.zero_level();
  for (int round = 0; round < rounds; ++round) {
    double count = 0, squares = 0;
    for (int depth = 0; depth < std::ssize(histogram) && depth <= clipping_sigmas * sigma + 1; ++depth) {
      count += histogram[depth];
      squares += histogram[depth] * square(depth);
    }
    sigma = count < fewest_pixels ? 0 : std::sqrt(squares / count);
  }
  return static_cast<float>(sigma);
}

}  // namespace braggd
