#include "crystal/indexing/row_vectors.hpp"

#include <algorithm>
#include <functional>

#include "crystal/indexing/directions.hpp"
#include "crystal/numerics/highest.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/vector_columns.hpp"

namespace braggd {
namespace {

struct RowVector {
  Vec3 vector;
  float score{};
};

/// One step of least squares that moves the first `count` projections towards whole numbers, with
/// Tukey's weights. The score is the mean weight, less what random projections would get.
BRAGGD_VECTORISED RowVector sharpen_once(const VectorColumns& q, int count, Vec3 vector, float cutoff) {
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
  const float ridge = 1e-5F * (xx + yy + zz) + 1e-9F;  // for spots that lie in a plane
  const Mat3 normal_matrix{{xx + ridge, xy, xz}, {xy, yy + ridge, yz}, {xz, yz, zz + ridge}};
  const float by_chance = 2 * cutoff * 8 / 15;
  return {vector + dual(normal_matrix) * Vec3{rx, ry, rz}, total / static_cast<float>(count) - by_chance};
}

/// Works outwards in resolution, so that a rough vector never meets spots that it would miscount.
RowVector sharpen(const VectorColumns& q, int searched, Vec3 vector) {
  const int all = q.size();
  for (const float cutoff : {0.4F, 0.35F, 0.3F}) vector = sharpen_once(q, searched, vector, cutoff).vector;
  for (int count = 2 * searched; count < all; count *= 2)
    vector = sharpen_once(q, count, vector, 0.3F).vector;
  vector = sharpen_once(q, all, vector, 0.3F).vector;
  return sharpen_once(q, all, vector, 0.25F);
}

/// Whether the spots cannot tell `vector`, or its opposite, from one that is already in the list.
bool is_among(std::span<const RowVector> list, Vec3 vector, const Mat3& covariance) {
  constexpr float resolvable_planes = 0.3F;
  return std::ranges::any_of(list, [&](const RowVector& other) {
    const Vec3 difference = dot(vector, other.vector) > 0 ? vector - other.vector : vector + other.vector;
    return dot(difference, covariance * difference) < square(resolvable_planes);
  });
}

/// Up to `wanted` separate peaks, highest first, among the directions that pass `is_eligible`.
template <class Eligible>
std::vector<RowVector> highest_peaks(std::span<const DirectionPeak> peaks, const Mat3& covariance,
                                     std::size_t wanted, Eligible is_eligible) {
  constexpr std::size_t directions_a_peak = 16;
  const std::span<const Vec3> directions = search_directions();
  std::vector<float> heights(direction_count);
  for (int i = 0; i < direction_count; ++i) heights[i] = is_eligible(directions[i]) ? peaks[i].height : 0;

  std::vector<RowVector> found;
  for (const int i : highest_places<float>(heights, wanted * directions_a_peak)) {
    const Vec3 vector = directions[i] * peaks[i].length;
    if (!is_among(found, vector, covariance)) found.push_back({vector, heights[i]});
    if (found.size() == wanted) break;
  }
  return found;
}

/// The normal of the plane of the best vector and the best that is not parallel to it.
Vec3 best_plane(std::span<const RowVector> rows) {
  for (const RowVector& row : rows) {
    const Vec3 normal = cross(unit(rows.front().vector), unit(row.vector));
    if (norm(normal) > 0.3F) return unit(normal);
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
  const HistogramLayout layout = plan_histogram(scattering_vectors.first(searched), longest);
  const std::span<const DirectionPeak> peaks = search.find_peaks(scattering_vectors.first(searched), layout);
  const VectorColumns components(scattering_vectors);

  std::vector<RowVector> rows;
  const auto add_sharpened = [&](const std::vector<RowVector>& rough) {
    for (const RowVector& peak : rough) {
      const RowVector row = sharpen(components, static_cast<int>(searched), peak.vector);
      if (planes_spanned(layout.covariance, row.vector) > fewest_planes &&
          !is_among(rows, row.vector, layout.covariance)) {
        rows.push_back(row);
      }
    }
    std::ranges::stable_sort(rows, std::greater{}, &RowVector::score);
  };
  add_sharpened(highest_peaks(peaks, layout.covariance, 36, [](Vec3) { return true; }));

  // If one axis is much longer than the others, the highest peaks all lie in their plane.
  const Vec3 plane = best_plane(rows);
  const auto leaves_plane = [&](Vec3 direction) { return std::fabs(dot(direction, plane)) > 0.2F; };
  if (std::ranges::count_if(rows, [&](const RowVector& row) { return leaves_plane(unit(row.vector)); }) < 8) {
    add_sharpened(highest_peaks(peaks, layout.covariance, 16, leaves_plane));
  }

  return vectors_of(rows);
}

std::vector<Vec3> rough_row_vectors(std::span<const Vec3> scattering_vectors, LatticeSearch& search) {
  const HistogramLayout layout =
      plan_histogram(scattering_vectors, usual_planes / norm(scattering_vectors.back()));
  return vectors_of(highest_peaks(search.find_peaks(scattering_vectors, layout), layout.covariance, 30,
                                  [](Vec3) { return true; }));
}

std::vector<Vec3> best_axis_directions(std::span<const Vec3> scattering_vectors, std::span<const int> scores,
                                       float length, std::size_t wanted) {
  const VectorColumns components(scattering_vectors);
  const float same_direction =
      std::cos(0.1F / (length * norm(scattering_vectors.back())));  // a tenth of a plane apart
  std::vector<Vec3> directions;
  for (const int i : highest_places(scores, 3 * wanted)) {
    Vec3 direction = search_directions()[i];
    for (const float cutoff : {0.4F, 0.35F})
      direction = unit(sharpen_once(components, components.size(), direction * length, cutoff).vector);
    if (std::ranges::none_of(directions,
                             [&](Vec3 other) { return std::fabs(dot(other, direction)) > same_direction; }))
      directions.push_back(direction);
    if (directions.size() == wanted) break;
  }
  return directions;
}

}  // namespace braggd
