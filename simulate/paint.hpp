// Draws a simulated frame's spots and adds Poisson noise. The CPU and the GPU share this code.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numbers>

#include "crystal/spots/image_view.hpp"
#include "model/backend/renderer.hpp"
#include "support/random_bits.hpp"

namespace braggd {

/// A pixel's expected counts from spots. They are in fixed point, so that overlapping spots give the same sum
/// in any order.
using SpotCounts = unsigned long long;    // the type of CUDA's atomicAdd
constexpr float spot_count_steps = 4096;  // steps per count; rounding is far below the Poisson noise

/// Integrates a Gaussian spot over each pixel, and calls `deposit(pixel, counts)` for the pixels that fall to
/// this member of the team.
template <class Team, class Deposit>
BRAGGD_HD void paint_spot(const Scene& scene, const PaintedSpot& spot, Deposit deposit) {
  constexpr int radius_sigmas = 5;  // less than a millionth of the counts lie beyond this on each axis
  const int x = static_cast<int>(spot.centre.x);
  const int y = static_cast<int>(spot.centre.y);
  const float erf_scale = 1 / (std::numbers::sqrt2_v<float> * scene.spot_sigma_px);
  const auto fraction_in = [&](int pixel, float centre) {
    const float edge = static_cast<float>(pixel) - centre;
    return (std::erf((edge + 1) * erf_scale) - std::erf(edge * erf_scale)) / 2;
  };
  const ImageSize size = scene.format.size;
  for_each_pixel<Team>(
      PixelBox{x, y, x, y}.grown(1 + static_cast<int>(radius_sigmas * scene.spot_sigma_px)),
      [&](int px, int py) {
        if (px < 0 || py < 0 || px >= size.width || py >= size.height) return;
        const float counts = spot.counts * fraction_in(px, spot.centre.x) * fraction_in(py, spot.centre.y);
        deposit(py * size.width + px, static_cast<SpotCounts>(std::rint(counts * spot_count_steps)));
      });
}

/// Up to this mean, in counts, `poisson` inverts the cumulative distribution at one uniform deviate, so a
/// larger deviate never gives a smaller count. The time for that grows with the mean, so larger means use a
/// normal approximation.
constexpr float largest_exact_poisson_mean = 40;
constexpr int uniform_bits = 23;  // random bits in a uniform deviate: as many as a float's mantissa stores

/// A Poisson deviate, made from 64 random bits.
BRAGGD_HD inline float poisson(float mean, std::uint64_t bits) {
  const auto uniform = [&](int shift) {
    return (static_cast<float>((bits >> shift) % (1U << uniform_bits)) + 0.5F) / (1U << uniform_bits);
  };
  if (mean > largest_exact_poisson_mean) {
    // A normal deviate by the Box-Muller method, then the Cornish-Fisher term for the Poisson skew.
    const float z =
        std::sqrt(-2 * std::log(uniform(0))) * std::cos(2 * std::numbers::pi_v<float> * uniform(32));
    return std::max(std::floor(mean + z * std::sqrt(mean) + (z * z - 1) / 6 + 0.5F), 0.0F);
  }
  constexpr float negligible_probability = 1e-7F;  // about one step of the uniform deviate, 2^-23
  float count = 0;
  float probability = std::exp(-mean);
  // Rounding can make the probabilities sum to less than 1, so the search also stops far out in the tail.
  for (float left = uniform(0) - probability;
       left > 0 && (count < mean || probability > negligible_probability); left -= probability) {
    probability *= mean / ++count;
  }
  return count;
}

/// A pixel's recorded value, with noise. It is all ones in a module gap, or if the pixel overflows.
BRAGGD_HD inline std::uint32_t expose_pixel(const Scene& scene, int x, int y, SpotCounts spot_counts) {
  const ModuleLayout& modules = scene.modules;
  const std::uint32_t all_ones = scene.format.all_ones();
  if (x % (modules.width + modules.gap_x) >= modules.width ||
      y % (modules.height + modules.gap_y) >= modules.height) {
    return all_ones;
  }
  const float mean = scene.background + static_cast<float>(spot_counts) / spot_count_steps;
  const float counts = poisson(mean, random_bits(scene.seed, y * scene.format.size.width + x));
  return counts >= static_cast<float>(all_ones - 1) ? all_ones : static_cast<std::uint32_t>(counts);
}

}  // namespace braggd
