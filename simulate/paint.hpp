// One spot or one pixel of a simulated frame.
#pragma once

#include <algorithm>
#include <cstdint>
#include <numbers>

#include "crystal/spots/image_view.hpp"
#include "model/backend/renderer.hpp"
#include "support/random_bits.hpp"

namespace braggd {

/// Expected counts in fixed point, so that overlapping spots add up alike in any order.
using SpotCounts = unsigned long long;  // the type of CUDA's atomicAdd
constexpr float spot_count_steps = 4096;

/// Calls `deposit(pixel, counts)` for this team member's share of a spot.
template <class Team, class Deposit>
BRAGGD_HD void paint_spot(const Scene& scene, const PaintedSpot& spot, Deposit deposit) {
  const int x = static_cast<int>(spot.centre.x);
  const int y = static_cast<int>(spot.centre.y);
  const float per_width = 1 / (std::numbers::sqrt2_v<float> * scene.spot_sigma_px);
  const auto share = [&](int pixel, float centre) {
    const float edge = static_cast<float>(pixel) - centre;
    return (std::erf((edge + 1) * per_width) - std::erf(edge * per_width)) / 2;
  };
  const ImageSize size = scene.format.size;
  for_each_pixel<Team>(
      PixelBox{x, y, x, y}.grown(1 + static_cast<int>(5 * scene.spot_sigma_px)), [&](int px, int py) {
        if (px < 0 || py < 0 || px >= size.width || py >= size.height) return;
        const float counts = spot.counts * share(px, spot.centre.x) * share(py, spot.centre.y);
        deposit(py * size.width + px, static_cast<SpotCounts>(std::rint(counts * spot_count_steps)));
      });
}

/// Up to this mean, a count is walked to from one uniform deviate of this many bits, and never falls as that
/// rises.
constexpr float largest_walked_mean = 40;
constexpr int uniform_bits = 23;

BRAGGD_HD inline float poisson(float mean, std::uint64_t bits) {
  const auto uniform = [&](int shift) {
    return (static_cast<float>((bits >> shift) % (1U << uniform_bits)) + 0.5F) / (1U << uniform_bits);
  };
  if (mean > largest_walked_mean) {  // a normal deviate, with the Cornish-Fisher term for the skew
    const float z =
        std::sqrt(-2 * std::log(uniform(0))) * std::cos(2 * std::numbers::pi_v<float> * uniform(32));
    return std::max(std::floor(mean + z * std::sqrt(mean) + (z * z - 1) / 6 + 0.5F), 0.0F);
  }
  float count = 0;
  float probability = std::exp(-mean);
  // The second condition ends the walk where rounding leaves the probabilities short of one.
  for (float left = uniform(0) - probability; left > 0 && (count < mean || probability > 1e-7F);
       left -= probability) {
    probability *= mean / ++count;
  }
  return count;
}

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
