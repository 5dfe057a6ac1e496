// The indexing driver: from spots in reciprocal space to refined lattices. Frames, sweeps and spot lists all
// use it.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "crystal/indexing/lattice_fit.hpp"
#include "model/backend/lattice_search.hpp"

namespace braggd {

struct FoundLattice {
  LatticeFit fit;
  LatticeClass symmetry;
  FitPrior prior;               // the prior that the lattice was fitted with
  bool sharp{};                 // a known cell that fits with Conviction::sharp (plausibility.hpp)
  std::optional<int> followed;  // from `Indexer::follow`: its position among the crystals that were followed

  [[nodiscard]] KnownCrystal crystal() const { return {fit.a_matrix, symmetry}; }
};

/// Every method needs its spots sorted by resolution, lowest first.
struct Indexer {
  LatticeSearch& search;  // runs the searches over directions, on the CPU or a GPU
  std::optional<KnownCrystal> given_cell;
  /// Cells seen earlier in the series. They are tried first but, unlike a given cell, exclude no other cell.
  std::span<const KnownCrystal> learnt_cells{};
  /// If not null, receives the A matrix of a lattice that was refused for not having the given cell.
  std::optional<Mat3>* other_cell{};

  /// A quick test of whether the cell of `other`, which is not the given cell, explains most of the spots. If
  /// so, `other_cell` receives the lattice.
  [[nodiscard]] bool fits_other_cell(const KnownCrystal& other,
                                     std::span<const ReciprocalSpot> reciprocal_spots) const;

  /// False if there are many spots, and a quick search finds no lattice among them.
  [[nodiscard]] bool is_promising(std::span<const ReciprocalSpot> reciprocal_spots) const;

  /// The strongest lattice.
  [[nodiscard]] std::optional<FoundLattice> find_one(std::span<const ReciprocalSpot> reciprocal_spots) const;

  /// Adds further lattices from the spots that `lattices` leave unindexed, and sorts the list, strongest
  /// first.
  void find_more(std::span<const ReciprocalSpot> reciprocal_spots, std::vector<FoundLattice>& lattices) const;

  [[nodiscard]] std::vector<FoundLattice> find_all(std::span<const ReciprocalSpot> reciprocal_spots) const;

  /// Refines crystals of known orientation against new spots, keeping their indexing, and returns the
  /// crystals that still diffract. If most spots stay unindexed, the first crystal is assumed to have
  /// slipped, and its orientation is searched for again. `crystals` must not be empty.
  [[nodiscard]] std::vector<FoundLattice> follow(std::span<const ReciprocalSpot> reciprocal_spots,
                                                 std::span<const KnownCrystal> crystals) const;
};

std::vector<ReciprocalSpot> unindexed_spots(std::span<const ReciprocalSpot> reciprocal_spots,
                                            std::span<const FoundLattice> lattices);

/// Whether the lattices, with any harmonic of the first, account for over half of the spots.
bool explain_over_half(std::span<const FoundLattice> lattices,
                       std::span<const ReciprocalSpot> reciprocal_spots);

/// The A matrix `later` on the axes of `earlier`, if it is the same lattice after a slip of a few degrees.
std::optional<Mat3> after_slip(const Mat3& earlier, const Mat3& later);

/// Whether the lattice indexes so many of the spots that a search for a better lattice is not worthwhile.
bool explains_most(const LatticeFit& fit, std::size_t spots);

}  // namespace braggd
