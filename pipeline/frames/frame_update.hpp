// What one analysed frame adds to its series' merge and model (the mask, geometry, ice rings and lattices
// that are learnt from the frames).
#pragma once

#include <memory>
#include <optional>
#include <variant>
#include <vector>

#include "crystal/indexing/fractional_spots.hpp"
#include "crystal/indexing/geometry_fit.hpp"
#include "crystal/indexing/superlattice.hpp"
#include "crystal/spots/overloads.hpp"
#include "model/experiment/spot_list.hpp"
#include "model/results/snapshot.hpp"
#include "model/results/still.hpp"

namespace braggd {

/// Stills and their reflections, ready to be stored. Each `first_reflection` is an index into `reflections`
/// here, and not yet into the series' store.
struct StoredCrystals {
  std::vector<Still> stills;
  std::vector<Reflection> reflections;

  void append(const StoredCrystals& more) {
    for (Still still : more.stills) {
      still.first_reflection += std::ssize(reflections);
      stills.push_back(still);
    }
    reflections.insert(reflections.end(), more.reflections.begin(), more.reflections.end());
  }
};

struct RotationUpdate {
  Frame frame;                       // compressed; decoded again for integration
  std::vector<Spot> spots;           // with their shapes
  std::optional<Mat3> lab_a_matrix;  // the strongest lattice, as it stood in the middle of the frame
};

struct StillsUpdate {
  struct Sample {
    CrystalSpots spots;
    PixelPosition beam_centre;  // the beam centre with which the spots were indexed
  };

  StoredCrystals crystals;
  std::optional<Frame> to_redo;     // a hit that came before the cell and the geometry were settled
  std::optional<Sample> strongest;  // for refining the geometry
  bool provisional{};               // analysed before the cell and the geometry were settled
};

/// What lies between the reflections of a frame's strongest lattice.
struct FractionSample {
  KnownCrystal crystal;
  FractionalSpots spots;
  std::optional<ProbeSums> probes;
};

struct FrameUpdate {
  bool analysed{};  // a frame that was lost or shed adds nothing
  std::optional<Bitmap> invalid_pixels;
  std::vector<Spot> specks;  // too small to be spots, and on no lattice: perhaps hot pixels
  std::vector<std::uint32_t> background_bins;
  std::vector<RadialSum> radial_sums;
  PixelResponse response;  // with the read noise that the frame measured, if the snapshot wanted it
  FrameSpots spots;
  IceRings ice_rings;
  int lattices{};
  bool searched_hit{};             // the frame is a hit, and was searched for lattices
  std::optional<Mat3> other_cell;  // the A matrix of its lattice, if that does not have the given cell
  std::shared_ptr<const FractionSample> fractions;  // only from a series' first indexed frames
  OverloadCounts overloads;
  std::variant<std::monostate, RotationUpdate, StillsUpdate> kept;  // as the snapshot's `keep` asks
};

}  // namespace braggd
