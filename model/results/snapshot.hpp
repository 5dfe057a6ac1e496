// What a worker needs to know about a series in order to analyse one of its frames.
#pragma once

#include <bitset>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>

#include "model/experiment/bitmap.hpp"
#include "model/experiment/geometry.hpp"
#include "model/experiment/lattice.hpp"
#include "model/results/radial_profile.hpp"
#include "model/results/spot.hpp"

namespace braggd {

/// Detectors write all ones both for a pixel that does not work and for one that overflowed.
/// A pixel in neither bitmap is judged frame by frame, by whether it lies inside a spot.
struct PixelMask {
  Bitmap masked;   // never used, whatever it reads
  Bitmap working;  // known to work, so all ones there means saturated
};

/// One bit for each of the ice rings in crystal/indexing/ice.cpp.
using IceRings = std::bitset<16>;

/// What must be kept from each frame for the merge. The series' mode fixes it when the series starts.
enum class Keep { nothing, rotation_frames, stills };

/// A snapshot is an immutable copy of what has been learnt about a series. A new one is made at each
/// checkpoint, which is a fixed frame number, so that results do not depend on timing.
struct Snapshot {
  std::optional<Geometry> geometry;
  Goniometer goniometer;
  std::uint32_t saturation = std::numeric_limits<std::uint32_t>::max();  // the largest valid count
  SpotThresholds thresholds;
  bool wants_read_noise{};  // it was not given, so frames with negative noise must measure it
  RadialShells radial_shells;
  std::shared_ptr<const PixelMask> mask;
  IceRings ice_rings;                        // the rings whose spots are kept out of indexing
  IceRings ice_background;                   // the rings that integration must allow for
  std::optional<KnownCrystal> given_cell;    // only its cell and symmetry are used, and not its orientation
  std::vector<KnownCrystal> learnt_cells;    // likewise: the cells found in stills, commonest first
  std::optional<KnownCrystal> other_cell;    // the cell of most hits, if the given cell does not fit them
  std::optional<Superlattice> superlattice;  // lattices with its strong cell are given its larger one
  bool wants_fractions{};  // unindexed spots are still being counted at halves and thirds of the indices
  bool wants_probes{};     // those places are also being integrated
  /// Many strong hits have failed to index, so few frames are tried until one succeeds.
  bool searches_rarely{};
  bool provisional{};          // stills will be analysed again, once their cell and geometry are settled
  bool wants_crystal_spots{};  // the geometry is refined from stills
  Keep keep{};
  std::vector<KnownCrystal> tracked;  // a rotation's crystals as last seen, strongest first
  bool wants_background{};            // shadows are still being looked for

  [[nodiscard]] SpotThresholds thresholds_for(const ImageFormat& format) const {
    SpotThresholds own = thresholds;
    own.response.zero_level = static_cast<int>(format.zero_level());
    return own;
  }

  [[nodiscard]] bool wants_profiles() const { return geometry && radial_shells.count > 0; }

  /// The geometry, which there must be, with this shot's wavelength.
  [[nodiscard]] Geometry geometry_for(const Frame& frame) const {
    Geometry own = *geometry;
    own.wavelength *= frame.wavelength_ratio;
    return own;
  }

  /// Empty for one flat panel.
  [[nodiscard]] std::span<const Panel> panels() const {
    return geometry ? GeometryView(*geometry).panels : std::span<const Panel>();
  }
};

}  // namespace braggd
