#include "crystal/rotation/tracked_crystals.hpp"

#include <algorithm>
#include <utility>

#include "crystal/indexing/describe.hpp"
#include "crystal/indexing/superlattice.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {

void TrackedCrystals::restart(const ListSolution& solution) {
  if (sectors_ == 0) next_number_ -= static_cast<int>(crystals_.size());  // no sector has shown them
  crystals_.clear();
  panels_ = {};
  sectors_ = 0;
  for (const FoundLattice& lattice : solution.lattices)
    add_crystal(lattice, solution.reciprocal_spots, solution.lattices.front().prior == any_lattice);
}

void TrackedCrystals::add_crystal(const FoundLattice& lattice,
                                  std::span<const ReciprocalSpot> reciprocal_spots, bool symmetry_is_free) {
  crystals_.push_back(
      {next_number_++, lattice.crystal(), describe(lattice, reciprocal_spots), symmetry_is_free});
}

void TrackedCrystals::enlarge(const Superlattice& superlattice,
                              std::span<const ReciprocalSpot> reciprocal_spots) {
  for (Tracked& crystal : crystals_) {
    const std::vector<KnownCrystal> larger = enlargements_of(crystal.latest.a_matrix, superlattice);
    if (larger.empty()) continue;
    const auto evidence = [&](const KnownCrystal& each) {
      const std::optional<LatticeFit> fit = fit_lattice(each.a_matrix, reciprocal_spots, tracking_prior);
      return fit ? fit->evidence : 0;
    };
    crystal.latest = std::ranges::max(larger, {}, evidence);
    const Lattice strong = std::exchange(crystal.described, describe_cell(crystal.latest, {}));
    crystal.described.indexed_spots = strong.indexed_spots;
    crystal.described.rmsd_px = strong.rmsd_px;
    crystal.sweep = {};
    crystal.is_refined = false;
  }
}

std::vector<FoundLattice> TrackedCrystals::follow(const Indexer& indexer,
                                                  std::span<const ReciprocalSpot> reciprocal_spots) const {
  std::vector<KnownCrystal> known;
  for (const Tracked& crystal : crystals_) known.push_back(crystal.latest);
  return indexer.follow(reciprocal_spots, known);
}

/// A lattice near a crystal that is lost is that crystal, which has moved. Returns whether any was found.
bool TrackedCrystals::find_more(const Indexer& indexer, std::span<const ReciprocalSpot> reciprocal_spots,
                                std::span<const FoundLattice> seen) {
  std::vector<FoundLattice> all(seen.begin(), seen.end());
  indexer.find_more(reciprocal_spots, all);
  std::vector<bool> is_taken(crystals_.size());
  for (const FoundLattice& lattice : seen) {
    if (lattice.followed) is_taken[*lattice.followed] = true;
  }
  bool found_any = false;
  for (const FoundLattice& lattice : all) {
    if (lattice.followed) continue;
    found_any = true;
    std::optional<Mat3> moved;
    for (std::size_t i = 0; i < is_taken.size() && !moved; ++i) {
      moved = is_taken[i] ? std::nullopt : after_slip(crystals_[i].latest.a_matrix, lattice.fit.a_matrix);
      if (!moved) continue;
      crystals_[i].latest.a_matrix = *moved;
      is_taken[i] = true;
    }
    if (!moved)
      add_crystal(lattice, reciprocal_spots,
                  lattice.prior == any_lattice || crystals_.front().symmetry_is_free);
  }
  return found_any;
}

std::vector<Sector::Crystal> TrackedCrystals::take_sector(const Indexer& indexer,
                                                          std::span<const ReciprocalSpot> reciprocal_spots,
                                                          std::span<const SpotCentroid> places) {
  // Further crystals are sought in the first sectors, so that they are integrated from the start. Later they
  // are sought every 30 degrees, and whenever one goes missing.
  constexpr int eager_searches = 3, sectors_per_search = 6;
  constexpr int lost_before_demotion = 2;  // sectors in a row; a single one may just be weak
  constexpr int lost_for_good = 18;        // 90 degrees; until then, each sector costs it a refinement
  std::vector<FoundLattice> seen = follow(indexer, reciprocal_spots);
  const auto followed =
      std::ranges::count_if(seen, [](const auto& each) { return each.followed.has_value(); });
  ++sectors_;
  const bool is_search_due = sectors_ <= eager_searches || sectors_ % sectors_per_search == 0 ||
                             followed < std::ssize(seen) ||
                             followed < std::ranges::count(crystals_, 0, &Tracked::sectors_lost);
  if (is_search_due && find_more(indexer, reciprocal_spots, seen)) seen = follow(indexer, reciprocal_spots);

  std::vector<Sector::Crystal> in_sector;
  for (int i = 0; i < std::ssize(crystals_); ++i) {
    Tracked& crystal = crystals_[i];
    const auto lattice = std::ranges::find(seen, i, &FoundLattice::followed);
    crystal.sectors_lost = lattice == seen.end() ? crystal.sectors_lost + 1 : 0;
    if (lattice == seen.end()) continue;
    crystal.latest.a_matrix = lattice->fit.a_matrix;
    crystal.described = describe(*lattice, reciprocal_spots);
    CrystalSpots sector;
    sector.add(lattice->fit, reciprocal_spots, places);
    crystal.sweep.add(std::move(sector));
    in_sector.push_back({lattice->fit.a_matrix, lattice->fit.shift_px, crystal.number});
  }
  if (!in_sector.empty()) {
    std::erase_if(crystals_, [](const Tracked& each) { return each.sectors_lost >= lost_for_good; });
    std::ranges::stable_partition(
        crystals_, [](const Tracked& each) { return each.sectors_lost < lost_before_demotion; });
  }
  return in_sector;
}

void TrackedCrystals::refine(RefinedExperiment& refined, double strain) {
  std::vector<SweepSpots*> sweeps;
  for (Tracked& crystal : crystals_) {
    if (!crystal.sweep.sectors.empty()) sweeps.push_back(&crystal.sweep);
  }
  if (sweeps.empty()) return;
  refined.fit = fit_sweep(refined.stated, refined.fit.correction, sweeps);
  if (refined.stated.geometry.table) {
    panels_.refine(refined, sweeps.front()->sectors);
    refined.fit = fit_sweep(refined.stated, refined.fit.correction, sweeps);
  }
  for (Tracked& crystal : crystals_) {
    if (crystal.sweep.sectors.empty()) continue;
    crystal.is_refined = true;
    crystal.latest.a_matrix = crystal.sweep.sectors.back().a_matrix;
    if (!crystal.symmetry_is_free) continue;
    // An unchanged Bravais lattice keeps its conventional axes, so that indices stay consistent.
    if (LatticeClass classified = classify(crystal.sweep.a_matrix, crystal.sweep.covariance, strain);
        classified.bravais != crystal.latest.symmetry.bravais)
      crystal.latest.symmetry = std::move(classified);
  }
}

void TrackedCrystals::report(SeriesFindings& findings) const {
  findings = {.refined = findings.refined, .settled = findings.settled};
  if (crystals_.empty()) return;
  const int most_recent = std::ranges::min_element(crystals_, {}, &Tracked::sectors_lost)->sectors_lost;
  for (const Tracked& crystal : crystals_) {
    // A crystal that has missed just one sector stays, because the last sector of a sweep may be very thin.
    if (crystal.sectors_lost > most_recent + 1) continue;
    findings.tracked.push_back(crystal.latest);
    Lattice& lattice = findings.lattices.emplace_back(crystal.described);
    if (!crystal.is_refined) continue;
    const SweepSpots& sweep = crystal.sweep;
    lattice = describe_cell({sweep.a_matrix, crystal.latest.symmetry}, sweep.covariance);
    lattice.cell_sigmas = cell_sigmas(sweep.a_matrix, sweep.covariance, crystal.latest.symmetry);
    lattice.indexed_spots = crystal.described.indexed_spots;
    lattice.rmsd_px = crystal.described.rmsd_px;
    if (findings.best_a_matrix) findings.further_a_matrices.push_back(sweep.a_matrix);
    findings.best_a_matrix = findings.best_a_matrix.value_or(sweep.a_matrix);
  }
}

}  // namespace braggd
