// Which screw axes the reflections along the rotation axes show.
#pragma once

#include <span>
#include <vector>

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/settings.hpp"

namespace braggd {

/// Those of `settings`, which all have these rotations, that the intensities allow, likeliest first. Where
/// they cannot decide, more screw axes go first, as they do among protein crystals.
std::vector<GroupSetting> allowed_settings(std::vector<GroupSetting> settings, const PointGroup& rotations,
                                           std::span<const Normalised> intensities);

}  // namespace braggd
