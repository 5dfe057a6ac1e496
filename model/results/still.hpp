// The crystals of a serial run or a grid scan, as they are stored, and what merging makes of each.
#pragma once

#include "model/results/reflection.hpp"
#include "support/store.hpp"

namespace braggd {

/// One crystal on one frame.
struct Still {
  std::int64_t frame{};
  Mat3 a_matrix;  // primitive a*, b*, c*, as it stood in the beam
  Spread spread;
  Bravais bravais{};  // these two are what the frame alone says
  Mat3 conventional_cb_op;
  int indexed_spots{};
  float rmsd_px{};
  float resolution{};  // angstrom: as far as it was integrated
  std::int64_t first_reflection{}, reflections{};
};

struct StillsRun {
  Geometry geometry;
  float polarisation{};
  Stored<Still> stills;            // in frame order
  Stored<Reflection> reflections;  // those that were integrated whole, indexed on their stills' A matrices

  /// Calls `visit(stills, their reflections)` for those from `first` on, a few at a time.
  template <class Visit>
  void for_each_block(Visit visit, std::int64_t first = 0) const {
    constexpr std::int64_t block = 256;
    const auto with_reflections = [&](std::vector<Still> some) {
      const std::int64_t start = some.front().first_reflection;
      for (Still& still : some) still.first_reflection -= start;
      visit(some, reflections.read(start, some.back().first_reflection + some.back().reflections));
    };
    stills.for_each_block(with_reflections, first, block);
  }
};

/// What post-refinement finds of a crystal. A reflection's counts, corrected for polarisation and the sensor,
/// are its merged intensity times exp(log_scale - b_factor q^2 / 2), its partiality, and a width over its
/// own.
struct CrystalFit {
  float log_scale{}, b_factor{};
  std::array<float, 5> curvature{};  // adds to an Ewald offset, times qx, qy, qx^2, qy^2 and qx qy
  float log_point_sigma{},
      log_mosaic{};  // one sigma of a lattice point's width, in 1/angstrom and in radians
  float error{};     // relative: what that model leaves unexplained
};

struct PartialObservation {
  Vec3 q;
  float ewald_offset{};
  float intensity{}, variance{};
  float one_count{};                        // the intensity that a count stands for
  float reference{}, reference_variance{};  // the running merge; 0 if it has none
};

struct CrystalBatch {
  std::vector<PartialObservation> observations;
  std::vector<int> starts{0};  // each crystal's first, and then the end
  CrystalFit typical;          // where every fit starts, and what it is drawn to
};

/// Crystals whose cells agree.
struct CrystalForm {
  Bravais bravais{};
  Cell cell{};
  std::int64_t crystals{};
};

struct Placement {
  int form = -1;  // -1 if it belongs to none
  Mat3 cb_op;     // from its own axes to those of its final indices
  bool merged{};
  CrystalFit fit;  // if it was not merged, only the widths mean anything
};

struct PlacedStills {
  StillsRun run;
  Stored<Placement> placements;    // one for each still
  std::vector<CrystalForm> forms;  // commonest first; only that one is merged
};

}  // namespace braggd
