#include "crystal/indexing/indexer.hpp"

#include <algorithm>
#include <functional>

#include "crystal/indexing/cell_multiples.hpp"
#include "crystal/indexing/de_novo.hpp"
#include "crystal/indexing/fractional_spots.hpp"
#include "crystal/indexing/orientations.hpp"
#include "crystal/indexing/plausibility.hpp"
#include "crystal/indexing/split_lock.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// With fewer spots than this, a lattice has almost as many parameters as observations.
constexpr std::size_t fewest_spots = 8;
/// Cells count as the same within this fraction of each edge, and this many radians in each angle. Empirical:
/// it allows for a wrong detector distance and for non-isomorphism, but a larger value confuses crystal
/// forms.
constexpr float cell_tolerance = 0.04F;
/// 2 degrees. Lattices closer than this are one crystal that is split or bent.
constexpr float same_crystal_rad = 0.035F;

std::optional<FoundLattice> fit_known(const KnownCrystal& crystal,
                                      std::span<const ReciprocalSpot> reciprocal_spots, const FitPrior& prior,
                                      LatticeSearch& search, const std::optional<Spread>& spread = {}) {
  std::optional<LatticeFit> fit = fit_lattice(crystal.a_matrix, reciprocal_spots, prior, spread, &search);
  if (fit) fit = on_one_piece(std::move(*fit), crystal.a_matrix, reciprocal_spots, prior);
  if (!fit || !is_similar_cell(dual(fit->a_matrix), dual(crystal.a_matrix), cell_tolerance))
    return std::nullopt;
  const Conviction conviction = judge_known(*fit, reciprocal_spots);
  if (conviction == Conviction::none) return std::nullopt;
  return FoundLattice{std::move(*fit), crystal.symmetry, prior, conviction == Conviction::sharp};
}

/// Whether no further search is needed. A wrong lattice that fits over half of the spots sharply must have a
/// half or a third of the true cell, so only that case is tested.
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
  constexpr std::size_t fewest_to_be_obvious = 50;  // spots; with fewer, a few directions rarely suffice
  if (reciprocal_spots.size() < fewest_to_be_obvious) return std::nullopt;
  const std::vector<Mat3> best =
      find_orientations(scattering_vectors(reciprocal_spots), crystal, 1, Search::quick, search);
  std::optional<FoundLattice> found = best.empty() ? std::nullopt
                                                   : fit_known({dual(best.front()), crystal.symmetry},
                                                               reciprocal_spots, given_cell_prior, search);
  if (found && !is_beyond_doubt(*found, reciprocal_spots)) found.reset();
  return found;
}

std::optional<FoundLattice> search_orientations(const KnownCrystal& crystal,
                                                std::span<const ReciprocalSpot> reciprocal_spots,
                                                const FitPrior& prior, LatticeSearch& search) {
  constexpr std::size_t orientations_tried = 4;  // each costs a refinement
  std::optional<FoundLattice> best;
  for (const Mat3& axes : find_orientations(scattering_vectors(reciprocal_spots), crystal, orientations_tried,
                                            Search::thorough, search)) {
    std::optional<FoundLattice> found =
        fit_known({dual(axes), crystal.symmetry}, reciprocal_spots, prior, search);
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

/// A smaller cell replaces a supercell only if it indexes this many tenths as many spots, alone or with its
/// twin. Empirical: the margin allows for the spots that a denser lattice indexes by chance.
constexpr std::size_t least_tenths_kept = 9;

/// Returns a smaller cell that indexes nearly the same spots, if there is one. That happens when a centred
/// cell is given without its space group, and so is taken for primitive.
std::optional<FoundLattice> find_true_subcell(const FoundLattice& found,
                                              std::span<const ReciprocalSpot> reciprocal_spots,
                                              LatticeSearch& search) {
  const std::optional<Mat3> smaller = smaller_cell(found.fit);
  std::optional<LatticeFit> fit = smaller ? settle_cell(*smaller, reciprocal_spots, search) : std::nullopt;
  if (!fit || is_same_lattice(dual(fit->a_matrix), dual(found.fit.a_matrix), cell_tolerance))
    return std::nullopt;
  const bool indexes_as_many = 10 * fit->indexed.size() >= least_tenths_kept * found.fit.indexed.size();
  return indexes_as_many ? std::optional(classified(std::move(*fit))) : std::nullopt;
}

/// The true lattice, if `whole` is a supercell that takes in a harmonic's spots. Those are at low angle, so
/// the outer half of the spots shows the true cell.
std::optional<FoundLattice> without_harmonic(const LatticeFit& whole,
                                             std::span<const ReciprocalSpot> reciprocal_spots) {
  const int middle =
      quantile(whole.indexed, 0.5, [](const IndexedSpot& each) { return each.reciprocal_spot; });
  const std::span<const ReciprocalSpot> outer = reciprocal_spots.subspan(middle);
  std::optional<LatticeFit> fit = fit_lattice(whole.a_matrix, outer, any_lattice, whole.spread);
  for (int axis = 0; axis < 3 && fit; ++axis) {
    if (const std::optional<Mat3> smaller = smaller_cell(*fit))
      fit = fit_lattice(dual(niggli_axes(*smaller)), outer, any_lattice, whole.spread);
  }
  if (fit) fit = fit_lattice(fit->a_matrix, reciprocal_spots, any_lattice, whole.spread);
  if (!fit || !is_convincing_de_novo(*fit, reciprocal_spots)) return std::nullopt;
  FoundLattice main = classified(std::move(*fit));
  std::vector<ReciprocalSpot> rest = unindexed_spots(reciprocal_spots, {&main, 1});
  return remove_harmonic(main.fit, reciprocal_spots, rest) ? std::optional(std::move(main)) : std::nullopt;
}

/// Replaces the common supercell of two twin domains by one domain's lattice, whose axes are `smaller`. Such
/// a supercell indexes more spots than either domain, so it wins the search. A true supercell differs in that
/// its weaker spots form no lattice by themselves.
FoundLattice untwinned(FoundLattice whole, const Mat3& smaller,
                       std::span<const ReciprocalSpot> reciprocal_spots, LatticeSearch& search) {
  std::optional<LatticeFit> fit = fit_lattice(dual(niggli_axes(smaller)), reciprocal_spots, any_lattice);
  if (!fit || !is_convincing_de_novo(*fit, reciprocal_spots)) return whole;
  FoundLattice part = classified(std::move(*fit));
  const std::vector<ReciprocalSpot> rest = unindexed_spots(reciprocal_spots, {&part, 1});
  const auto twin = rest.size() < fewest_spots
                        ? std::nullopt
                        : search_orientations(part.crystal(), rest, sibling_prior, search);
  return twin && 10 * (part.fit.indexed.size() + twin->fit.indexed.size()) >=
                     least_tenths_kept * whole.fit.indexed.size()
             ? part
             : whole;
}

std::optional<FoundLattice> index_without_cell(std::span<const ReciprocalSpot> reciprocal_spots,
                                               LatticeSearch& search) {
  std::optional<FoundLattice> found = index_de_novo(reciprocal_spots, search);
  const std::optional<Mat3> smaller = found ? smaller_cell(found->fit) : std::nullopt;
  if (!smaller) return found;
  if (std::optional<FoundLattice> main = without_harmonic(found->fit, reciprocal_spots)) return main;
  return untwinned(std::move(*found), *smaller, reciprocal_spots, search);
}

bool is_clearly_better(const FoundLattice& first, const FoundLattice& second) {
  // Empirical: a free cell always fits a little better than a restrained cell, and must not win by that
  // alone.
  constexpr double least_evidence_ratio = 1.1;
  return first.fit.evidence >= least_evidence_ratio * second.fit.evidence;
}

/// Refits a lattice that was found with no cell, restrained to a known cell. Empty if the cells differ.
std::optional<FoundLattice> refit_as(const KnownCrystal& known, const FoundLattice& de_novo,
                                     std::span<const ReciprocalSpot> reciprocal_spots,
                                     LatticeSearch& search) {
  const std::optional<Mat3> axes =
      matching_axes(dual(de_novo.fit.a_matrix), dual(known.a_matrix), cell_tolerance);
  return axes ? fit_known({dual(*axes), known.symmetry}, reciprocal_spots, given_cell_prior, search)
              : std::nullopt;
}

/// Searches with the given cell, and then with no cell if doubt remains. The given cell may be a few percent
/// off, which does not hinder the search with no cell. It may also be wrong, and fit only the spots that it
/// happens to share with the true lattice.
std::optional<FoundLattice> index_with_cell(const KnownCrystal& given,
                                            std::span<const ReciprocalSpot> reciprocal_spots,
                                            LatticeSearch& search, std::optional<Mat3>* other_cell) {
  std::optional<FoundLattice> found = obvious_orientation(given, reciprocal_spots, search);
  const bool obvious = found.has_value();
  if (!obvious) found = search_orientations(given, reciprocal_spots, given_cell_prior, search);
  // A subcell is doubted like the cell itself, since the spots that fit by coincidence often form one.
  const std::optional<FoundLattice> smaller =
      found ? find_true_subcell(*found, reciprocal_spots, search) : std::nullopt;
  if (smaller) found = smaller;
  if (obvious || (found && is_beyond_doubt(*found, reciprocal_spots))) return found;

  std::optional<FoundLattice> de_novo = index_without_cell(reciprocal_spots, search);
  if (!de_novo || (found && !is_clearly_better(*de_novo, *found))) return found;
  if (std::optional<FoundLattice> known = refit_as(given, *de_novo, reciprocal_spots, search)) return known;
  if (smaller && refit_as(smaller->crystal(), *de_novo, reciprocal_spots, search)) return de_novo;
  if (other_cell != nullptr) *other_cell = de_novo->fit.a_matrix;
  // If most of its spots belong to the better lattice, the given cell fitted only by coincidence.
  if (found &&
      2 * spots_shared(de_novo->fit, found->fit, reciprocal_spots.size()) > found->fit.indexed.size())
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
  std::optional<FoundLattice> de_novo = index_without_cell(reciprocal_spots, search);
  if (!de_novo || (best && !is_clearly_better(*de_novo, *best))) return best;
  for (const KnownCrystal& cell : cells) {
    if (std::optional<FoundLattice> known = refit_as(cell, *de_novo, reciprocal_spots, search);
        known && !is_clearly_better(*de_novo, *known))
      return known;
  }
  return de_novo;
}

/// Whether `others` include the same lattice points. Domains of a merohedral twin therefore count as one.
bool is_among(const FoundLattice& lattice, std::span<const FoundLattice> others) {
  return std::ranges::any_of(others, [&](const FoundLattice& other) {
    return is_same_lattice(dual(other.fit.a_matrix), dual(lattice.fit.a_matrix), same_crystal_rad);
  });
}

/// Drops the lattices that only thread some of the spots of a true one. Such a lattice has little evidence
/// for each spot. It is a distorted copy, with far larger errors than the best lattice's, or it has a larger
/// cell.
void drop_loose(std::vector<FoundLattice>& lattices) {
  // These are empirical. A weak crystal's centroids are imprecise too, but each is strong evidence.
  constexpr float most_error_ratio = 2.5F, most_volume_ratio = 1.5F;
  const LatticeFit& best =
      std::ranges::max_element(lattices, {}, [](const FoundLattice& each) { return each.fit.evidence; })->fit;
  const float most_variance = square(most_error_ratio) * best.spread.position_variance;
  const float least_reciprocal_volume = std::fabs(determinant(best.a_matrix)) / most_volume_ratio;
  std::erase_if(lattices, [&](const FoundLattice& each) {
    const LatticeFit& fit = each.fit;
    return fit.evidence < tight_evidence_per_spot * static_cast<double>(fit.indexed.size()) &&
           (fit.spread.position_variance > most_variance ||
            std::fabs(determinant(fit.a_matrix)) < least_reciprocal_volume);
  });
}

/// Of the A matrices that the lattice's symmetry makes equivalent, returns the nearest to the A matrix
/// `earlier`.
Mat3 nearest_setting(const FoundLattice& lattice, const Mat3& earlier) {
  const Mat3 axes = dual(lattice.fit.a_matrix);
  const auto agreement = [&](const Mat3& rotation) {
    const Mat3 setting = axes * rotation;
    return dot(setting.a, earlier.a) + dot(setting.b, earlier.b) + dot(setting.c, earlier.c);
  };
  return dual(axes * std::ranges::max(lattice.symmetry.rotations, {}, agreement));
}

}  // namespace

std::vector<ReciprocalSpot> unindexed_spots(std::span<const ReciprocalSpot> reciprocal_spots,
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

bool explain_over_half(std::span<const FoundLattice> lattices,
                       std::span<const ReciprocalSpot> reciprocal_spots) {
  std::vector<ReciprocalSpot> rest = unindexed_spots(reciprocal_spots, lattices);
  if (2 * rest.size() >= reciprocal_spots.size() && !lattices.empty())
    remove_harmonic(lattices.front().fit, reciprocal_spots, rest);
  return 2 * rest.size() < reciprocal_spots.size();
}

std::optional<Mat3> after_slip(const Mat3& earlier, const Mat3& later) {
  constexpr float largest_slip_rad = 0.08F;  // 4.6 degrees
  const Mat3 axes = dual(later);
  if (!is_same_lattice(axes, dual(earlier), largest_slip_rad)) return std::nullopt;
  return dual(axes * nearest_whole(in_terms_of(axes, dual(earlier))));
}

bool explains_most(const LatticeFit& fit, std::size_t spots) {
  // Empirical: even a true lattice leaves some spots unindexed, and a cell of half the volume indexes about
  // half.
  constexpr std::size_t least_tenths_indexed = 7;
  return 10 * fit.indexed.size() >= least_tenths_indexed * spots;
}

bool Indexer::fits_other_cell(const KnownCrystal& other,
                              std::span<const ReciprocalSpot> reciprocal_spots) const {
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
  // A search needs a few more unindexed spots than a first lattice does, and one for every so many spots of
  // the first lattice. Empirical: lower limits spend searches on the first lattice's outliers.
  constexpr std::size_t fewest_unindexed = fewest_spots + 2;
  constexpr std::size_t indexed_per_unindexed = 16;
  // A search with no cell is slower and needs more spots: several times as many, and a quarter of all the
  // spots.
  constexpr std::size_t de_novo_factor = 4;
  constexpr std::size_t spots_per_unindexed_de_novo = 4;
  if (lattices.empty()) return;
  const std::size_t worth_a_search =
      std::max(fewest_unindexed, lattices.front().fit.indexed.size() / indexed_per_unindexed);
  const KnownCrystal first = lattices.front().crystal();
  std::vector<ReciprocalSpot> rest = unindexed_spots(reciprocal_spots, lattices);
  if (rest.size() >= worth_a_search) remove_harmonic(lattices.front().fit, reciprocal_spots, rest);
  while (rest.size() >= worth_a_search) {
    std::optional<FoundLattice> found = search_orientations(first, rest, sibling_prior, search);
    // The remaining spots may come from a crystal with another cell.
    if (!found && !given_cell &&
        rest.size() >=
            std::max(de_novo_factor * worth_a_search, reciprocal_spots.size() / spots_per_unindexed_de_novo))
      found = index_de_novo(rest, search);
    if (!found) break;
    // The new lattice was proved on the unindexed spots alone. Refitting it against all the spots gives it
    // back the spots that it shares with earlier lattices.
    if (!is_among(*found, lattices) && !is_part_of_superlattice(found->fit, lattices.front().fit, rest)) {
      const KnownCrystal crystal{nearest_setting(*found, first.a_matrix), found->symmetry};
      std::optional<FoundLattice> whole =
          fit_known(crystal, reciprocal_spots, found->prior, search, found->fit.spread);
      if (whole && !is_among(*whole, lattices)) lattices.push_back(std::move(*whole));
    }
    rest = unindexed_spots(rest, {&*found, 1});
  }
  drop_loose(lattices);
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
  for (int i = 0; i < std::ssize(crystals); ++i) {
    std::optional<FoundLattice> found = fit_known(crystals[i], reciprocal_spots, tracking_prior, search);
    if (!found || is_among(*found, seen)) continue;
    found->followed = i;
    explained += found->fit.indexed.size();
    seen.push_back(std::move(*found));
  }
  if (reciprocal_spots.size() < fewest_spots || 2 * explained >= reciprocal_spots.size() ||
      explain_over_half(seen, reciprocal_spots))
    return seen;

  const std::optional<FoundLattice> slipped =
      search_orientations(crystals.front(), reciprocal_spots, sibling_prior, search);
  // A new orientation must index half as many spots again, so that noise does not replace a tracked crystal.
  if (!slipped || slipped->fit.indexed.size() <= explained + explained / 2) return seen;
  const Mat3& earlier = crystals.front().a_matrix;
  const Mat3 a_matrix =
      after_slip(earlier, slipped->fit.a_matrix).value_or(nearest_setting(*slipped, earlier));
  if (auto found = fit_known({a_matrix, slipped->symmetry}, reciprocal_spots, tracking_prior, search)) {
    const auto same = [&](const FoundLattice& each) { return is_among(each, {&*found, 1}); };
    // It is the first crystal, unless that one is still seen elsewhere.
    std::erase_if(seen, same);
    if (seen.empty() || seen.front().followed != 0) found->followed = 0;
    seen.insert(seen.begin(), std::move(*found));
  }
  return seen;
}

}  // namespace braggd
