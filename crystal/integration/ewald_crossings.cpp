#include "crystal/integration/ewald_crossings.hpp"

#include <optional>

#include "crystal/integration/prediction.hpp"

namespace braggd {
namespace {

constexpr float least_zeta = 0.05F;  // the speed through the sphere, over the most that its resolution allows

/// The turns, from -pi to pi, that put `q` on the sphere. Empty if plainly none is within `widest_rad`.
std::optional<std::array<double, 2>> turns_to_sphere(const Experiment& experiment, Vec3 q,
                                                     double widest_rad) {
  const Vec3 axis = experiment.goniometer.axis;
  const Vec3 incoming = experiment.geometry.beam / experiment.geometry.wavelength;
  const double along = dot(q, axis) * dot(incoming, axis);
  const double with_cosine = dot(q, incoming) - along;
  const double with_sine = dot(cross(axis, q), incoming);
  const double needed = -dot(q, q) / 2 - along;
  const double most_change =
      std::fabs(with_sine) * widest_rad + std::fabs(with_cosine) * square(widest_rad) / 2;
  if (std::fabs(needed - with_cosine) > 1.001 * most_change) return std::nullopt;
  const double cosine = needed / std::sqrt(square(with_cosine) + square(with_sine));
  if (!(std::fabs(cosine) < 1)) return std::nullopt;
  const double middle = std::atan2(with_sine, with_cosine);
  const double half = std::acos(cosine);
  constexpr double pi = std::numbers::pi;
  return std::array{middle - half + (middle - half < -pi ? 2 * pi : 0),
                    middle + half - (middle + half > pi ? 2 * pi : 0)};
}

std::optional<Crossing> crossing_at(const Experiment& experiment, Vec3 q, double turned_rad) {
  const Geometry& geometry = experiment.geometry;
  q = turned(q, experiment.goniometer.axis, static_cast<float>(std::cos(turned_rad)),
             static_cast<float>(std::sin(turned_rad)));
  const Vec3 ray = unit(geometry.beam / geometry.wavelength + q);
  const PixelPosition centre = recorded_position(geometry.detector, ray);
  const float zeta = std::fabs(dot(experiment.goniometer.axis, unit(cross(ray, geometry.beam))));
  if (!contains(geometry.detector, centre) || !(zeta >= least_zeta)) return std::nullopt;
  return Crossing{.centre = centre,
                  .ray = ray,
                  .inverse_d = norm(q),
                  .speed = std::fabs(dot(cross(experiment.goniometer.rotation_per_frame(), q), ray))};
}

}  // namespace

float reach_of(const Geometry& geometry) {
  const auto width = static_cast<float>(geometry.detector.width);
  const auto height = static_cast<float>(geometry.detector.height);
  float reach = 0;
  for (const PixelPosition corner : {PixelPosition{0, 0}, {width, 0}, {0, height}, {width, height}})
    reach = std::max(reach, norm(scattering_vector(geometry, ray_to(geometry.detector, corner))));
  return reach;
}

std::vector<Crossing> find_crossings(const Experiment& experiment, const Mat3& a_matrix, double from,
                                     double to) {
  const Goniometer& goniometer = experiment.goniometer;
  const double middle = (from + to) / 2;
  const Mat3 at_middle = transposed(goniometer.turn_back(middle)) * a_matrix;
  const Mat3 axes = dual(a_matrix);
  const float reach = reach_of(experiment.geometry);
  const double widest_rad = std::fabs(goniometer.step_rad) * (to - middle);
  const PredictionRange range{static_cast<int>(reach * norm(axes.a)), static_cast<int>(reach * norm(axes.b)),
                              reach * static_cast<float>(widest_rad)};
  std::vector<Crossing> crossings;
  const auto try_point = [&](Miller index) {
    const Vec3 q = at_middle * to_vector(index);
    const auto turns = dot(q, q) <= square(reach) ? turns_to_sphere(experiment, q, widest_rad) : std::nullopt;
    if (!turns) return;
    for (const double turn : *turns) {
      const double frame = middle + turn / goniometer.step_rad;
      std::optional<Crossing> crossing =
          frame >= from && frame < to ? crossing_at(experiment, q, turn) : std::nullopt;
      if (!crossing) continue;
      crossing->index = index;
      crossing->frame = frame;
      crossings.push_back(*crossing);
    }
  };
  for (int row = 0; row < range.rows(); ++row)
    for_each_near_sphere(experiment.geometry, at_middle, range, row, try_point);
  return crossings;
}

float detected_share(const Geometry& geometry, float polarisation, Vec3 ray) {
  const Detector& detector = geometry.detector;
  const Vec3 horizontal = unit(cross({0, 1, 0}, geometry.beam));
  const float polarised = polarisation * (1 - square(dot(ray, horizontal))) +
                          (1 - polarisation) * (1 - square(dot(ray, cross(geometry.beam, horizontal))));
  const float absorption = detector.attenuation_per_mm * detector.thickness_mm;
  const float efficiency =
      absorption > 0 ? 1 - std::exp(-absorption / std::fabs(dot(ray, normal(detector)))) : 1;
  return polarised * efficiency;
}

float intensity_correction(const Experiment& experiment, float polarisation, Vec3 ray) {
  return std::fabs(dot(ray, cross(experiment.goniometer.axis, experiment.geometry.beam))) /
         detected_share(experiment.geometry, polarisation, ray);
}

}  // namespace braggd
