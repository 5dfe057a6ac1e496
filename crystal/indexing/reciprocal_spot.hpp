// A spot in reciprocal space, as indexing and refinement see it.
#pragma once

#include <span>
#include <vector>

#include "model/experiment/spot_list.hpp"

namespace braggd {

/// The vectors are those at rotation angle 0.
struct ReciprocalSpot {
  Vec3 q;                         // the scattering vector, in 1/angstrom
  Vec3 ray;                       // unit vector of the diffracted beam: the Ewald sphere's normal
  Vec3 travel;                    // how far q moves during the exposure
  Vec3 per_fast_px, per_slow_px;  // how q changes if the spot moves by a pixel
  int spot{};                     // its place in the caller's list
};

/// How the scattering vector, at the spot's own angle, changes if its place on the detector moves by
/// `step_mm`.
Vec3 change_of_q(const Geometry& geometry, PixelPosition at, Vec3 step_mm);

ReciprocalSpot to_reciprocal_spot(const Experiment& experiment, const SpotPlace& place);

/// Sorted by resolution, lowest first, as everything that takes spots expects.
std::vector<ReciprocalSpot> map_to_reciprocal_space(const Experiment& experiment,
                                                    std::span<const SpotPlace> places);

std::vector<Vec3> scattering_vectors(std::span<const ReciprocalSpot> reciprocal_spots);

}  // namespace braggd
