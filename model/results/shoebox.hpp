// A reflection's shoebox: where it is predicted, the sums over its pixels, and its intensity. A still's
// shoebox is one frame deep.
#pragma once

#include <array>
#include <vector>

#include "model/experiment/lattice.hpp"
#include "model/results/spot.hpp"

namespace braggd {

/// Where the smaller piece of a split crystal puts its part of a reflection, relative to the larger piece.
struct SecondPiece {
  float share{};  // of the intensity; 0 if the crystal is whole
  PixelPosition shift_px;
  float shift_frames{};
};

/// One passage of a lattice point through the Ewald sphere, and the extent of its shoebox.
struct PredictedReflection {
  Miller index;  // in its sweep's primitive cell
  int sweep{};   // -1 for a lattice with another cell, which is integrated only to resolve overlaps
  PixelPosition centre;
  Covariance shape;
  float frame{};           // its centre; 3.5 is the middle of frame 3
  float sigma_frames{};    // the standard deviation of its rocking curve's core; 0 on a still
  float tail_share{};      // the fraction of its rocking curve that is in the wider tails
  PixelPosition slide_px;  // for each frame: near the spindle, a spot moves along its ring as it passes
  SecondPiece second;
  int first{}, last{};  // the frames that hold its signal, inclusive
  /// On an ice ring, the background comes from flanks. In a rotation they are this many frames on each side,
  /// and on a still this many copies of the spot on each side along the ring. Off the rings it is 0.
  int flank{};
  float radius{}, azimuth{};     // as fractions of the detector's largest 1/d, and of a turn about the beam
  float correction{};            // 1 / (Lorentz factor * polarisation factor * the sensor's efficiency)
  PixelPosition from_beam;       // as in SpotPlace; a still's flanks follow the ring about it
  PixelBox panel = any_image();  // its shoebox ends at this box's edges
};

/// The extent of a shoebox on the detector, in standard deviations of the spot.
struct ShoeboxRadii {
  float signal{}, ring_inner{}, ring_outer{};  // the ring gives the background
};

/// The predicted reflections on a few frames, and which of them lie close together. The neighbours of
/// prediction i are `neighbours[j]`, for j from `first_neighbour[i]` up to `first_neighbour[i + 1]`. Those
/// that may share signal pixels with it come first. They are its overlaps, and are numbered from
/// `first_overlap[i]` up to `first_overlap[i + 1]`.
struct ShoeboxPlan {
  std::vector<PredictedReflection> predictions;
  std::vector<int> first_neighbour, neighbours, first_overlap;
  ShoeboxRadii radii;
};

/// A shoebox's pixels are pooled into this many levels of profile height, at a cost of about 1 % in
/// precision.
constexpr int profile_levels = 12;

enum ReflectionFlag : std::uint8_t {
  has_masked_pixels = 1,  // a gap, a shadow, a bad pixel or the detector's edge
  has_saturated_pixels = 2,
  has_overlap = 4,
  is_on_ice = 8,
  lacks_background = 16,
  has_zinger = 32,
  is_shadowed = 64,  // by something that the mask does not have, such as the goniometer
};

/// Sums over pixels at which a reflection's profile has about the same height.
struct PixelPool {
  float counts{}, pixels{};  // counts are photons, here and in all that follows
  float profile{};           // the sum of the modelled profile's heights, where its peak is 1
  /// In a level, the same sum over the pixels that are lost or shared. In an overlap, the sum of the
  /// neighbour's heights.
  float other_profile{};
};

struct FlankPool {
  float counts{}, pixels{};
};

/// All that profile fitting needs from the pixels that a shoebox has to itself. The fields are sums, so any
/// worker can add any frame's part.
struct ShoeboxSums {
  std::array<PixelPool, profile_levels> levels{};  // from the peak outwards
  std::array<FlankPool, profile_levels> flanks{};  // the background of each level, on an ice ring
  float ring_counts{}, ring_pixels{};              // of the background ring
  float partiality{};  // the fraction of the rocking curve that lies on the summed frames
  int flags{};
  int saturated_levels{};  // a bit for each level that has a saturated pixel
};

/// The pixels that a shoebox shares with one neighbour, pooled by three ranges of each profile's height.
using OverlapSums = std::array<PixelPool, 9>;

/// The sums for a ShoeboxPlan.
struct PlanSums {
  std::vector<ShoeboxSums> shoeboxes;  // one for each prediction
  std::vector<OverlapSums> overlaps;
};

/// A shoebox's intensities. They are uncorrected, and cover only the usable pixels and frames.
struct ShoeboxIntensity {
  float box_sum{}, box_sigma{};
  float fitted{}, fitted_sigma{};
  float background{};  // counts per pixel
  float partiality{};  // the fraction of the rocking curve that lies on the summed frames
  float recorded{};    // the fraction of the whole reflection that lies on usable pixels of those frames
  int flags{};
  float profile_error{};  // the relative error of `fitted` / `recorded` that is due to the profile
};

struct SweepReflection {
  PredictedReflection prediction;
  ShoeboxIntensity intensity;
};

}  // namespace braggd
