// How to collect a rotation, and what to expect of it.
#pragma once

#include <string>

namespace braggd {

struct Strategy {
  double start_rad{}, range_rad{}, oscillation_rad{};
  double distance_mm{};
  double exposure_factor{};  // on the screening's dose for each degree
  double resolution{};       // angstrom
  double completeness{}, multiplicity{};
  double completeness_before{};  // of what the crystal's group already has
  std::string laue_group;
  bool laue_group_is_assumed{};  // it is the lowest that the lattice allows
  bool reaches_target{};
};

}  // namespace braggd
