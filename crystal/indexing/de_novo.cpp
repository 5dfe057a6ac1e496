#include "crystal/indexing/de_novo.hpp"

#include <algorithm>

#include "crystal/cell.hpp"
#include "crystal/indexing/basis_choice.hpp"
#include "crystal/indexing/cell_multiples.hpp"
#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/lattice_symmetry.hpp"
#include "crystal/indexing/plausibility.hpp"
#include "crystal/indexing/row_vectors.hpp"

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

std::optional<LatticeFit> fit_reduced(const Mat3& axes, std::span<const Observation> observations) {
  return fit_lattice(dual(niggli_axes(axes)), observations, any_lattice);
}

}  // namespace

std::optional<LatticeFit> settle_cell(const Mat3& axes, std::span<const Observation> observations) {
  std::optional<LatticeFit> fit = fit_reduced(axes, observations);
  if (!fit) return std::nullopt;
  LatticeFit best = std::move(*fit);
  const auto improves = [&](const std::optional<Mat3>& other) {
    std::optional<LatticeFit> rival = other ? fit_reduced(*other, observations) : std::nullopt;
    if (!rival || rival->evidence <= best.evidence) return false;
    best = std::move(*rival);
    return true;
  };
  while (improves(smaller_cell(best)) || improves(larger_cell(best, observations))) {
  }
  if (!is_convincing_de_novo(best, observations)) return std::nullopt;
  return best;
}

FoundLattice classified(LatticeFit fit) {
  LatticeClass symmetry = classify(fit.a_matrix, fit.covariance, header_strain);
  return {std::move(fit), std::move(symmetry), any_lattice};
}

std::optional<FoundLattice> index_de_novo(std::span<const Observation> observations, LatticeSearch& search,
                                          Search effort) {
  constexpr std::size_t bases_tried = 4;
  const std::vector<Vec3> vectors = scattering_vectors(observations);
  std::optional<LatticeFit> best;
  for (const Attempt& attempt : std::span(attempts).first(effort == Search::quick ? 1 : attempts.size())) {
    const std::size_t searched = std::min(attempt.spots, vectors.size());
    const auto sharpened = std::span(vectors).first(std::min(3 * searched, vectors.size()));
    const float longest = std::min(longest_axis, attempt.most_planes / norm(vectors[searched - 1]));
    const std::vector<Vec3> rows = find_row_vectors(sharpened, searched, longest, search);
    for (const Mat3& axes : choose_bases(rows, sharpened, bases_tried)) {
      std::optional<LatticeFit> fit = settle_cell(axes, observations);
      if (fit && is_tight(*fit) && (!best || fit->evidence > best->evidence)) best = std::move(fit);
      if (best && explains_most(*best, observations.size())) return classified(std::move(*best));
    }
  }
  return best ? std::optional(classified(std::move(*best))) : std::nullopt;
}

}  // namespace braggd
