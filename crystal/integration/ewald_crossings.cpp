#include "crystal/integration/ewald_crossings.hpp"

#include <optional>

#include "crystal/integration/prediction.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// XDS's zeta is a reflection's speed through the Ewald sphere, as a fraction of the fastest at its
/// resolution. Below this value a reflection only grazes the sphere: it spreads over very many frames, and
/// its Lorentz factor is unreliable.
constexpr float least_zeta = 0.05F;

/// The two rotation angles, from -pi to pi, that put `q` on the Ewald sphere. They solve
///   cosine_term cos(angle) + sine_term sin(angle) = needed
/// Empty if there is no solution, or if a cheap bound shows that none lies within `widest_rad` of zero.
std::optional<std::array<double, 2>> angles_to_sphere(const Experiment& experiment, Vec3 q,
                                                      double widest_rad) {
  constexpr double rounding_margin = 1.001;  // keeps rounding errors from losing a crossing at the bound
  const Vec3 axis = experiment.goniometer.axis;
  const Vec3 s0 = experiment.geometry.beam / experiment.geometry.wavelength;
  const double axial_term = dot(q, axis) * dot(s0, axis);
  const double cosine_term = dot(q, s0) - axial_term;
  const double sine_term = dot(cross(axis, q), s0);
  const double needed = -dot(q, q) / 2 - axial_term;
  const double most_change =
      std::fabs(sine_term) * widest_rad + std::fabs(cosine_term) * square(widest_rad) / 2;
  if (std::fabs(needed - cosine_term) > rounding_margin * most_change) return std::nullopt;
  const double cosine = needed / std::sqrt(square(cosine_term) + square(sine_term));
  if (!(std::fabs(cosine) < 1)) return std::nullopt;
  const double middle = std::atan2(sine_term, cosine_term);
  const double half = std::acos(cosine);
  constexpr double pi = std::numbers::pi;
  return std::array{middle - half + (middle - half < -pi ? 2 * pi : 0),
                    middle + half - (middle + half > pi ? 2 * pi : 0)};
}

/// The crossing of `q` after a rotation by `angle_rad`, without its index and frame. Empty if the ray misses
/// the detector, or if zeta is too small.
std::optional<Crossing> crossing_at(const Experiment& experiment, Vec3 q, double angle_rad) {
  const Geometry& geometry = experiment.geometry;
  q = turned(q, experiment.goniometer.axis, static_cast<float>(std::cos(angle_rad)),
             static_cast<float>(std::sin(angle_rad)));
  const Vec3 ray = unit(geometry.beam / geometry.wavelength + q);
  const auto [centre, panel] = hit_of(geometry, ray);
  const float zeta = std::fabs(dot(experiment.goniometer.axis, unit(cross(ray, geometry.beam))));
  if (panel < 0 || !(zeta >= least_zeta)) return std::nullopt;
  return Crossing{.centre = centre,
                  .ray = ray,
                  .inverse_d = norm(q),
                  .speed = std::fabs(dot(cross(experiment.goniometer.rotation_per_frame(), q), ray)),
                  .place = place_of(geometry, centre)};
}

}  // namespace

float max_inverse_d_of(const Geometry& geometry) {
  const GeometryView view = geometry;
  float max_inverse_d = 0;
  const auto take_corners = [&](const Detector& plane, const PixelBox& box) {
    for (const int x : {box.x0, box.x1 + 1}) {
      for (const int y : {box.y0, box.y1 + 1}) {
        const Vec3 ray = ray_to(plane, {static_cast<float>(x), static_cast<float>(y)});
        max_inverse_d = std::max(max_inverse_d, norm(scattering_vector(view, ray)));
      }
    }
  };
  if (view.panels.empty())
    take_corners(view.detector, whole_image({view.detector.width, view.detector.height}));
  for (const Panel& panel : view.panels) take_corners(plane_of(view.detector, panel), panel.box);
  return max_inverse_d;
}

std::vector<Crossing> find_crossings(const Experiment& experiment, const Mat3& a_matrix, double from,
                                     double to) {
  const Goniometer& goniometer = experiment.goniometer;
  const double middle = (from + to) / 2;
  const Mat3 at_middle = transposed(goniometer.rotation_to_zero(middle)) * a_matrix;
  const Mat3 axes = dual(a_matrix);
  const float max_inverse_d = max_inverse_d_of(experiment.geometry);
  const double widest_rad = std::fabs(goniometer.step_rad) * (to - middle);
  const PredictionRange range{static_cast<int>(max_inverse_d * norm(axes.a)),
                              static_cast<int>(max_inverse_d * norm(axes.b)),
                              max_inverse_d * static_cast<float>(widest_rad)};
  const auto try_point = [&](Miller index, std::vector<Crossing>& crossings) {
    const Vec3 q = at_middle * to_vector(index);
    const auto angles =
        dot(q, q) <= square(max_inverse_d) ? angles_to_sphere(experiment, q, widest_rad) : std::nullopt;
    if (!angles) return;
    for (const double angle_rad : *angles) {
      const double frame = middle + angle_rad / goniometer.step_rad;
      std::optional<Crossing> crossing =
          frame >= from && frame < to ? crossing_at(experiment, q, angle_rad) : std::nullopt;
      if (!crossing) continue;
      crossing->index = index;
      crossing->frame = frame;
      crossings.push_back(*crossing);
    }
  };
  constexpr std::size_t rows_a_share = 1024;
  return gather_ranges<Crossing>(range.rows(), rows_a_share,
                                 [&](int first, int end, std::vector<Crossing>& crossings) {
                                   for (int row = first; row < end; ++row)
                                     for_each_near_sphere(experiment.geometry, at_middle, range, row,
                                                          [&](Miller index) { try_point(index, crossings); });
                                 });
}

std::array<std::optional<Crossing>, 2> crossings_in_a_turn(const Experiment& experiment, Vec3 q) {
  std::array<std::optional<Crossing>, 2> crossings;
  const auto angles = angles_to_sphere(experiment, q, std::numbers::pi);
  for (std::size_t i = 0; angles && i < crossings.size(); ++i) {
    crossings.at(i) = crossing_at(experiment, q, angles->at(i));
    if (crossings.at(i)) crossings.at(i)->frame = std::fmod(degrees(angles->at(i)) + 360, 360);
  }
  return crossings;
}

float detected_share(const Detector& panel, Vec3 beam, float polarisation, Vec3 ray) {
  const Vec3 horizontal = unit(cross({0, 1, 0}, beam));
  const float polarisation_factor = polarisation * (1 - square(dot(ray, horizontal))) +
                                    (1 - polarisation) * (1 - square(dot(ray, cross(beam, horizontal))));
  const float absorption = panel.attenuation_per_mm * panel.thickness_mm;
  const float efficiency =
      absorption > 0 ? 1 - std::exp(-absorption / std::fabs(dot(ray, normal(panel)))) : 1;
  return polarisation_factor * efficiency;
}

float intensity_correction(const Experiment& experiment, float polarisation, Vec3 ray) {
  return std::fabs(dot(ray, cross(experiment.goniometer.axis, experiment.geometry.beam))) /
         detected_share(plane_along(experiment.geometry, ray), experiment.geometry.beam, polarisation, ray);
}

}  // namespace braggd
