// A reflection of a rotation series: where it is predicted, the sums over its pixels, and its intensity.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "model/experiment/lattice.hpp"
#include "model/results/spot.hpp"

namespace braggd {

/// One lattice point's way through the Ewald sphere.
struct PredictedReflection {
  Miller index;  // in its sweep's primitive cell
  int sweep{};   // -1 for another crystal's, whose pixels are only kept clear of
  PixelPosition centre;
  Covariance shape;
  float frame{};         // its centre; 3.5 is the middle of frame 3
  float sigma_frames{};  // its width
  int first{}, last{};   // the frames that hold its signal, inclusive
  int flank{};           // on an ice ring: this many frames on either side give its pixels' background
  int region{};          // of the detector, by resolution shell and azimuth
  float correction{};    // Lorentz over polarisation and the sensor's efficiency

  [[nodiscard]] BRAGGD_HD bool is_on(std::int64_t number) const {
    return number >= first - flank && number <= last + flank;
  }
};

/// The predicted reflections on a few frames. Those that come near predicted reflection i are
/// `neighbours[first_neighbour[i]]` up to predicted reflection i + 1's.
struct ShoeboxPlan {
  std::vector<PredictedReflection> predictions;
  std::vector<int> first_neighbour, neighbours;
};

constexpr int profile_levels = 10;
constexpr int profile_regions = 32;

enum ReflectionFlag : std::uint8_t {
  has_masked_pixels = 1,  // a gap, a shadow, a bad pixel or the detector's edge
  has_saturated_pixels = 2,
  has_overlap = 4,
  is_on_ice = 8,
  lacks_background = 16,
};

/// The pixels of a shoebox on which the profile has about one height.
struct ProfileLevel {
  float counts{}, pixels{};
  float profile{};  // the Gaussian's sum over them
  float flank_counts{}, flank_pixels{};
};

/// All that a fit needs of a shoebox. They are sums, so any worker can add any frame's share.
struct ShoeboxSums {
  std::array<ProfileLevel, profile_levels> levels{};  // from the peak outwards
  float ring_counts{}, ring_pixels{};
  float whole_profile{};  // over the lost pixels too
  float partiality{};     // the share of its predicted reflection that these frames saw
  int flags{};
};

/// What strong reflections hold at each level, over what the Gaussian puts there.
using ProfileCorrection = std::array<float, profile_levels>;
using ProfileCorrections = std::array<ProfileCorrection, profile_regions>;

/// In counts, uncorrected, and for the pixels and frames that were seen.
struct ShoeboxIntensity {
  float box_sum{}, box_sigma{};
  float fitted{}, fitted_sigma{};
  float background{};  // counts a pixel
  float partiality{};  // the share of the reflection that its frames saw
  float recorded{};    // the share that its usable pixels saw, on those frames
  int flags{};
};

struct SweepReflection {
  PredictedReflection prediction;
  ShoeboxIntensity intensity;
};

}  // namespace braggd
