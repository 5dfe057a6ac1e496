// Spot lists with known truth, made without images and without the code that is under test.
#pragma once

#include "crystal/indexing/list_indexer.hpp"
#include "tests/support/support.hpp"

namespace braggd::test {

/// A 4M detector that faces the beam, with `d_min` at its edge.
Experiment experiment_to(float d_min, double step_deg = 0);

/// A random cell of this lattice that is clearly of no higher symmetry, with edges of about `size` angstrom.
Cell random_cell(Bravais bravais, double size, std::mt19937& random);

/// A space group that has this lattice.
std::string space_group_of(Bravais bravais);

/// Primitive a*, b*, c* in a random orientation.
Mat3 random_crystal(const Cell& cell, Bravais bravais, std::mt19937& random);

/// About `count` spots, with an error of 0.2 pixels, from the frames in [first_frame, end_frame).
std::vector<SpotCentroid> spots_of(const Mat3& a_matrix, const Experiment& experiment, std::size_t count,
                                   std::mt19937& random, int first_frame = 0, int end_frame = 1);

std::vector<SpotCentroid> random_spots(const Experiment& experiment, std::size_t count, std::mt19937& random);
std::vector<SpotCentroid> ice_spots(const Experiment& experiment, std::size_t count, std::mt19937& random);

/// The same experiment as a stale header states it.
Experiment with_errors(Experiment truth, PixelPosition beam_px, float distance_factor = 1);

/// Whether the lattice is the true one, within 1.5 % in size and in radians.
bool is_true(const FoundLattice& lattice, const Mat3& a_matrix);

}  // namespace braggd::test
