// A rotation's results as they are read back from its folder, to be exported to another program.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "model/results/merged.hpp"
#include "model/results/shoebox.hpp"

namespace braggd {

struct IntegratedReflection {
  Miller index;
  float frame{};  // 3.5 is the middle of frame 3
  PixelPosition centre;
  Intensity summed, fitted;  // counts, on the pixels and frames that were recorded
  float background{};        // counts per pixel
  float partiality{}, recorded{}, correction{};
  float profile_error{};  // as in ShoeboxIntensity
  int flags{};            // of ReflectionFlag
  Intensity scaled;       // as in unmerged.mtz; its sigma is 0 if the merge did not use the reflection

  /// Whether enough of it was measured for another program to scale it.
  [[nodiscard]] bool is_usable() const {
    constexpr float least_recorded = 0.5F;  // below this, most of the intensity would be extrapolated
    return fitted.sigma > 0 && recorded >= least_recorded && (flags & (lacks_background | is_shadowed)) == 0;
  }
};

struct IntegratedSweep {
  Sweep sweep;  // its `a_matrix` is that of the reflections' indices
  std::string space_group = "P 1";
  Cell cell{};  // with the space group's symmetry
  bool is_scaled{};
  std::vector<IntegratedReflection> reflections;
};

struct IntegratedSeries {
  std::string id;
  std::string settings;                 // JSON text
  std::string image_file;               // the master file or the first CBF file; empty if it is not known
  float polarisation{};                 // the horizontally polarised fraction
  std::vector<IntegratedSweep> sweeps;  // the one with the most reflections first
};

}  // namespace braggd
