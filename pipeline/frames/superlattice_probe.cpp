#include "pipeline/frames/superlattice_probe.hpp"

#include <algorithm>

#include "crystal/lattice/spread.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

bool is_measured(const Reflection& reflection) {
  return reflection.state == ReflectionState::integrated && reflection.fitted_sigma > 0;
}

/// The A matrix that goes with the indices of the plan's reflections.
Mat3 conventional_a_matrix(const IntegrationPlan& plan) {
  return plan.a_matrix * transposed(dual(plan.to_conventional));
}

/// The plan for a lattice that is `order` times as fine, with only the points nearest to the Ewald sphere.
IntegrationPlan plan_probes(const IntegrationPlan& main, std::span<const Reflection> reflections, int order) {
  constexpr float wanted_probes = 900;  // for each order and frame: about as many as a frame has reflections
  constexpr float reach = 0.75F;        // of the plan's 1/d, which goes beyond the spots
  IntegrationPlan plan = main;
  plan.a_matrix = plan.a_matrix * (1 / static_cast<float>(order));
  plan.to_conventional = identity();
  plan.max_inverse_d *= reach;
  const Mat3 conventional = conventional_a_matrix(main);
  const auto within = std::ranges::count_if(reflections, [&](const Reflection& each) {
    return norm(conventional * to_vector(each.index)) < plan.max_inverse_d;
  });
  const float thinning =
      std::min(1.0F, wanted_probes / static_cast<float>(1 + within * order * square(order)));
  plan.rotation_per_frame = plan.rotation_per_frame * thinning;
  plan.spread.size_variance *= square(thinning);
  plan.spread.mosaic_variance *= square(thinning);
  plan.spread.bandwidth_variance *= square(thinning);
  return plan;
}

/// Whether the lattice points around `q` are too far away to put counts there.
bool is_clear_of(const IntegrationPlan& plan, Vec3 q) {
  constexpr float clear_sigmas = 6;  // the probe's own radius, and as much again for the reflection
  const GeometryView& geometry = plan.geometry;
  const Vec3 ray = unit(geometry.beam / geometry.wavelength + q);
  const float inverse_d_per_px =
      geometry.detector.pixel_fast_mm / (distance_mm(geometry.detector) * geometry.wavelength);
  const float spot_variance = (plan.shape.core.xx + plan.shape.core.yy) / 2 * square(inverse_d_per_px);
  const Mat3 precision =
      dual(crystal_covariance(plan.spread, q, ray) + travel_covariance(cross(plan.rotation_per_frame, q)) +
           (identity() + outer(ray, -ray)) * spot_variance + identity() * plan.spread.position_variance);
  const Vec3 index = project(dual(plan.a_matrix), q);
  const Vec3 corner{std::floor(index.x), std::floor(index.y), std::floor(index.z)};
  for (int i = 0; i < 8; ++i) {
    const Vec3 apart = plan.a_matrix * (corner + to_vector({i / 4, i / 2 % 2, i % 2})) - q;
    if (dot(apart, precision * apart) < square(clear_sigmas)) return false;
  }
  return true;
}

}  // namespace

ProbeSums probe_fractions(std::span<const IntegrationPlan> plans, std::span<const Reflection> reflections,
                          Lane& lane, int image) {
  ProbeSums sums;
  for (const int order : probed_orders) {
    const IntegrationPlan plan = plan_probes(plans.front(), reflections, order);
    for (const Reflection& probe : lane.integrate(image, plan)) {
      const auto is_clear = [&](const IntegrationPlan& each) {
        return is_clear_of(each, plan.a_matrix * to_vector(probe.index));
      };
      if (is_measured(probe) && std::ranges::all_of(plans, is_clear))
        sums.add(probe.index, order, probe.fitted / probe.fitted_sigma);
    }
  }
  return sums;
}

IntegratedLattice best_integrated(std::vector<IntegratedLattice> candidates) {
  constexpr float largest_counted = 4;  // I/sigma, so that one stray spot does not decide
  constexpr float whole_within = 0.1F;  // of an index: well short of a quarter
  const auto is_shared = [&](Vec3 q) {
    return std::ranges::all_of(candidates, [&](const IntegratedLattice& each) {
      return is_whole(project(dual(each.plan.a_matrix), q), whole_within);
    });
  };
  const auto signal = [&](const IntegratedLattice& lattice) {
    const Mat3 a_matrix = conventional_a_matrix(lattice.plan);
    double sum = 0;
    int count = 0;
    for (const Reflection& each : lattice.reflections) {
      if (!is_measured(each) || is_shared(a_matrix * to_vector(each.index))) continue;
      sum += std::min(each.fitted / each.fitted_sigma, largest_counted);
      ++count;
    }
    return sum / std::sqrt(std::max(count, 1));
  };
  return std::move(*std::ranges::max_element(candidates, {}, signal));
}

}  // namespace braggd
