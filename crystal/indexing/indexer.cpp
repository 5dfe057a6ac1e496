#include "crystal/indexing/indexer.hpp"

#include <algorithm>

#include "crystal/cell.hpp"
#include "crystal/indexing/basis_choice.hpp"
#include "crystal/indexing/cell_multiples.hpp"
#include "crystal/indexing/row_vectors.hpp"

namespace braggd {
namespace {

constexpr std::size_t fewest_spots = 10;
constexpr float longest_axis = 600;    // angstrom
constexpr double least_evidence = 20;  // log odds
constexpr double vaguest_volume = 0.03;

/// The directions are about a degree apart, so a long vector shows only in spots of low resolution.
struct Attempt {
  std::size_t spots{};  // of the lowest resolution
  float most_planes{};  // the longest vector sought, times the largest scattering vector
};
constexpr std::array attempts{Attempt{250, 68}, Attempt{80, 68}, Attempt{1000, 136}};

std::optional<LatticeFit> fit_reduced(const Mat3& axes, std::span<const Observation> observations) {
  return fit_lattice(dual(niggli_axes(axes)), observations);
}

/// Refines a basis, then moves to a smaller or a larger cell for as long as that is the likelier one.
std::optional<LatticeFit> settle(const Mat3& axes, std::span<const Observation> observations) {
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
  if (best.evidence < least_evidence || !(volume_uncertainty(best) < vaguest_volume)) return std::nullopt;
  return best;
}

bool explains_most(const LatticeFit& fit, std::size_t spots) { return 10 * fit.indexed.size() >= 7 * spots; }

}  // namespace

void sort_by_resolution(std::vector<Observation>& observations) {
  std::ranges::stable_sort(observations, {}, [](const Observation& each) { return dot(each.q, each.q); });
}

std::vector<LatticeFit> find_lattices(std::span<const Observation> observations, DirectionSearch& search) {
  constexpr std::size_t bases_tried = 4;
  if (observations.size() < fewest_spots) return {};
  std::vector<Vec3> vectors(observations.size());
  std::ranges::transform(observations, vectors.begin(), &Observation::q);

  std::vector<LatticeFit> best;
  for (const Attempt& attempt : attempts) {
    const std::size_t searched = std::min(attempt.spots, vectors.size());
    const auto sharpened = std::span(vectors).first(std::min(3 * searched, vectors.size()));
    const float longest = std::min(longest_axis, attempt.most_planes / norm(vectors[searched - 1]));
    const std::vector<Vec3> rows = find_row_vectors(sharpened, searched, longest, search);
    for (const Mat3& axes : choose_bases(rows, sharpened, bases_tried)) {
      std::optional<LatticeFit> fit = settle(axes, observations);
      if (fit && (best.empty() || fit->evidence > best.front().evidence)) best = {std::move(*fit)};
      if (!best.empty() && explains_most(best.front(), observations.size())) return best;
    }
  }
  return best;
}

}  // namespace braggd
