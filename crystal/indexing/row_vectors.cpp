#include "crystal/indexing/row_vectors.hpp"

#include <algorithm>
#include <functional>

#include "crystal/indexing/directions.hpp"
#include "crystal/numerics/highest.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/vector_columns.hpp"

namespace braggd {
namespace {

// The cutoffs of Tukey's biweight, as fractions of the planes' spacing. They are empirical. The first is wide
// enough for a rough vector, and they narrow as the vector improves, to shut out stray spots.
constexpr float rough_row_cutoff = 0.4F;
constexpr float medium_row_cutoff = 0.35F;
constexpr float fine_row_cutoff = 0.3F;
constexpr float final_row_cutoff = 0.25F;

struct RowVector {
  Vec3 vector;
  float score{};
};

/// One step of least squares that moves the first `count` projections towards whole numbers, with
/// Tukey's weights. The score is the mean weight, less what random projections would get.
BRAGGD_VECTORISED RowVector refine_row_once(const VectorColumns& q, int count, Vec3 vector, float cutoff) {
  const float* qx = q.x.data();
  const float* qy = q.y.data();
  const float* qz = q.z.data();
  const float per_cutoff = 1 / cutoff;
  float xx = 0, xy = 0, xz = 0, yy = 0, yz = 0, zz = 0, rx = 0, ry = 0, rz = 0, total = 0;
#pragma omp simd reduction(+ : xx, xy, xz, yy, yz, zz, rx, ry, rz, total)
  for (int i = 0; i < count; ++i) {
    const float projection = qx[i] * vector.x + qy[i] * vector.y + qz[i] * vector.z;
    const float miss = nearest_whole(projection) - projection;
    const float nearness = 1 - square(miss * per_cutoff);
    const float weight = nearness > 0 ? square(nearness) : 0;
    const float wx = weight * qx[i], wy = weight * qy[i], wz = weight * qz[i];
    xx += wx * qx[i], xy += wx * qy[i], xz += wx * qz[i];
    yy += wy * qy[i], yz += wy * qz[i], zz += wz * qz[i];
    rx += wx * miss, ry += wy * miss, rz += wz * miss;
    total += weight;
  }
  // A ridge just above float's rounding keeps the matrix invertible if the spots lie in a plane, or if none
  // fits.
  constexpr float relative_ridge = 1e-5F, least_ridge = 1e-9F;
  const float ridge = relative_ridge * (xx + yy + zz) + least_ridge;
  const Mat3 normal_matrix{{xx + ridge, xy, xz}, {xy, yy + ridge, yz}, {xz, yz, zz + ridge}};
  const float by_chance = 2 * cutoff * 8 / 15;  // the biweight's mean is 8/15, over a width of 2 * cutoff
  return {vector + dual(normal_matrix) * Vec3{rx, ry, rz}, total / static_cast<float>(count) - by_chance};
}

/// Works outwards in resolution, so that a rough vector never meets spots that it would index wrongly.
RowVector refine_row(const VectorColumns& q, int searched, Vec3 vector) {
  const int all = q.size();
  for (const float cutoff : {rough_row_cutoff, medium_row_cutoff, fine_row_cutoff})
    vector = refine_row_once(q, searched, vector, cutoff).vector;
  for (int count = 2 * searched; count < all; count *= 2)
    vector = refine_row_once(q, count, vector, fine_row_cutoff).vector;
  vector = refine_row_once(q, all, vector, fine_row_cutoff).vector;
  return refine_row_once(q, all, vector, final_row_cutoff);
}

/// Whether the list has a vector that the spots cannot distinguish from `vector` or from its negative.
bool is_among(std::span<const RowVector> list, Vec3 vector, const Mat3& covariance) {
  constexpr float resolvable_planes = 0.3F;  // the r.m.s. change of index that separates two peaks
  return std::ranges::any_of(list, [&](const RowVector& other) {
    const Vec3 difference = dot(vector, other.vector) > 0 ? vector - other.vector : vector + other.vector;
    return dot(difference, covariance * difference) < square(resolvable_planes);
  });
}

/// Up to `wanted` separate peaks, highest first, among the directions that pass `is_eligible`.
template <class Eligible>
std::vector<RowVector> highest_peaks(std::span<const DirectionPeak> peaks, const Mat3& covariance,
                                     std::size_t wanted, Eligible is_eligible) {
  constexpr std::size_t directions_per_peak = 16;  // allows for the directions on each peak's flanks
  const std::span<const Vec3> directions = search_directions();
  std::vector<float> heights(direction_count);
  for (int i = 0; i < direction_count; ++i) heights[i] = is_eligible(directions[i]) ? peaks[i].height : 0;

  std::vector<RowVector> found;
  for (const int i : highest_places<float>(heights, wanted * directions_per_peak)) {
    const Vec3 vector = directions[i] * peaks[i].length;
    if (!is_among(found, vector, covariance)) found.push_back({vector, heights[i]});
    if (found.size() == wanted) break;
  }
  return found;
}

/// The normal of the plane that holds the best row and the next best row that is not parallel to it.
Vec3 best_plane(std::span<const RowVector> rows) {
  // Rows less than about 17 degrees apart define a plane poorly.
  constexpr float least_sine = 0.3F;
  for (const RowVector& row : rows) {
    const Vec3 normal = cross(unit(rows.front().vector), unit(row.vector));
    if (norm(normal) > least_sine) return unit(normal);
  }
  return {};
}

std::vector<Vec3> vectors_of(std::span<const RowVector> rows) {
  std::vector<Vec3> vectors(rows.size());
  std::ranges::transform(rows, vectors.begin(), &RowVector::vector);
  return vectors;
}

}  // namespace

std::vector<Vec3> find_row_vectors(std::span<const Vec3> scattering_vectors, std::size_t searched,
                                   float longest, LatticeSearch& search) {
  // Empirical: more peaks are likelier to include a basis, but the number of triples grows as their cube.
  constexpr std::size_t first_peaks = 36, extra_peaks = 16;
  // A basis needs a row out of the best plane. Extra peaks are sought unless several rows leave it by 12
  // degrees.
  constexpr float least_sine_from_plane = 0.2F;
  constexpr int fewest_out_of_plane = 8;
  const HistogramLayout layout = plan_histogram(scattering_vectors.first(searched), longest);
  const std::span<const DirectionPeak> peaks = search.find_peaks(scattering_vectors.first(searched), layout);
  const VectorColumns components(scattering_vectors);

  std::vector<RowVector> rows;
  const auto add_refined = [&](const std::vector<RowVector>& rough) {
    for (const RowVector& peak : rough) {
      const RowVector row = refine_row(components, static_cast<int>(searched), peak.vector);
      if (planes_spanned(layout.covariance, row.vector) > fewest_planes &&
          !is_among(rows, row.vector, layout.covariance)) {
        rows.push_back(row);
      }
    }
    std::ranges::stable_sort(rows, std::greater{}, &RowVector::score);
  };
  add_refined(highest_peaks(peaks, layout.covariance, first_peaks, [](Vec3) { return true; }));

  // If one axis is much longer than the other two, the highest peaks all lie in the plane of the short axes.
  const Vec3 plane = best_plane(rows);
  const auto leaves_plane = [&](Vec3 direction) {
    return std::fabs(dot(direction, plane)) > least_sine_from_plane;
  };
  if (std::ranges::count_if(rows, [&](const RowVector& row) { return leaves_plane(unit(row.vector)); }) <
      fewest_out_of_plane) {
    add_refined(highest_peaks(peaks, layout.covariance, extra_peaks, leaves_plane));
  }

  return vectors_of(rows);
}

std::vector<Vec3> rough_row_vectors(std::span<const Vec3> scattering_vectors, LatticeSearch& search) {
  constexpr std::size_t wanted_peaks = 30;  // empirical: lower peaks are mostly noise
  const HistogramLayout layout =
      plan_histogram(scattering_vectors, usual_planes / norm(scattering_vectors.back()));
  return vectors_of(highest_peaks(search.find_peaks(scattering_vectors, layout), layout.covariance,
                                  wanted_peaks, [](Vec3) { return true; }));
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
  for (const int i : highest_places(scores, candidates_per_direction * wanted)) {
    Vec3 direction = search_directions()[i];
    for (const float cutoff : {rough_row_cutoff, medium_row_cutoff})
      direction = unit(refine_row_once(components, components.size(), direction * length, cutoff).vector);
    if (std::ranges::none_of(directions,
                             [&](Vec3 other) { return std::fabs(dot(other, direction)) > same_direction; }))
      directions.push_back(direction);
    if (directions.size() == wanted) break;
  }
  return directions;
}

}  // namespace braggd
