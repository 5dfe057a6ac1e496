#include "crystal/indexing/indexer.hpp"

#include <algorithm>
#include <functional>

#include "crystal/indexing/cell_multiples.hpp"
#include "crystal/indexing/de_novo.hpp"
#include "crystal/indexing/orientations.hpp"
#include "crystal/indexing/plausibility.hpp"
#include "crystal/lattice/cell.hpp"

namespace braggd {
namespace {

constexpr std::size_t fewest_spots = 8;
constexpr float cell_tolerance = 0.04F;     // of an edge, and in radians
constexpr float same_crystal_rad = 0.035F;  // closer lattices are one crystal, split or bent

std::optional<FoundLattice> fit_known(const KnownCrystal& crystal,
                                      std::span<const ReciprocalSpot> reciprocal_spots, const FitPrior& prior,
                                      const std::optional<Spread>& spread = {}) {
  std::optional<LatticeFit> fit = fit_lattice(crystal.a_matrix, reciprocal_spots, prior, spread);
  if (!fit || !is_similar_cell(dual(fit->a_matrix), dual(crystal.a_matrix), cell_tolerance))
    return std::nullopt;
  const Conviction conviction = judge_known(*fit, reciprocal_spots);
  if (conviction == Conviction::none) return std::nullopt;
  return FoundLattice{std::move(*fit), crystal.symmetry, prior, conviction == Conviction::sharp};
}

/// A wrong lattice that fits over half of the spots sharply has a half or a third of the true cell.
bool is_beyond_doubt(const FoundLattice& found, std::span<const ReciprocalSpot> reciprocal_spots) {
  const LatticeFit& fit = found.fit;
  return found.sharp &&
         (explains_most(fit, reciprocal_spots.size()) ||
          (2 * fit.indexed.size() > reciprocal_spots.size() && !larger_cell(fit, reciprocal_spots)));
}

/// The lattice of a known cell, if a quick search leaves no doubt.
std::optional<FoundLattice> obvious_orientation(const KnownCrystal& crystal,
                                                std::span<const ReciprocalSpot> reciprocal_spots,
                                                LatticeSearch& search) {
  constexpr std::size_t fewest_to_be_obvious = 50;
  if (reciprocal_spots.size() < fewest_to_be_obvious) return std::nullopt;
  const std::vector<Mat3> best =
      find_orientations(scattering_vectors(reciprocal_spots), crystal, 1, Search::quick, search);
  std::optional<FoundLattice> found =
      best.empty() ? std::nullopt
                   : fit_known({dual(best.front()), crystal.symmetry}, reciprocal_spots, given_cell_prior);
  if (found && !is_beyond_doubt(*found, reciprocal_spots)) found.reset();
  return found;
}

std::optional<FoundLattice> search_orientations(const KnownCrystal& crystal,
                                                std::span<const ReciprocalSpot> reciprocal_spots,
                                                const FitPrior& prior, LatticeSearch& search) {
  constexpr std::size_t orientations_tried = 4;
  std::optional<FoundLattice> best;
  for (const Mat3& axes : find_orientations(scattering_vectors(reciprocal_spots), crystal, orientations_tried,
                                            Search::thorough, search)) {
    std::optional<FoundLattice> found = fit_known({dual(axes), crystal.symmetry}, reciprocal_spots, prior);
    if (found && (!best || found->fit.evidence > best->fit.evidence)) best = std::move(found);
    if (best && explains_most(best->fit, reciprocal_spots.size())) break;
  }
  return best;
}

std::size_t spots_shared(const LatticeFit& first, const LatticeFit& second, std::size_t spots) {
  std::vector<char> in_first(spots);
  for (const IndexedSpot& spot : first.indexed) in_first[spot.reciprocal_spot] = 1;
  return std::ranges::count_if(second.indexed,
                               [&](const IndexedSpot& spot) { return in_first[spot.reciprocal_spot] != 0; });
}

/// A centred cell that is given without its space group is a multiple of the true one.
std::optional<FoundLattice> true_subcell(const FoundLattice& found,
                                         std::span<const ReciprocalSpot> reciprocal_spots) {
  const std::optional<Mat3> smaller = smaller_cell(found.fit);
  std::optional<LatticeFit> fit = smaller ? settle_cell(*smaller, reciprocal_spots) : std::nullopt;
  if (!fit || is_same_lattice(dual(fit->a_matrix), dual(found.fit.a_matrix), cell_tolerance))
    return std::nullopt;
  const bool indexes_as_many = 10 * fit->indexed.size() >= 9 * found.fit.indexed.size();
  return indexes_as_many ? std::optional(classified(std::move(*fit))) : std::nullopt;
}

std::vector<ReciprocalSpot> without(std::span<const ReciprocalSpot> reciprocal_spots,
                                    std::span<const FoundLattice> lattices) {
  std::vector<char> taken(reciprocal_spots.size());
  for (const FoundLattice& lattice : lattices) {
    for (const IndexedSpot& spot : lattice.fit.indexed) taken[spot.reciprocal_spot] = 1;
  }
  std::vector<ReciprocalSpot> rest;
  for (std::size_t i = 0; i < reciprocal_spots.size(); ++i) {
    if (taken[i] == 0) rest.push_back(reciprocal_spots[i]);
  }
  return rest;
}

/// Twins whose lattices meet at some of their points both fit one supercell, and it indexes more spots than
/// either. A true supercell's weaker spots, unlike a twin's, form no lattice by themselves.
FoundLattice untwinned(FoundLattice whole, std::span<const ReciprocalSpot> reciprocal_spots,
                       LatticeSearch& search) {
  const std::optional<Mat3> smaller = smaller_cell(whole.fit);
  std::optional<LatticeFit> fit =
      smaller ? fit_lattice(dual(niggli_axes(*smaller)), reciprocal_spots, any_lattice) : std::nullopt;
  if (!fit || !is_convincing_de_novo(*fit, reciprocal_spots)) return whole;
  FoundLattice part = classified(std::move(*fit));
  const std::vector<ReciprocalSpot> rest = without(reciprocal_spots, {&part, 1});
  const auto twin = rest.size() < fewest_spots
                        ? std::nullopt
                        : search_orientations(part.crystal(), rest, sibling_prior, search);
  return twin && 10 * (part.fit.indexed.size() + twin->fit.indexed.size()) >= 9 * whole.fit.indexed.size()
             ? part
             : whole;
}

std::optional<FoundLattice> index_freely(std::span<const ReciprocalSpot> reciprocal_spots,
                                         LatticeSearch& search) {
  std::optional<FoundLattice> found = index_de_novo(reciprocal_spots, search);
  return found ? std::optional(untwinned(std::move(*found), reciprocal_spots, search)) : std::nullopt;
}

bool is_clearly_better(const FoundLattice& first, const FoundLattice& second) {
  return first.fit.evidence >= 1.1 * second.fit.evidence;
}

/// A lattice that was found with no cell, held to a known one, if it is like it.
std::optional<FoundLattice> refit_as(const KnownCrystal& known, const FoundLattice& free,
                                     std::span<const ReciprocalSpot> reciprocal_spots) {
  const std::optional<Mat3> axes = axes_like(dual(free.fit.a_matrix), dual(known.a_matrix), cell_tolerance);
  return axes ? fit_known({dual(*axes), known.symmetry}, reciprocal_spots, given_cell_prior) : std::nullopt;
}

/// A given cell may be a few percent off, which the de-novo search does not mind. It may also be wrong,
/// and fit only the spots that it happens to share with the true lattice.
std::optional<FoundLattice> index_with_cell(const KnownCrystal& given,
                                            std::span<const ReciprocalSpot> reciprocal_spots,
                                            LatticeSearch& search, std::optional<Mat3>* other_cell) {
  std::optional<FoundLattice> found = obvious_orientation(given, reciprocal_spots, search);
  const bool obvious = found.has_value();
  if (!obvious) found = search_orientations(given, reciprocal_spots, given_cell_prior, search);
  if (std::optional<FoundLattice> smaller = found ? true_subcell(*found, reciprocal_spots) : std::nullopt)
    return smaller;
  if (obvious || (found && is_beyond_doubt(*found, reciprocal_spots))) return found;

  const std::optional<FoundLattice> free = index_freely(reciprocal_spots, search);
  if (!free || (found && !is_clearly_better(*free, *found))) return found;
  if (std::optional<FoundLattice> known = refit_as(given, *free, reciprocal_spots)) return known;
  if (other_cell != nullptr) *other_cell = free->fit.a_matrix;
  if (found && 2 * spots_shared(free->fit, found->fit, reciprocal_spots.size()) > found->fit.indexed.size())
    return std::nullopt;
  return found;
}

std::optional<FoundLattice> index_with_likely_cells(std::span<const KnownCrystal> cells,
                                                    std::span<const ReciprocalSpot> reciprocal_spots,
                                                    LatticeSearch& search) {
  for (const KnownCrystal& cell : cells) {
    if (std::optional<FoundLattice> found = obvious_orientation(cell, reciprocal_spots, search)) return found;
  }
  std::optional<FoundLattice> best;
  for (const KnownCrystal& cell : cells) {
    std::optional<FoundLattice> found = search_orientations(cell, reciprocal_spots, given_cell_prior, search);
    if (found && is_beyond_doubt(*found, reciprocal_spots)) return found;
    if (found && (!best || found->fit.evidence > best->fit.evidence)) best = std::move(found);
  }
  std::optional<FoundLattice> free = index_freely(reciprocal_spots, search);
  if (!free || (best && !is_clearly_better(*free, *best))) return best;
  for (const KnownCrystal& cell : cells) {
    if (std::optional<FoundLattice> known = refit_as(cell, *free, reciprocal_spots);
        known && !is_clearly_better(*free, *known))
      return known;
  }
  return free;
}

/// Lattices that are related by a twin law have the same points, so they too count as one.
bool is_among(const FoundLattice& lattice, std::span<const FoundLattice> others) {
  return std::ranges::any_of(others, [&](const FoundLattice& other) {
    return is_same_lattice(dual(other.fit.a_matrix), dual(lattice.fit.a_matrix), same_crystal_rad);
  });
}

/// Of the settings that the lattice's symmetry allows, the one nearest to `earlier`.
Mat3 nearest_setting(const FoundLattice& lattice, const Mat3& earlier) {
  const Mat3 axes = dual(lattice.fit.a_matrix);
  const auto agreement = [&](const Mat3& turn) {
    const Mat3 setting = axes * turn;
    return dot(setting.a, earlier.a) + dot(setting.b, earlier.b) + dot(setting.c, earlier.c);
  };
  return dual(axes * std::ranges::max(lattice.symmetry.rotations, {}, agreement));
}

}  // namespace

bool explains_most(const LatticeFit& fit, std::size_t spots) { return 10 * fit.indexed.size() >= 7 * spots; }

bool Indexer::has_only(const KnownCrystal& other, std::span<const ReciprocalSpot> reciprocal_spots) const {
  const std::optional<FoundLattice> found = obvious_orientation(other, reciprocal_spots, search);
  if (!found || !explains_most(found->fit, reciprocal_spots.size())) return false;
  if (other_cell != nullptr) *other_cell = found->fit.a_matrix;
  return true;
}

bool Indexer::is_promising(std::span<const ReciprocalSpot> reciprocal_spots) const {
  constexpr std::size_t many_spots = 200;  // with fewer, a thorough search costs little and finds more
  return reciprocal_spots.size() < many_spots ||
         (given_cell && obvious_orientation(*given_cell, reciprocal_spots, search)) ||
         index_de_novo(reciprocal_spots, search, Search::quick);
}

std::optional<FoundLattice> Indexer::find_one(std::span<const ReciprocalSpot> reciprocal_spots) const {
  if (reciprocal_spots.size() < fewest_spots) return std::nullopt;
  return given_cell ? index_with_cell(*given_cell, reciprocal_spots, search, other_cell)
                    : index_with_likely_cells(learnt_cells, reciprocal_spots, search);
}

void Indexer::find_more(std::span<const ReciprocalSpot> reciprocal_spots,
                        std::vector<FoundLattice>& lattices) const {
  if (lattices.empty()) return;
  const std::size_t worth_a_search = std::max(fewest_spots + 2, lattices.front().fit.indexed.size() / 16);
  const KnownCrystal first = lattices.front().crystal();
  for (std::vector<ReciprocalSpot> rest = without(reciprocal_spots, lattices);
       rest.size() >= worth_a_search;) {
    std::optional<FoundLattice> found = search_orientations(first, rest, sibling_prior, search);
    // A crystal of another kind needs more spots to be found at all.
    if (!found && !given_cell && rest.size() >= std::max(4 * worth_a_search, reciprocal_spots.size() / 4))
      found = index_de_novo(rest, search);
    if (!found) break;
    // Only the spots left over proved it, but it gets back those that it shares with earlier lattices.
    if (!is_among(*found, lattices)) {
      const KnownCrystal crystal{nearest_setting(*found, first.a_matrix), found->symmetry};
      std::optional<FoundLattice> whole =
          fit_known(crystal, reciprocal_spots, found->prior, found->fit.spread);
      if (whole && !is_among(*whole, lattices)) lattices.push_back(std::move(*whole));
    }
    rest = without(rest, {&*found, 1});
  }
  std::ranges::stable_sort(lattices, std::greater{},
                           [](const FoundLattice& each) { return each.fit.indexed.size(); });
}

std::vector<FoundLattice> Indexer::find_all(std::span<const ReciprocalSpot> reciprocal_spots) const {
  std::vector<FoundLattice> lattices;
  if (std::optional<FoundLattice> first = find_one(reciprocal_spots)) lattices.push_back(std::move(*first));
  find_more(reciprocal_spots, lattices);
  return lattices;
}

std::vector<FoundLattice> Indexer::follow(std::span<const ReciprocalSpot> reciprocal_spots,
                                          std::span<const KnownCrystal> crystals) const {
  std::vector<FoundLattice> seen;
  std::size_t explained = 0;
  for (const KnownCrystal& crystal : crystals) {
    std::optional<FoundLattice> found = fit_known(crystal, reciprocal_spots, tracking_prior);
    if (!found || is_among(*found, seen)) continue;
    explained += found->fit.indexed.size();
    seen.push_back(std::move(*found));
  }
  if (reciprocal_spots.size() < fewest_spots || 2 * explained >= reciprocal_spots.size()) return seen;

  const std::optional<FoundLattice> slipped =
      search_orientations(crystals.front(), reciprocal_spots, sibling_prior, search);
  if (!slipped || slipped->fit.indexed.size() <= explained + explained / 2) return seen;
  if (auto found = fit_known({nearest_setting(*slipped, crystals.front().a_matrix), slipped->symmetry},
                             reciprocal_spots, tracking_prior)) {
    std::erase_if(seen, [&](const FoundLattice& each) { return is_among(each, {&*found, 1}); });
    seen.insert(seen.begin(), std::move(*found));
  }
  return seen;
}

}  // namespace braggd
