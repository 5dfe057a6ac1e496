// The physics here is written apart from crystal/integration, so that tests of one against the other
// mean something: every reflection is tried, and its counts are a Gaussian averaged over the exposure.
#include "simulate/simulation.hpp"

#include <map>
#include <random>

#include "codec/bitshuffle.hpp"
#include "crystal/integration/sensor_absorption.hpp"
#include "crystal/lattice/cell.hpp"
#include "simulate/paint.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

constexpr ModuleLayout eiger2_modules{1028, 512, 12, 38};
constexpr float block_width = 2e-4F;      // 1/angstrom: one sigma of a lattice point at the origin
constexpr float reference_width = 3e-4F;  // 1/angstrom: a point of this width gives the recipe's counts

Sensor eiger2_sensor() { return {0.075F, 0.075F, 0.45F, "Si"}; }

ImageSize detector_size(const std::string& name) {
  const std::map<std::string, int> modules_across{{"1M", 1}, {"4M", 2}, {"16M", 4}};
  const auto found = modules_across.find(name);
  if (found == modules_across.end())
    throw InputError("the detector must be 1M, 4M or 16M, not '" + name + "'");
  const ModuleLayout& m = eiger2_modules;
  return {found->second * (m.width + m.gap_x) - m.gap_x, 2 * found->second * (m.height + m.gap_y) - m.gap_y};
}

Geometry make_geometry(const Recipe& recipe, ImageSize size) {
  const float sine = recipe.wavelength / (2 * recipe.resolution);
  if (!(sine < 0.6F))
    throw InputError(
        "a flat detector cannot reach that resolution at that wavelength; raise --resolution, or lower "
        "--wavelength");
  const Sensor sensor = eiger2_sensor();
  const float half_width_mm = 0.5F * static_cast<float>(size.width) * sensor.pixel_fast_mm;
  // The beam is kept off the gaps that cross in the middle.
  const Vec3 origin_mm{half_width_mm + 1.3F,
                       0.5F * static_cast<float>(size.height) * sensor.pixel_slow_mm + 3.1F,
                       half_width_mm / std::tan(2 * std::asin(sine))};
  return {.wavelength = recipe.wavelength,
          .detector = {size.width,
                       size.height,
                       sensor.pixel_fast_mm,
                       sensor.pixel_slow_mm,
                       {origin_mm},
                       sensor.thickness_mm,
                       attenuation_per_mm(sensor.material, recipe.wavelength)}};
}

SeriesHeader make_header(const Recipe& recipe, const Scene& scene, const Geometry& geometry) {
  return {.frames_expected = recipe.frames,
          .size = scene.format.size,
          .sensor = eiger2_sensor(),
          .saturation = scene.format.all_ones() - 2,
          .stated = {.oscillation_rad = radians(recipe.oscillation_deg),
                     .wavelength = recipe.wavelength,
                     .detector_pose = geometry.detector.pose,
                     .rotation_axis = recipe.rotation_axis}};
}

Mat3 random_rotation(std::mt19937_64& random) {
  std::normal_distribution<float> normal;
  const Vec3 a = unit({normal(random), normal(random), normal(random)});
  const Vec3 b = unit(cross(a, {normal(random), normal(random), normal(random)}));
  return {a, b, cross(a, b)};
}

/// The mean of exp(-x^2 / 2) from `from` to `to`. In a rotation this is where the Lorentz factor arises.
float mean_gaussian(float from, float to) {
  if (std::fabs(to - from) < 0.02F) return std::exp(-square(from + to) / 8);
  constexpr float root_half = 1 / std::numbers::sqrt2_v<float>;
  return std::sqrt(std::numbers::pi_v<float> / 2) * (std::erf(to * root_half) - std::erf(from * root_half)) /
         (to - from);
}

/// Polarisation, for a horizontally polarised beam, times the sensor's efficiency.
float recorded_share(const Detector& detector, Vec3 ray) {
  const float path_mm = detector.thickness_mm / std::fabs(dot(ray, normal(detector)));
  return (1 - square(ray.x)) * (1 - std::exp(-detector.attenuation_per_mm * path_mm));
}

}  // namespace

Simulation::Simulation(Recipe recipe, std::shared_ptr<Renderer> renderer)
    : recipe_(std::move(recipe)),
      renderer_(std::move(renderer)),
      scene_{{detector_size(recipe_.detector), recipe_.bits / 8},
             eiger2_modules,
             recipe_.background,
             recipe_.spot_sigma_px},
      geometry_(make_geometry(recipe_, scene_.format.size)),
      header_(make_header(recipe_, scene_, geometry_)),
      // The first pixel is the farthest from the beam.
      crystal_(make_crystal(recipe_, 1 / norm(scattering_vector(geometry_, ray_to(geometry_.detector, {}))),
                            *renderer_)) {}

std::optional<Mat3> Simulation::a_matrix(std::int64_t number) const {
  const bool stills = recipe_.oscillation_deg == 0;
  std::mt19937_64 random(random_bits(~recipe_.seed, (recipe_.mount << 32) + (stills ? number : 0)));
  if (stills && !std::bernoulli_distribution(recipe_.hit_rate)(random)) return std::nullopt;
  return random_rotation(random) * dual(axes_of(crystal_.cell));
}

std::vector<TrueSpot> Simulation::spots(std::int64_t number) const {
  if (!recipe_.grids.empty()) return spots_in_box(number);
  const std::optional<Mat3> at_zero = a_matrix(number);
  if (!at_zero) return {};
  std::vector<TrueSpot> spots =
      spots_of(*at_zero, static_cast<double>(number) * radians(recipe_.oscillation_deg));
  weaken(spots, *at_zero, number);
  return spots;
}

std::vector<TrueSpot> Simulation::spots_in_box(std::int64_t number) const {
  std::int64_t frame = number;
  std::size_t index = 0;
  while (frame >= recipe_.grids.at(index).boxes()) frame -= recipe_.grids[index++].boxes();
  const auto [row, column] = std::ldiv(recipe_.grids[index].box_of(frame), recipe_.grids[index].columns);
  const bool from_the_side = index % 2 == 1;
  std::vector<TrueSpot> spots;
  for (std::int64_t i = 0; i < std::ssize(recipe_.lumps); ++i) {
    const Lump& lump = recipe_.lumps[i];
    const float off_centre =
        std::hypot(static_cast<float>(column) + 0.5F - lump.centre.x,
                   static_cast<float>(row) + 0.5F - (from_the_side ? lump.centre.z : lump.centre.y));
    if (off_centre >= lump.radius) continue;
    for (TrueSpot spot : lump.is_ice
                             ? ice_spots(number)
                             : spots_of(a_matrix(i).value_or(identity()), from_the_side ? radians(90) : 0)) {
      spot.painted.counts *= square(1 - square(off_centre / lump.radius));
      spots.push_back(spot);
    }
  }
  return spots;
}

std::vector<TrueSpot> Simulation::ice_spots(std::int64_t number) const {
  constexpr int grains_a_ring = 80;
  std::mt19937_64 random(random_bits(recipe_.seed, number));
  std::vector<TrueSpot> spots;
  for (const double spacing : {3.897, 3.669, 3.441, 2.671, 2.249}) {
    const Vec3 ray = rotation({1, 0, 0}, 2 * std::asin(recipe_.wavelength / (2 * spacing))) * geometry_.beam;
    for (int grain = 0; grain < grains_a_ring; ++grain) {
      const Mat3 turn =
          rotation(geometry_.beam, std::uniform_real_distribution(0.0, 2 * std::numbers::pi)(random));
      const PixelPosition centre = recorded_position(geometry_.detector, turn * ray);
      if (contains(geometry_.detector, centre))
        spots.push_back({{}, {centre, recipe_.counts * std::exponential_distribution<float>(2)(random)}});
    }
  }
  return spots;
}

void Simulation::weaken(std::span<TrueSpot> spots, const Mat3& a_matrix, std::int64_t number) const {
  std::mt19937_64 random(random_bits(recipe_.seed + recipe_.mount, ~number));
  const float log_flux = recipe_.flicker * std::normal_distribution<float>()(random);
  const float b_factor = recipe_.damage_b * static_cast<float>(number) / static_cast<float>(recipe_.frames);
  const Mat3 now = rotation(recipe_.rotation_axis,
                            (static_cast<double>(number) + 0.5) * radians(recipe_.oscillation_deg)) *
                   a_matrix;
  const auto path = [&](Vec3 ray) { return 1 - square(dot(ray, unit(now.c))); };
  for (TrueSpot& spot : spots) {
    const Vec3 q = now * to_vector(spot.index);
    const float paths = path(geometry_.beam) + path(unit(geometry_.beam + q * geometry_.wavelength));
    spot.painted.counts *= std::exp(log_flux - b_factor * dot(q, q) / 2 - recipe_.absorption * paths / 2);
  }
}

std::vector<TrueSpot> Simulation::spots_of(const Mat3& a_matrix, double start_rad) const {
  const Mat3 at_start = rotation(recipe_.rotation_axis, start_rad) * a_matrix;
  const Mat3 at_end = rotation(recipe_.rotation_axis, radians(recipe_.oscillation_deg)) * at_start;
  const auto mosaicity = static_cast<float>(radians(recipe_.mosaicity_deg));
  const float radius = 1 / geometry_.wavelength;
  const Vec3 incoming = geometry_.beam * radius;

  std::vector<TrueSpot> spots;
  for (const TrueReflection& reflection : crystal_.reflections) {
    const Vec3 first = at_start * to_vector(reflection.index);
    const Vec3 last = at_end * to_vector(reflection.index);
    const float width = std::sqrt(square(block_width) + square(mosaicity) * dot(first, first));
    const float from = (norm(incoming + first) - radius) / width;
    const float to = (norm(incoming + last) - radius) / width;
    if (std::min(from, to) > 4 || std::max(from, to) < -4) continue;

    const float crossing = from == to ? 0 : std::clamp(from / (from - to), 0.0F, 1.0F);
    const Vec3 ray = unit(incoming + first + (last - first) * crossing);
    const PixelPosition centre = recorded_position(geometry_.detector, ray);
    const float counts = reflection.intensity * mean_gaussian(from, to) * reference_width / width *
                         recorded_share(geometry_.detector, ray);
    if (contains(geometry_.detector, centre)) spots.push_back({reflection.index, {centre, counts}});
  }
  return spots;
}

Frame Simulation::frame(std::int64_t number) const { return expose(number, spots(number)); }

Frame Simulation::expose(std::int64_t number, std::span<const TrueSpot> spots) const {
  std::vector<PaintedSpot> painted;
  for (const TrueSpot& spot : spots) painted.push_back(spot.painted);
  Scene scene = scene_;
  scene.seed = random_bits(recipe_.seed, (recipe_.mount << 32) + number + 1);
  return {
      .number = number,
      .format = scene.format,
      .encoding = Encoding::bitshuffle_lz4,
      .data = share(compress_bitshuffle_lz4(renderer_->render(scene, painted), scene.format.pixel_bytes))};
}

}  // namespace braggd
