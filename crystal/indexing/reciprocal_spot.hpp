// A spot in reciprocal space, as indexing and refinement see it.
#pragma once

#include <span>
#include <vector>

#include "model/experiment/panels.hpp"
#include "model/experiment/spot_list.hpp"

namespace braggd {

/// All the vectors are rotated back to rotation angle 0.
struct ReciprocalSpot {
  Vec3 q;                         // the scattering vector, in 1/angstrom
  Vec3 ray;                       // unit vector of the diffracted beam: the Ewald sphere's normal
  Vec3 travel;                    // how far the rotation moves q during one frame; 0 for a still
  Vec3 per_fast_px, per_slow_px;  // how q changes if the detector moves by a pixel along its edges
  int spot{};                     // its place in the caller's list
  Vec3 per_x_px = per_fast_px, per_y_px = per_slow_px;  // the same, if the spot moves on its own panel
  int panel = -1;                                       // its number; -1 on a detector of one flat panel
};

/// The change of a spot's scattering vector if its position moves by `step_mm`. The result is
/// in the laboratory frame, and is not rotated back to angle 0.
Vec3 change_of_q(float wavelength, Vec3 position_mm, Vec3 step_mm);

ReciprocalSpot to_reciprocal_spot(const Experiment& experiment, const SpotCentroid& place);

/// The result is sorted by resolution, lowest first, as the indexing functions require.
std::vector<ReciprocalSpot> map_to_reciprocal_space(const Experiment& experiment,
                                                    std::span<const SpotCentroid> places);

std::vector<Vec3> scattering_vectors(std::span<const ReciprocalSpot> reciprocal_spots);

}  // namespace braggd
