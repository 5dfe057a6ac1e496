#include "tests/support/spot_lists.hpp"

#include "crystal/lattice/cell.hpp"

namespace braggd::test {
namespace {

/// The moments, in frames, at which a lattice point is on the Ewald sphere. A still takes those near it.
std::vector<double> crossings(Vec3 q, const Experiment& experiment, int first_frame, int end_frame) {
  const Vec3 incoming = experiment.geometry.beam / experiment.geometry.wavelength;
  const auto offset = [&](double frame) {
    return norm(incoming + transposed(experiment.goniometer.rotation_to_zero(frame)) * q) - norm(incoming);
  };
  const double step = std::fabs(experiment.goniometer.step_rad);
  std::vector<double> found;
  for (int frame = first_frame; frame < end_frame; ++frame) {
    const float from = offset(frame);
    if (step == 0 && std::fabs(from) < 3e-4 + 2e-3 * norm(q)) found.push_back(frame + 0.5);
    if (step == 0 || std::fabs(from) > step * norm(q)) continue;
    if (const float to = offset(frame + 0.9999); from * to < 0) found.push_back(frame + from / (from - to));
  }
  return found;
}

SpotCentroid spot_along(Vec3 ray, const Experiment& experiment, double frame, std::mt19937& random) {
  std::normal_distribution<float> error(0, 0.2F);
  const PixelPosition at = recorded_position(experiment.geometry.detector, ray);
  return {{at.x + error(random), at.y + error(random)}, frame, 100};
}

float edge_inverse_d(const Experiment& experiment) {
  const Detector& detector = experiment.geometry.detector;
  const auto at_row = [&](int y) {
    return norm(
        scattering_vector(experiment.geometry,
                          ray_to(detector, {static_cast<float>(detector.width) / 2, static_cast<float>(y)})));
  };
  return std::max(at_row(0), at_row(detector.height));
}

}  // namespace

Experiment experiment_to(float d_min, double step_deg) {
  const float wavelength = std::min(1.0F, 0.7F * d_min);
  const float distance = 77 / std::tan(2 * std::asin(wavelength / (2 * d_min)));
  return {{wavelength, {0, 0, 1}, {2068, 2162, 0.075F, 0.075F, {{78.1F, 80.3F, distance}}, 0.45F, 4}},
          {.step_rad = radians(step_deg)}};
}

Cell random_cell(Bravais bravais, double size, std::mt19937& random) {
  const auto within = [&](double low, double high) {
    return std::uniform_real_distribution(low, high)(random);
  };
  const double a = size * within(0.7, 0.75);
  const double b = size * within(0.9, 0.97);
  const double c = size * within(1.38, 1.48);
  switch (name(bravais).front()) {
    case 'a': return {a, b, c, within(94, 97), within(99, 101), within(103, 106)};
    case 'm': return {a, b, c, 90, within(95, 100), 90};
    case 'o': return {a, b, c, 90, 90, 90};
    case 't': return {a, a, c, 90, 90, 90};
    case 'h': return {a, a, c, 90, 90, 120};
    default: return {b, b, b, 90, 90, 90};
  }
}

std::string space_group_of(Bravais bravais) {
  constexpr std::array groups{"P1", "P2", "C2", "P222", "C222", "I222", "F222",
                              "P4", "I4", "P6", "R3",   "P23",  "I23",  "F23"};
  return groups.at(static_cast<std::size_t>(bravais));
}

Mat3 random_crystal(const Cell& cell, Bravais bravais, std::mt19937& random) {
  return random_rotation(random) * dual(niggli_axes(primitive_axes(cell, space_group_of(bravais))));
}

std::vector<SpotCentroid> spots_of(const Mat3& a_matrix, const Experiment& experiment, std::size_t count,
                                   std::mt19937& random, int first_frame, int end_frame) {
  const float reach = edge_inverse_d(experiment);
  const Cell cell = cell_of(dual(a_matrix));
  const auto limit = [&](int axis) { return static_cast<int>(reach * cell.at(axis)); };
  // Spots of low resolution are likelier to be seen, as they are brighter.
  std::vector<std::pair<double, SpotCentroid>> ranked;
  const auto add = [&](Vec3 q) {
    for (const double frame : crossings(q, experiment, first_frame, end_frame)) {
      const Vec3 outgoing = experiment.geometry.beam / experiment.geometry.wavelength +
                            transposed(experiment.goniometer.rotation_to_zero(frame)) * q;
      const SpotCentroid spot = spot_along(unit(outgoing), experiment, frame, random);
      const double brightness =
          std::exponential_distribution()(random) * std::exp(-2 * dot(q, q) / square(reach));
      if (contains(experiment.geometry.detector, spot.centre)) ranked.emplace_back(-brightness, spot);
    }
  };
  for (int h = -limit(0); h <= limit(0); ++h) {
    for (int k = -limit(1); k <= limit(1); ++k) {
      for (int l = -limit(2); l <= limit(2); ++l) {
        if (const Vec3 q = a_matrix * to_vector({h, k, l}); norm(q) < reach && norm(q) > reach / 20) add(q);
      }
    }
  }
  std::ranges::sort(ranked, {}, &std::pair<double, SpotCentroid>::first);
  std::vector<SpotCentroid> spots;
  for (std::size_t i = 0; i < std::min(count, ranked.size()); ++i) spots.push_back(ranked[i].second);
  return spots;
}

std::vector<SpotCentroid> random_spots(const Experiment& experiment, std::size_t count,
                                       std::mt19937& random) {
  // Crowded towards the beam, as real noise is.
  const PixelPosition beam = beam_centre(experiment.geometry);
  std::normal_distribution<float> away(0, std::uniform_real_distribution<float>(100, 900)(random));
  std::vector<SpotCentroid> spots;
  while (spots.size() < count) {
    const PixelPosition at{beam.x + away(random), beam.y + away(random)};
    if (contains(experiment.geometry.detector, at)) spots.push_back({at, 0.5, 100});
  }
  return spots;
}

std::vector<SpotCentroid> ice_spots(const Experiment& experiment, std::size_t count, std::mt19937& random) {
  constexpr std::array spacings{3.897, 3.669, 3.441, 2.671, 2.249, 2.072, 1.948, 1.918, 1.883};
  const std::size_t rings = std::uniform_int_distribution<std::size_t>(3, spacings.size())(random);
  std::normal_distribution<double> width(0, std::uniform_real_distribution(1e-5, 1e-3)(random));
  std::vector<SpotCentroid> spots;
  while (spots.size() < count) {
    const double two_theta = 2 * std::asin(experiment.geometry.wavelength *
                                           (1 / spacings.at(random() % rings) + width(random)) / 2);
    const Vec3 ray = rotation({0, 0, 1}, std::uniform_real_distribution(0.0, 6.283)(random)) *
                     (rotation({1, 0, 0}, two_theta) * Vec3{0, 0, 1});
    if (const SpotCentroid spot = spot_along(ray, experiment, 0.5, random);
        contains(experiment.geometry.detector, spot.centre))
      spots.push_back(spot);
  }
  return spots;
}

Experiment with_errors(Experiment truth, PixelPosition beam_px, float distance_factor) {
  Detector& detector = truth.geometry.detector;
  detector.pose.origin_mm = lab_position_mm(detector, {-beam_px.x, -beam_px.y});
  detector.pose.origin_mm.z *= distance_factor;
  return truth;
}

bool is_true(const FoundLattice& lattice, const Mat3& a_matrix) {
  return is_same_lattice(dual(a_matrix), dual(lattice.fit.a_matrix), 0.015F);
}

}  // namespace braggd::test
