// Determines screw axes from the systematic absences among the axial reflections.
#pragma once

#include <span>
#include <vector>

#include "crystal/symmetry/normalise.hpp"
#include "crystal/symmetry/settings.hpp"

namespace braggd {

/// Returns the `settings` that the intensities allow, likeliest first. All the settings must have the point
/// group `rotations`. Where the intensities cannot decide, settings with more screw axes come first, because
/// they are commoner among protein crystals. A reflection that is weak only as its `expected` value is, as in
/// the weak class of a pseudo-translation, does not look absent.
std::vector<GroupSetting> allowed_settings(std::vector<GroupSetting> settings, const PointGroup& rotations,
                                           std::span<const Normalised> intensities);

}  // namespace braggd
