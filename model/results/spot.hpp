// What spot finding returns.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "model/experiment/bitmap.hpp"
#include "model/experiment/geometry.hpp"
#include "model/results/radial_profile.hpp"

namespace braggd {

/// A symmetric 2 x 2 matrix of second moments, in square pixels.
struct Covariance {
  float xx{}, xy{}, yy{};
};

/// How a decoded pixel's value follows from its photons.
struct PixelResponse {
  float gain = 1;      // counts per photon
  float read_noise{};  // counts, r.m.s.
  int zero_level{};    // the value of a pixel with no counts

  /// A value's variance is the gain times its height above this level. Counts that are measured from here are
  /// therefore as noisy as if they were all photons, and need no other allowance for the read noise.
  [[nodiscard]] BRAGGD_HD float poisson_origin() const {
    return static_cast<float>(zero_level) - read_noise * read_noise / gain;
  }
};

/// The spot finder's settings.
struct SpotThresholds {
  float strong_sigmas = 3;  // DIALS's sigma_strong, at its default
  int fewest_pixels = 3;    // smaller groups of strong pixels are mostly noise, hot pixels or cosmic rays
  PixelResponse response;
};

struct Spot {
  PixelPosition centre;
  float intensity{};   // counts above the background; too low if `saturated`
  float halo{};        // counts above the background in the pixels just outside the spot
  float background{};  // counts per pixel, from the response's Poisson origin
  Covariance shape;
  int pixels{};
  bool saturated{};
};

/// Whole-image sums. They are integers, so the order in which they are added does not matter.
struct PixelTotals {
  std::uint64_t background_counts{};
  std::uint64_t background_pixels{};
  std::uint64_t saturated_pixels{};
  bool operator==(const PixelTotals&) const = default;
};

/// What the spot finder returns for one frame.
struct FoundSpots {
  std::string fault;  // why the frame could not be decoded; empty if it could
  std::vector<Spot> spots;
  std::vector<Spot> specks;  // bright, but too small to be spots: hot pixels are among them
  PixelTotals totals;
  /// The frame's invalid pixels; set only if the frame shows a new pixel to be working.
  std::optional<Bitmap> invalid;
  /// One sum for each shell, over the pixels that are valid and in no spot; empty if no profile is wanted.
  std::vector<RadialSum> radial_sums;
  std::shared_ptr<const DeviceCopy> device_copy;  // of a frame that will be decoded again; it may be null
};

}  // namespace braggd
