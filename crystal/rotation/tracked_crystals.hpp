// The crystals that a sweep follows. Each keeps its number and its axes from sector to sector, even through
// sectors in which it is not seen.
#pragma once

#include <span>
#include <vector>

#include "crystal/indexing/panel_fit.hpp"
#include "crystal/indexing/series_indexer.hpp"
#include "crystal/indexing/sweep_fit.hpp"

namespace braggd {

class TrackedCrystals {
 public:
  /// Replaces the crystals by those of a fresh solution.
  void restart(const ListSolution& solution);

  /// Gives the larger cell to the crystals that have the cell of the strong reflections.
  void enlarge(const Superlattice& superlattice, std::span<const ReciprocalSpot> reciprocal_spots);

  /// Follows the crystals into a sector's spots, looks for further crystals now and then, and returns those
  /// that it sees.
  std::vector<Sector::Crystal> take_sector(const Indexer& indexer,
                                           std::span<const ReciprocalSpot> reciprocal_spots,
                                           std::span<const SpotCentroid> places);

  /// Refines the geometry and the cells against the whole sweep so far. `strain` is the systematic error to
  /// allow for when the Bravais lattices are chosen.
  void refine(RefinedExperiment& refined, double strain);

  /// Sets all that the findings say about crystals, from those that were seen most recently.
  void report(SeriesFindings& findings) const;

 private:
  struct Tracked {
    int number{};
    KnownCrystal latest;
    Lattice described;
    bool symmetry_is_free{};  // it did not come from a given cell
    int sectors_lost{};       // since it was last seen
    SweepSpots sweep;
    bool is_refined{};  // `sweep` has its cell
  };

  void add_crystal(const FoundLattice& lattice, std::span<const ReciprocalSpot> reciprocal_spots,
                   bool symmetry_is_free);
  [[nodiscard]] std::vector<FoundLattice> follow(const Indexer& indexer,
                                                 std::span<const ReciprocalSpot> reciprocal_spots) const;
  bool find_more(const Indexer& indexer, std::span<const ReciprocalSpot> reciprocal_spots,
                 std::span<const FoundLattice> seen);

  PanelFit panels_;
  std::vector<Tracked> crystals_;  // strongest first when they were found; those that are lost move back
  int next_number_{};
  int sectors_{};  // since the restart
};

}  // namespace braggd
