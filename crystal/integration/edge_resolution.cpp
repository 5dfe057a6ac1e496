#include "crystal/integration/edge_resolution.hpp"

#include <algorithm>
#include <cmath>

#include "model/experiment/panels.hpp"

namespace braggd {
namespace {

/// The resolution, in angstrom, out to which the panels cover nearly as much of each ring as they do of any.
double covered_resolution(const Geometry& geometry) {
  constexpr int rays_on_a_ring = 72;
  constexpr int rings = 240;  // out to a scattering angle of 120 degrees
  constexpr double ring_step_rad = radians(0.5);
  constexpr double least_share = 0.8;  // a flat square has this much of a ring that is 1 % beyond its edges
  int most_hits = 0;
  double widest_rad = 0;
  for (int ring = 1; ring <= rings; ++ring) {
    const Vec3 ray = rotation({0, 1, 0}, ring * ring_step_rad) * geometry.beam;
    int hits = 0;
    for (int i = 0; i < rays_on_a_ring; ++i)
      hits += hit_of(geometry, rotation(geometry.beam, radians(360.0 * i / rays_on_a_ring)) * ray).panel >= 0
                  ? 1
                  : 0;
    most_hits = std::max(most_hits, hits);
    if (hits > least_share * most_hits) widest_rad = ring * ring_step_rad;
  }
  return widest_rad > 0 ? geometry.wavelength / (2 * std::sin(widest_rad / 2)) : 0;
}

}  // namespace

double edge_resolution(const Geometry& geometry) {
  if (geometry.table) return covered_resolution(geometry);
  const Detector& detector = geometry.detector;
  const PixelPosition beam = beam_centre(geometry);
  if (!contains(detector, beam)) return 0;
  double spacing = 0;
  for (const PixelPosition edge : {PixelPosition{0, beam.y},
                                   {static_cast<float>(detector.width), beam.y},
                                   {beam.x, 0},
                                   {beam.x, static_cast<float>(detector.height)}})
    spacing = std::max<double>(spacing, 1 / norm(scattering_vector(geometry, ray_to(detector, edge))));
  return spacing;
}

}  // namespace braggd
