#include "crystal/indexing/row_vectors.hpp"

#include <algorithm>

#include "crystal/indexing/row_refinement.hpp"
#include "crystal/numerics/highest.hpp"

namespace braggd {
namespace {

BRAGGD_VECTORISED std::vector<int> best_scored_directions(std::span<const int> scores, std::size_t count) {
  return highest_places(scores, count);
}

BRAGGD_VECTORISED Vec3 refine_direction(ColumnsView q, Vec3 direction, float length) {
  for (const float cutoff : {rough_row_cutoff, medium_row_cutoff})
    direction = unit(refine_row_once<Solo>(q, q.size, direction * length, cutoff).vector);
  return direction;
}

}  // namespace

std::vector<Vec3> rough_row_vectors(std::span<const Vec3> scattering_vectors, LatticeSearch& search) {
  constexpr int wanted_peaks = 30;  // empirical: lower peaks are mostly noise
  const HistogramLayout layout =
      plan_histogram(scattering_vectors, usual_planes / norm(scattering_vectors.back()));
  const PeakMap map{search_directions().data(), search.find_peaks(scattering_vectors, layout).data(),
                    static_cast<int>(scattering_vectors.size()), layout.covariance};
  PeakCandidates candidates;
  RowList found;
  highest_peaks<Solo>(
      map, wanted_peaks, [](Vec3) { return true; }, candidates, found);
  std::vector<Vec3> vectors(found.count);
  std::ranges::transform(std::span(found.rows).first(found.count), vectors.begin(), &RowVector::vector);
  return vectors;
}

std::vector<Vec3> best_axis_directions(std::span<const Vec3> scattering_vectors, std::span<const int> scores,
                                       float length, std::size_t wanted) {
  const VectorColumns components(scattering_vectors);
  // Two directions are the same if they change the farthest spot's index by less than this.
  constexpr float same_direction_planes = 0.1F;
  // Neighbouring candidates refine to the same direction, so more are needed than are wanted.
  constexpr std::size_t candidates_per_direction = 3;
  const float same_direction = std::cos(same_direction_planes / (length * norm(scattering_vectors.back())));
  std::vector<Vec3> directions;
  for (const int i : best_scored_directions(scores, candidates_per_direction * wanted)) {
    const Vec3 direction = refine_direction(components.view(), search_directions()[i], length);
    if (std::ranges::none_of(directions,
                             [&](Vec3 other) { return std::fabs(dot(other, direction)) > same_direction; }))
      directions.push_back(direction);
    if (directions.size() == wanted) break;
  }
  return directions;
}

}  // namespace braggd
