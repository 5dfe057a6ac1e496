// The series' model as a worker sees it: immutable, and all that it needs besides the frame.
#pragma once

#include <bitset>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>

#include "model/experiment/bitmap.hpp"
#include "model/experiment/geometry.hpp"
#include "model/experiment/lattice.hpp"

namespace braggd {

/// Detectors write all ones both for a pixel that does not work and for one that overflowed.
/// A pixel in neither bitmap is judged frame by frame, by whether it lies inside a spot.
struct PixelMask {
  Bitmap masked;   // never used, whatever it reads
  Bitmap working;  // known to work, so all ones there means saturated
};

/// Which of the rings in crystal/indexing/ice.cpp.
using IceRings = std::bitset<16>;

/// What the series needs from each frame for its merge. It follows from the mode, once, as the series starts.
enum class Keep { nothing, rotation_frames, stills };

struct Snapshot {
  std::optional<Geometry> geometry;
  Goniometer goniometer;
  std::uint32_t saturation = std::numeric_limits<std::uint32_t>::max();  // the largest valid count
  std::shared_ptr<const PixelMask> mask;
  IceRings ice_rings;
  std::optional<KnownCrystal> given_cell;  // its orientation means nothing
  std::vector<KnownCrystal> learnt_cells;  // likewise; those that stills have shown, commonest first
  std::optional<KnownCrystal> other_cell;  // the one that most hits have, where the given cell does not fit
  bool searches_rarely{};  // many strong hits have had no lattice, so few frames are searched until one has
  bool provisional{};      // stills will be analysed again, once their cell and geometry are settled
  bool wants_crystal_spots{};  // the model is still refining the geometry
  Keep keep{};
  std::vector<KnownCrystal> tracked;  // a rotation's crystals as last seen, strongest first
  bool wants_background{};            // the model is still learning shadows
};

}  // namespace braggd
