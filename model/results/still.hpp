// The stored crystals of a serial run or a grid scan, and the results of post-refining them.
#pragma once

#include "model/results/reflection.hpp"
#include "support/store.hpp"

namespace braggd {

/// One crystal on one frame.
struct Still {
  std::int64_t frame{};
  Mat3 a_matrix;  // primitive a*, b*, c*, in the laboratory frame
  Spread spread;
  Bravais bravais{};  // this and `conventional_cb_op` are judged from this frame alone
  Mat3 conventional_cb_op;
  int indexed_spots{};
  float rmsd_px{};
  float resolution{};                              // angstrom: the limit to which it was integrated
  float wavelength{};                              // angstrom, of its own shot
  std::int64_t first_reflection{}, reflections{};  // its range in StillsRun::reflections
};

struct StillsRun {
  Geometry geometry;
  float polarisation{};
  Stored<Still> stills;            // in frame order
  Stored<Reflection> reflections;  // whole or saturated, and indexed on their stills' A matrices

  /// Stills are handled this many at a time, which bounds the reflections that are in memory at once.
  static constexpr std::int64_t block_stills = 256;

  [[nodiscard]] std::vector<Reflection> reflections_of(const Still& still) const {
    return reflections.read(still.first_reflection, still.reflections);
  }
};

/// A crystal's post-refined parameters. A reflection's counts, corrected for polarisation and the sensor, are
///   I_merged * exp(log_scale - b_factor q^2 / 2) * partiality * w_ref / w
/// where w_ref is a constant, and w is the lattice point's width (crystal/serial/partiality.hpp).
struct CrystalFit {
  float log_scale{}, b_factor{};
  /// Two tilts, the shot's wavelength and two strains: the Ewald offset gains these times qx, qy, q^2,
  /// qx^2 - qy^2 and 2 qx qy.
  std::array<float, 5> offset_terms{};
  float log_point_sigma{};  // ln of a lattice point's sigma at the origin, in 1/angstrom
  float log_mosaicity{};    // ln of the mosaicity's sigma, in radians
  float log_bandwidth{};    // ln of the relative sigma of the beam's spectrum and of the crystal's strain
  float log_tails{};        // ln of how far the crystal's rocking curve is from a Gaussian
  std::array<float, 2>
      mosaic_anisotropy{};  // the mosaic variance's logarithm gains these times cos, sin 2 psi
  float error{};            // the relative error in intensity that the model leaves unexplained
};

struct PartialObservation {
  Vec3 q;
  float ewald_offset{};
  float intensity{}, variance{};
  float intensity_per_count{};              // the intensity that one count gives
  float reference{}, reference_variance{};  // from the running merge; 0 if that lacks the reflection
};

/// What is expected of a crystal before it is fitted.
struct CrystalPrior {
  CrystalFit typical;  // also the starting point of every fit
  CrystalFit sigmas;   // how far each parameter differs between crystals
};

struct CrystalBatch {
  std::vector<std::span<const PartialObservation>> crystals;  // each one's observations
  CrystalPrior prior;
};

/// A form is a set of crystals in a serial run whose cells agree.
struct CrystalForm {
  Bravais bravais{};
  Cell cell{};
  std::int64_t crystals{};
};

/// How one still's crystal enters the merge.
struct Placement {
  int form = -1;  // its position in the list of forms; -1 if it belongs to none
  Mat3 cb_op;     // from its own axes to those of its final indices
  bool merged{};
  CrystalFit fit;  // if it was not merged, only the widths mean anything
};

struct PlacedStills {
  StillsRun run;
  Stored<Placement> placements;    // one for each still
  std::vector<CrystalForm> forms;  // commonest first; only the first form is merged
};

}  // namespace braggd
