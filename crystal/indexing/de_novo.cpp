#include "crystal/indexing/de_novo.hpp"

#include <algorithm>

#include "crystal/indexing/cell_multiples.hpp"
#include "crystal/indexing/directions.hpp"
#include "crystal/indexing/plausibility.hpp"
#include "crystal/indexing/split_lock.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/symmetry/lattice_symmetry.hpp"

namespace braggd {
namespace {

constexpr float longest_axis = 600;  // angstrom: the longest cell edge that is sought

/// One run of the direction search. Long vectors show only in a few spots of low resolution, and weak
/// lattices only in many spots, so several selections are tried in turn. The later attempts look beyond
/// `usual_planes`: a long axis has many neighbouring lattice vectors of nearly its length, and one of those
/// vectors lies close enough to a searched direction.
struct Attempt {
  std::size_t spots{};  // how many are searched, from the lowest resolution
  float most_planes{};  // the length of the longest vector sought, times the largest |q|
};
constexpr std::array attempts{
    Attempt{.spots = 250, .most_planes = usual_planes},       // most crystals
    Attempt{.spots = 80, .most_planes = 2 * usual_planes},    // long axes
    Attempt{.spots = 1000, .most_planes = 3 * usual_planes},  // weak lattices
};

/// The direction search takes the first `searched` vectors, and seeks axes of up to `most_planes` over their
/// largest length.
Bases bases_for(std::span<const Vec3> vectors, std::size_t searched, float most_planes,
                LatticeSearch& search) {
  const float longest = std::min(longest_axis, most_planes / norm(vectors[searched - 1]));
  return search.find_bases(vectors, static_cast<int>(searched),
                           plan_histogram(vectors.first(searched), longest));
}

std::optional<LatticeFit> likeliest_multiple(const Mat3& axes,
                                             std::span<const ReciprocalSpot> reciprocal_spots,
                                             LatticeSearch& search) {
  const auto fit_reduced = [&](const Mat3& each) {
    return fit_lattice(dual(niggli_axes(each)), reciprocal_spots, any_lattice, {}, &search);
  };
  std::optional<LatticeFit> fit = fit_reduced(axes);
  if (!fit) return std::nullopt;
  LatticeFit best = std::move(*fit);
  const auto improves = [&](const std::optional<Mat3>& other) {
    std::optional<LatticeFit> rival = other ? fit_reduced(*other) : std::nullopt;
    if (!rival || rival->evidence <= best.evidence) return false;
    best = std::move(*rival);
    return true;
  };
  while (improves(smaller_cell(best)) || improves(larger_cell(best, reciprocal_spots))) {
  }
  return best;
}

}  // namespace

std::optional<LatticeFit> settle_cell(const Mat3& axes, std::span<const ReciprocalSpot> reciprocal_spots,
                                      LatticeSearch& search) {
  std::optional<LatticeFit> fit = likeliest_multiple(axes, reciprocal_spots, search);
  if (fit) fit = on_one_piece(*fit, fit->a_matrix, reciprocal_spots, any_lattice);
  if (fit && !is_convincing_de_novo(*fit, reciprocal_spots)) fit.reset();
  return fit;
}

std::optional<LatticeFit> rough_lattice(std::span<const ReciprocalSpot> reciprocal_spots,
                                        LatticeSearch& search) {
  if (reciprocal_spots.empty()) return std::nullopt;
  const std::vector<Vec3> vectors = scattering_vectors(reciprocal_spots);
  const Bases bases = bases_for(vectors, vectors.size(), usual_planes, search);
  std::optional<LatticeFit> best;
  for (const Mat3& axes : bases.found()) {
    std::optional<LatticeFit> fit = likeliest_multiple(axes, reciprocal_spots, search);
    if (fit && fit->evidence > (best ? best->evidence : least_evidence)) best = std::move(fit);
    if (best && is_tight(*best) && explains_most(*best, reciprocal_spots.size())) break;
  }
  return best;
}

FoundLattice classified(LatticeFit fit) {
  LatticeClass symmetry = classify(fit.a_matrix, fit.covariance, header_strain);
  return {std::move(fit), std::move(symmetry), any_lattice};
}

std::optional<FoundLattice> index_de_novo(std::span<const ReciprocalSpot> reciprocal_spots,
                                          LatticeSearch& search, Search effort) {
  // The vectors are refined against this many times the spots searched, since higher resolution fixes them
  // better.
  constexpr std::size_t refined_per_searched = 3;
  const std::vector<Vec3> vectors = scattering_vectors(reciprocal_spots);
  std::optional<LatticeFit> best;
  for (const Attempt& attempt : std::span(attempts).first(effort == Search::quick ? 1 : attempts.size())) {
    const std::size_t searched = std::min(attempt.spots, vectors.size());
    const auto refined_against =
        std::span(vectors).first(std::min(refined_per_searched * searched, vectors.size()));
    const Bases bases = bases_for(refined_against, searched, attempt.most_planes, search);
    for (const Mat3& axes : bases.found()) {
      std::optional<LatticeFit> fit = settle_cell(axes, reciprocal_spots, search);
      if (fit && is_tight(*fit) && (!best || fit->evidence > best->evidence)) best = std::move(fit);
      if (best && explains_most(*best, reciprocal_spots.size())) return classified(std::move(*best));
    }
  }
  return best ? std::optional(classified(std::move(*best))) : std::nullopt;
}

}  // namespace braggd
