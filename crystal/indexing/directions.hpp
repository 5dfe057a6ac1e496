// The arithmetic of the one-dimensional FFT search, for one spot or one spectrum (Steller, Bolotovsky and
// Rossmann 1997, doi:10.1107/S0021889897008777). The spots' scattering vectors are projected on a direction,
// and a periodicity in the projections reveals a real-space lattice vector.
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>
#include <span>

#include "model/backend/lattice_search.hpp"

namespace braggd {

/// `direction_count` unit vectors, spread evenly over the hemisphere z > 0.
std::span<const Vec3> search_directions();

/// The shortest histogram that holds these vectors and resolves lattice vectors up to `longest` angstrom.
HistogramLayout plan_histogram(std::span<const Vec3> scattering_vectors, float longest);

/// The searched directions are about a degree apart, so a lattice vector shows only in spots that lie within
/// about this many of its lattice planes from the origin.
constexpr float usual_planes = 68;

/// `scaled_direction` is the direction times `bins_per_unit`. The layout keeps the result in range.
BRAGGD_HD inline int histogram_bin(Vec3 scaled_direction, Vec3 scattering_vector, int bins) {
  return static_cast<int>(dot(scaled_direction, scattering_vector) + 0.5F * static_cast<float>(bins));
}

/// The standard deviation of the spots' projections on `vector`. For a real-space lattice vector, the unit is
/// the spacing of its lattice planes.
BRAGGD_HD inline float planes_spanned(const Mat3& covariance, Vec3 vector) {
  return std::sqrt(std::max(dot(vector, covariance * vector), 0.0F));
}

/// If `planes_spanned` is less than this, the spots lie on one or two planes whether or not there is a
/// lattice. That happens along the beam, because a still's spots lie on a nearly flat cap of the Ewald
/// sphere.
constexpr float fewest_planes = 0.6F;
constexpr float shortest_lattice_vector = 4;  // angstrom: shorter than any macromolecular cell edge

struct PowerPair {
  float first{}, second{};
};

/// Two histograms share one complex transform, as its real and imaginary parts. Each histogram's power at a
/// frequency follows from the transform's values at that frequency and at its negative.
template <class Complex>
BRAGGD_HD PowerPair separate_powers(const Complex& own, const Complex& opposite) {
  return {(square(own.x + opposite.x) + square(own.y - opposite.y)) * 0.25F,
          (square(own.x - opposite.x) + square(own.y + opposite.y)) * 0.25F};
}

/// The highest local maximum of one direction's `power(frequency)`. `Team` is the set of threads that share
/// the loop (support/portable.hpp).
template <class Team, class Power>
BRAGGD_HD DirectionPeak find_peak(Power power, Vec3 direction, const HistogramLayout& layout) {
  constexpr int frequency_bits = 0x1FFF;  // 13 bits hold any frequency of the longest histogram
  // Guards against division by zero.
  constexpr float least_divisor = 1e-6F;
  const float length_step = layout.bins_per_unit / static_cast<float>(layout.bins);
  const float spread = std::max(planes_spanned(layout.covariance, direction), least_divisor);
  const float shortest = std::max(fewest_planes / spread, float{shortest_lattice_vector});
  const auto lowest = static_cast<int>(std::min(shortest / length_step, static_cast<float>(layout.bins)));

  // A power's leading bits and its frequency share one integer, so that the loop has no branch. Of peaks
  // within a thousandth of each other, the shorter vector may win.
  int best = 0;
  for (int frequency = 1 + lowest + Team::rank(); frequency <= layout.last_frequency;
       frequency += Team::size) {
    const float below = power(frequency - 1), here = power(frequency), above = power(frequency + 1);
    int bits = 0;
    memcpy(&bits, &here, sizeof bits);
    const int rank = (bits | frequency_bits) - frequency;
    best = std::max(best, (here >= below ? rank : 0) & (here > above ? rank : 0));
  }
  best = Team::max(best);
  if (best == 0) return {};

  const int found = ~best & frequency_bits;
  const float left = std::sqrt(power(found - 1));
  const float middle = std::sqrt(power(found));
  const float right = std::sqrt(power(found + 1));
  // Interpolate the peak's position and height with a parabola through the three amplitudes.
  const float vertex = 0.5F * (right - left) / std::max(2 * middle - left - right, least_divisor);
  return {(static_cast<float>(found) + vertex) * length_step, middle + 0.25F * (right - left) * vertex};
}

}  // namespace braggd
