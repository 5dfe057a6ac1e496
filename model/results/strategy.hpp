// How to collect a rotation, and what to expect of it.
#pragma once

#include <string>

namespace braggd {

struct Strategy {
  int start_deg{}, range_deg{};
  double oscillation_deg{};
  double widest_oscillation_deg{};  // on wider frames, reflections would overlap
  double distance_mm{};
  double exposure_factor{};  // of one frame's photons, over those of a screening frame
  double resolution{};       // angstrom
  double completeness{}, multiplicity{};
  double completeness_before{};  // of what the crystal's group already has
  std::string laue_group;
  bool laue_group_is_assumed{};  // it is the lowest that the lattice allows
  bool reaches_target{};
};

}  // namespace braggd
