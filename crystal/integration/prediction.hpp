// Which reflections one frame records, and where. The work is split by rows of constant h and k.
#pragma once

#include <algorithm>
#include <vector>

#include "crystal/lattice/spread.hpp"
#include "crystal/numerics/radix_order.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {

/// A lattice point is predicted if it comes within this many standard deviations of the Ewald sphere during
/// the exposure. Further out, its partiality is under 5 %.
constexpr float predicted_sigmas = 2.5F;

/// The rows of constant h and k in which reflections are sought.
struct PredictionRange {
  int max_h{}, max_k{};
  float margin{};  // 1/angstrom: no predicted point is further from the Ewald sphere

  [[nodiscard]] BRAGGD_HD int rows() const { return (2 * max_h + 1) * (2 * max_k + 1); }
};

inline PredictionRange prediction_range(const IntegrationPlan& plan) {
  const Mat3 axes = dual(plan.a_matrix);
  const float max_inverse_d = plan.max_inverse_d;
  const float largest_sigma =
      std::sqrt(plan.spread.size_variance +
                (plan.spread.mosaic_variance + plan.spread.bandwidth_variance) * square(max_inverse_d));
  return {static_cast<int>(max_inverse_d * norm(axes.a)), static_cast<int>(max_inverse_d * norm(axes.b)),
          predicted_sigmas * largest_sigma + norm(plan.rotation_per_frame) * max_inverse_d / 2};
}

/// Fills in `reflection`'s index, centre and offset, if the frame records this lattice point.
BRAGGD_HD inline bool predict(const IntegrationPlan& plan, Vec3 index, Reflection& reflection) {
  const Vec3 q = plan.a_matrix * index;
  if (dot(index, index) == 0 || dot(q, q) > square(plan.max_inverse_d)) return false;
  const float radius = 1 / plan.geometry.wavelength;
  const Vec3 outgoing = plan.geometry.beam * radius + q;
  const Vec3 ray = unit(outgoing);
  const float offset = norm(outgoing) - radius;

  const Vec3 travel = cross(plan.rotation_per_frame, q);  // how far the point moves during the frame
  const Mat3 covariance = crystal_covariance(plan.spread, q, ray);
  const float max_offset =
      predicted_sigmas * std::sqrt(dot(ray, covariance * ray)) + std::fabs(dot(travel, ray)) / 2;
  if (!(std::fabs(offset) < max_offset)) return false;

  // The spot lies at the centre of the section that the Ewald sphere cuts through the lattice point's
  // Gaussian.
  const Vec3 to_sphere = (covariance + travel_covariance(travel)) * ray;
  const PanelHit hit = hit_of(plan.geometry, unit(outgoing - to_sphere * (offset / dot(ray, to_sphere))));
  reflection.centre = hit.at;
  reflection.index = nearest_index(plan.to_conventional * index);
  reflection.ewald_offset = offset;
  return hit.panel >= 0;
}

/// Calls `visit(index)` for the lattice points of one row that lie within `range.margin` of the Ewald sphere.
/// The row's chord through the inside of that shell is skipped.
template <class Visit>
BRAGGD_HD void for_each_near_sphere(const GeometryView& geometry, const Mat3& a_matrix,
                                    const PredictionRange& range, int row, Visit visit) {
  const int h = row / (2 * range.max_k + 1) - range.max_h;
  const int k = row % (2 * range.max_k + 1) - range.max_k;
  const float radius = 1 / geometry.wavelength;
  const Vec3 start = geometry.beam * radius + a_matrix * to_vector({h, k, 0});
  const float per_step_squared = 1 / dot(a_matrix.c, a_matrix.c);
  const float nearest_l = -dot(start, a_matrix.c) * per_step_squared;
  const Vec3 nearest = start + a_matrix.c * nearest_l;
  const auto half_chord = [&](float sphere) {
    return std::sqrt(std::max(square(sphere) - dot(nearest, nearest), 0.0F) * per_step_squared);
  };
  const float outside = half_chord(radius + range.margin);
  const float inside = half_chord(std::max(radius - range.margin, 0.0F));

  for (int l = static_cast<int>(std::ceil(nearest_l - outside)); static_cast<float>(l) <= nearest_l + outside;
       ++l) {
    if (std::fabs(static_cast<float>(l) - nearest_l) < inside) {
      // Jumps to the far side of the chord. The - 1 allows for the loop's ++l.
      l = std::max(l, static_cast<int>(std::floor(nearest_l + inside)) - 1);
    } else {
      visit(Miller{h, k, l});
    }
  }
}

/// Calls `found(reflection)` for each prediction in one row.
template <class Found>
BRAGGD_HD void predict_row(const IntegrationPlan& plan, const PredictionRange& range, int row, Found found) {
  for_each_near_sphere(plan.geometry, plan.a_matrix, range, row, [&](Miller index) {
    if (Reflection reflection; predict(plan, to_vector(index), reflection)) found(reflection);
  });
}

inline std::vector<Reflection> sorted_by_index(std::span<const Reflection> reflections) {
  return radix_sorted(reflections, [](const Reflection& each) { return radix_key(each.index); });
}

}  // namespace braggd
