#include "crystal/indexing/directions.hpp"

#include <numbers>
#include <vector>

namespace braggd {
namespace {

/// A Fibonacci spiral: equal steps in z are equal steps in area.
std::vector<Vec3> spiral_over_hemisphere() {
  const double golden_angle = std::numbers::pi * (3 - std::sqrt(5.0));
  std::vector<Vec3> directions;
  directions.reserve(direction_count);
  for (int i = 0; i < direction_count; ++i) {
    const double z = (i + 0.5) / direction_count;
    const double radius = std::sqrt(1 - z * z);
    directions.push_back({static_cast<float>(radius * std::cos(i * golden_angle)),
                          static_cast<float>(radius * std::sin(i * golden_angle)), static_cast<float>(z)});
  }
  return directions;
}

Mat3 covariance_of(std::span<const Vec3> vectors) {
  const float share = 1 / static_cast<float>(vectors.size());
  Vec3 mean;
  for (const Vec3 vector : vectors) mean = mean + vector * share;
  Mat3 covariance;
  for (const Vec3 vector : vectors) covariance = covariance + outer(vector - mean, vector - mean) * share;
  return covariance;
}

}  // namespace

std::span<const Vec3> search_directions() {
  static const std::vector<Vec3> directions = spiral_over_hemisphere();
  return directions;
}

HistogramLayout plan_histogram(std::span<const Vec3> scattering_vectors, float longest) {
  constexpr float padding = 1.5F;            // adds empty bins, so that the spectrum is sampled finely enough
  constexpr float highest_frequency = 0.4F;  // cycles per bin; binning damps such a peak by a quarter
  // In 1/angstrom. It keeps the histogram's range above zero.
  constexpr float least_q = 1e-3F;
  float largest_q = least_q;
  for (const Vec3 vector : scattering_vectors) largest_q = std::max(largest_q, norm(vector));
  const float range = 2 * largest_q * padding;

  const auto* fitting = std::ranges::find_if(histogram_lengths, [&](int bins) {
    return highest_frequency * static_cast<float>(bins) >= longest * range;
  });
  const int bins = fitting == histogram_lengths.end() ? histogram_lengths.back() : *fitting;
  // A lattice vector of length L gives a peak at L * range cycles over the histogram.
  const float last = std::min(longest * range, highest_frequency * static_cast<float>(bins));
  return {bins, static_cast<float>(bins) / range, static_cast<int>(last), covariance_of(scattering_vectors)};
}

}  // namespace braggd
