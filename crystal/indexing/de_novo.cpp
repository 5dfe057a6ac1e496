#include "crystal/indexing/de_novo.hpp"

#include <algorithm>

#include "crystal/indexing/basis_choice.hpp"
#include "crystal/indexing/cell_multiples.hpp"
#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/plausibility.hpp"
#include "crystal/indexing/row_vectors.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {
namespace {

constexpr float longest_axis = 600;  // angstrom

/// Long vectors show only in few spots of low resolution, and weak lattices only in many. A long axis has
/// many neighbours of nearly its length, so one of them lies near enough to a direction even beyond the usual
/// reach.
struct Attempt {
  std::size_t spots{};  // of the lowest resolution
  float most_planes{};  // the longest vector sought, times the largest scattering vector
};
constexpr std::array attempts{Attempt{250, usual_planes}, Attempt{80, 2 * usual_planes},
                              Attempt{1000, 3 * usual_planes}};

std::optional<LatticeFit> fit_reduced(const Mat3& axes, std::span<const ReciprocalSpot> reciprocal_spots) {
  return fit_lattice(dual(niggli_axes(axes)), reciprocal_spots, any_lattice);
}

}  // namespace

std::optional<LatticeFit> settle_cell(const Mat3& axes, std::span<const ReciprocalSpot> reciprocal_spots) {
  std::optional<LatticeFit> fit = fit_reduced(axes, reciprocal_spots);
  if (!fit) return std::nullopt;
  LatticeFit best = std::move(*fit);
  const auto improves = [&](const std::optional<Mat3>& other) {
    std::optional<LatticeFit> rival = other ? fit_reduced(*other, reciprocal_spots) : std::nullopt;
    if (!rival || rival->evidence <= best.evidence) return false;
    best = std::move(*rival);
    return true;
  };
  while (improves(smaller_cell(best)) || improves(larger_cell(best, reciprocal_spots))) {
  }
  if (!is_convincing_de_novo(best, reciprocal_spots)) return std::nullopt;
  return best;
}

FoundLattice classified(LatticeFit fit) {
  LatticeClass symmetry = classify(fit.a_matrix, fit.covariance, header_strain);
  return {std::move(fit), std::move(symmetry), any_lattice};
}

std::optional<FoundLattice> index_de_novo(std::span<const ReciprocalSpot> reciprocal_spots,
                                          LatticeSearch& search, Search effort) {
  constexpr std::size_t bases_tried = 4;
  const std::vector<Vec3> vectors = scattering_vectors(reciprocal_spots);
  std::optional<LatticeFit> best;
  for (const Attempt& attempt : std::span(attempts).first(effort == Search::quick ? 1 : attempts.size())) {
    const std::size_t searched = std::min(attempt.spots, vectors.size());
    const auto sharpened = std::span(vectors).first(std::min(3 * searched, vectors.size()));
    const float longest = std::min(longest_axis, attempt.most_planes / norm(vectors[searched - 1]));
    const std::vector<Vec3> rows = find_row_vectors(sharpened, searched, longest, search);
    for (const Mat3& axes : choose_bases(rows, sharpened, bases_tried)) {
      std::optional<LatticeFit> fit = settle_cell(axes, reciprocal_spots);
      if (fit && is_tight(*fit) && (!best || fit->evidence > best->evidence)) best = std::move(fit);
      if (best && explains_most(*best, reciprocal_spots.size())) return classified(std::move(*best));
    }
  }
  return best ? std::optional(classified(std::move(*best))) : std::nullopt;
}

}  // namespace braggd
