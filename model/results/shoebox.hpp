// A reflection of a rotation series: where it is predicted, the sums over its pixels, and its intensity.
#pragma once

#include <array>
#include <cstdint>
#include <vector>

#include "model/experiment/lattice.hpp"
#include "model/results/spot.hpp"

namespace braggd {

/// One passage of a lattice point through the Ewald sphere, and the extent of its shoebox.
struct PredictedReflection {
  Miller index;  // in its sweep's primitive cell
  int sweep{};   // -1 for a reflection of another lattice, which serves only to exclude overlapped pixels
  PixelPosition centre;
  Covariance shape;
  float frame{};         // its centre; 3.5 is the middle of frame 3
  float sigma_frames{};  // the standard deviation of its rocking curve
  int first{}, last{};   // the frames that hold its signal, inclusive
  int flank{};   // on an ice ring, this many frames on each side give its pixels' background; otherwise 0
  int region{};  // its profile region on the detector, by resolution shell and azimuth
  float correction{};  // 1 / (Lorentz factor * polarisation factor * the sensor's efficiency)

  [[nodiscard]] BRAGGD_HD bool is_on(std::int64_t number) const {
    return number >= first - flank && number <= last + flank;
  }
};

/// The predicted reflections on a few frames, and which of them may overlap. The neighbours of prediction i
/// are `neighbours[j]`, for j from `first_neighbour[i]` up to but not including `first_neighbour[i + 1]`.
struct ShoeboxPlan {
  std::vector<PredictedReflection> predictions;
  std::vector<int> first_neighbour, neighbours;
};

/// A shoebox's pixels are pooled into this many levels of profile height, at a cost of about 1 % in
/// precision.
constexpr int profile_levels = 10;
/// Each region of the detector learns its own profile. There are 4 resolution shells of 8 azimuths each.
constexpr int profile_regions = 32;

enum ReflectionFlag : std::uint8_t {
  has_masked_pixels = 1,  // a gap, a shadow, a bad pixel or the detector's edge
  has_saturated_pixels = 2,
  has_overlap = 4,
  is_on_ice = 8,
  lacks_background = 16,
};

/// Sums over one level of a shoebox: the usable pixels at which the profile has about the same height.
struct ProfileLevel {
  float counts{}, pixels{};
  float profile{};                       // the Gaussian's sum over these pixels
  float flank_counts{}, flank_pixels{};  // from the flanking frames, for a reflection on an ice ring
};

/// All that profile fitting needs from a shoebox. The fields are sums, so any worker can add any frame's
/// part.
struct ShoeboxSums {
  std::array<ProfileLevel, profile_levels> levels{};  // from the peak outwards
  float ring_counts{}, ring_pixels{};                 // of the background ring
  float whole_profile{};  // the Gaussian's sum over all signal pixels, usable or not
  float partiality{};     // the fraction of the rocking curve that lies on the summed frames
  int flags{};
};

/// For each level, the counts that strong reflections have there, over the counts that the Gaussian predicts.
using ProfileCorrection = std::array<float, profile_levels>;
using ProfileCorrections = std::array<ProfileCorrection, profile_regions>;

/// A shoebox's intensities in counts. They are uncorrected, and cover only the usable pixels and frames.
struct ShoeboxIntensity {
  float box_sum{}, box_sigma{};
  float fitted{}, fitted_sigma{};
  float background{};  // counts per pixel
  float partiality{};  // the fraction of the rocking curve that lies on the summed frames
  float recorded{};    // the fraction of the whole reflection that lies on usable pixels of those frames
  int flags{};
};

struct SweepReflection {
  PredictedReflection prediction;
  ShoeboxIntensity intensity;
};

}  // namespace braggd
