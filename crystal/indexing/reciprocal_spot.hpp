// Maps spots from the detector to reciprocal space.
#pragma once

#include <span>
#include <vector>

#include "model/experiment/panels.hpp"
#include "model/experiment/spot_list.hpp"
#include "model/results/mixture.hpp"

namespace braggd {

/// The change of a spot's scattering vector if its position moves by `step_mm`. The result is
/// in the laboratory frame, and is not rotated back to angle 0.
Vec3 change_of_q(float wavelength, Vec3 position_mm, Vec3 step_mm);

ReciprocalSpot to_reciprocal_spot(const Experiment& experiment, const SpotCentroid& place);

/// The result is sorted by resolution, lowest first, as the indexing functions require.
std::vector<ReciprocalSpot> map_to_reciprocal_space(const Experiment& experiment,
                                                    std::span<const SpotCentroid> places);

std::vector<Vec3> scattering_vectors(std::span<const ReciprocalSpot> reciprocal_spots);

}  // namespace braggd
