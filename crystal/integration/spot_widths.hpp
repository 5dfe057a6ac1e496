// The model of a sweep's reflections: their widths on the detector and in rotation, and any split.
#pragma once

#include <vector>

#include "crystal/integration/ewald_crossings.hpp"
#include "model/results/reflection.hpp"
#include "model/results/shoebox.hpp"

namespace braggd {

/// How a reflection moves when its crystal is turned a little. Each member is a gradient by the rotation
/// vector, in radians at spindle angle 0.
struct TurnResponse {
  Vec3 x_px, y_px, frames;

  TurnResponse() = default;
  TurnResponse(const Experiment& experiment, const Crossing& crossing);

  /// The shift in x, y and frame.
  [[nodiscard]] Vec3 to(Vec3 turn_rad) const {
    return {dot(x_px, turn_rad), dot(y_px, turn_rad), dot(frames, turn_rad)};
  }
};

/// How far a spot moves around the beam for each frame, as the mosaic's blocks diffract one after another.
PixelPosition slide_of(const Experiment& experiment, const Crossing& crossing);

struct SpotWidths {
  SpotShape shape;
  float point_sigma{};    // 1/angstrom: a lattice point's width due to the finite mosaic blocks
  float mosaic_rad{};     // one sigma: mosaic spread and the beam's divergence
  float tail_share{};     // the fraction of a rocking curve that is in its wider tails
  float slide_share = 1;  // of `slide_of`: only mosaic blocks slide, and a width may have other causes
  float second_share{};   // the smaller piece's fraction of a split crystal; 0 if the crystal is whole
  Vec3 split_rad;         // the rotation vector from the larger piece to the smaller

  [[nodiscard]] PixelPosition learnt_slide(PixelPosition whole_px) const {
    return {slide_share * whole_px.x, slide_share * whole_px.y};
  }

  /// The standard deviation of a rocking curve's core, in frames.
  [[nodiscard]] float sigma_frames(const Crossing& crossing) const {
    return std::sqrt(square(point_sigma) + square(mosaic_rad * crossing.inverse_d)) / crossing.speed;
  }
};

/// A strong reflection, as the spots that were found near its predicted position.
struct RockingCurve {
  struct Part {
    int frame{};
    float counts{};
    PixelPosition centre;
    Covariance moments;
    bool is_stray{};  // the spot fits so badly that it must belong to something else
  };

  Crossing crossing;
  TurnResponse response;
  PixelPosition slide_px;
  std::vector<Part> parts;  // in frame order
  float total{};
  std::vector<int> blank_frames;  // the frames just before and after `parts`, on which no spot was found
  float faint_counts{};           // the counts that a spot may have and still be missed
};

/// The curves of a few degrees of a sweep.
struct SectorCurves {
  std::vector<RockingCurve> curves;
  /// From the tracked lattice to a split crystal's larger piece. The tracked lattice may lie between the two.
  Vec3 offset_rad;
};

}  // namespace braggd
