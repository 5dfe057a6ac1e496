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
  FitPrior prior;  // the one that it was fitted with
  bool sharp{};    // a known cell, whose spots lie close to its points

  [[nodiscard]] KnownCrystal crystal() const { return {fit.a_matrix, symmetry}; }
};

struct Indexer {
  LatticeSearch& search;
  std::optional<KnownCrystal> given_cell;
  std::span<const KnownCrystal> learnt_cells{};  // tried first; unlike a given one, they rule no other out
  std::optional<Mat3>*
      other_cell{};  // gets the A matrix of a lattice that was refused for not having the given cell

  /// Whether a crystal of another cell than the given one explains most of the spots. This is a quick test.
  [[nodiscard]] bool has_only(const KnownCrystal& other,
                              std::span<const ReciprocalSpot> reciprocal_spots) const;

  /// False if there are many spots, and a quick search finds no lattice among them.
  [[nodiscard]] bool is_promising(std::span<const ReciprocalSpot> reciprocal_spots) const;

  /// The strongest lattice.
  [[nodiscard]] std::optional<FoundLattice> find_one(std::span<const ReciprocalSpot> reciprocal_spots) const;

  /// Adds the lattices among the spots that `lattices` leave over, and sorts them all, strongest first.
  void find_more(std::span<const ReciprocalSpot> reciprocal_spots, std::vector<FoundLattice>& lattices) const;

  [[nodiscard]] std::vector<FoundLattice> find_all(std::span<const ReciprocalSpot> reciprocal_spots) const;

  /// Refines crystals of known orientation on new spots, keeping their indexing, and returns those that
  /// are there. If they leave most spots over, the first is taken to have slipped, and is searched for.
  [[nodiscard]] std::vector<FoundLattice> follow(std::span<const ReciprocalSpot> reciprocal_spots,
                                                 std::span<const KnownCrystal> crystals) const;
};

/// Whether there is little left to look for.
bool explains_most(const LatticeFit& fit, std::size_t spots);

}  // namespace braggd
