// Tests that reject a fitted lattice which is far better than chance, but still wrong.
#pragma once

#include "crystal/indexing/lattice_fit.hpp"

namespace braggd {

/// The log odds against chance that a lattice needs. Empirical: a lower limit accepts lattices in noise, and
/// a higher limit loses sparse frames.
constexpr double least_evidence = 20;
/// The log odds that a spot gives if the residuals fill a seventh of the reciprocal cell.
constexpr double tight_evidence_per_spot = 2;

/// How well a known cell fits. With `sharp`, the spots lie so near the lattice planes of every axis that no
/// other cell could fit them much better.
enum class Conviction { none, convincing, sharp };

/// Judges the fit of a known cell. The lattice must beat chance, and so must each axis by itself. The
/// residuals must not follow a pattern across the detector, as the residuals of a wrong geometry do.
Conviction judge_known(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots);

/// Whether a lattice's points lie closely on their spots. A search with no cell can always find a lattice so
/// dense that every spot lies near a point, and on a poorly calibrated detector that can beat chance.
bool is_tight(const LatticeFit& fit);

/// Judges a cell that the spots alone must determine, which needs more evidence than a known cell.
bool is_convincing_de_novo(const LatticeFit& fit, std::span<const ReciprocalSpot> reciprocal_spots);

}  // namespace braggd
