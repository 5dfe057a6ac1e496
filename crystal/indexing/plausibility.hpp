// A fit can be far better than chance and still be wrong. These are the ways in which it then shows.
#pragma once

#include "crystal/indexing/lattice_fit.hpp"

namespace braggd {

constexpr double least_evidence = 20;

/// A sharp lattice's spots lie so near the planes of every axis that no other cell could fit them much
/// better.
enum class Conviction { none, convincing, sharp };

/// For a cell that was known. It must beat chance, each of its axes must do so by itself, and its
/// errors must not follow a pattern across the detector, as those of a wrong geometry do.
Conviction judge_known(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots);

/// Whether a lattice's points lie closely on their spots. A search with no cell can always find a lattice so
/// dense that every spot lies near a point, and on a poorly calibrated detector that can beat chance.
bool is_tight(const LatticeFit& fit);

/// For a cell that the spots alone must determine.
bool is_convincing_de_novo(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots);

}  // namespace braggd
