// This physics is written independently of crystal/integration, so that each can test the other. Every
// reflection is tried on every frame, and its counts come from a Gaussian rocking curve that is averaged over
// the exposure.
#include "simulate/simulation.hpp"

#include <map>
#include <random>

#include "codec/bitshuffle.hpp"
#include "crystal/integration/sensor_absorption.hpp"
#include "crystal/lattice/cell.hpp"
#include "simulate/blemishes.hpp"
#include "simulate/paint.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

/// In pixels. This layout and the sensor below are those of a DECTRIS EIGER2.
constexpr ModuleLayout eiger2_modules{.width = 1028, .height = 512, .gap_x = 12, .gap_y = 38};

Sensor eiger2_sensor() {
  return {.pixel_fast_mm = 0.075F, .pixel_slow_mm = 0.075F, .thickness_mm = 0.45F, .material = "Si"};
}

ImageSize detector_size(const std::string& name) {
  const std::map<std::string, int> modules_across{{"1M", 1}, {"4M", 2}, {"16M", 4}};
  const auto found = modules_across.find(name);
  if (found == modules_across.end())
    throw InputError("the detector must be 1M, 4M or 16M, not '" + name + "'");
  const ModuleLayout& m = eiger2_modules;
  return {found->second * (m.width + m.gap_x) - m.gap_x, 2 * found->second * (m.height + m.gap_y) - m.gap_y};
}

Geometry make_geometry(const Recipe& recipe, ImageSize size) {
  // This is a 2 theta of 74 degrees. Towards 90 degrees, the detector's distance would fall to zero.
  constexpr float largest_sin_theta = 0.6F;
  const float sin_theta = recipe.wavelength / (2 * recipe.resolution);
  if (!(sin_theta < largest_sin_theta))
    throw InputError(
        "a flat detector cannot reach that resolution at that wavelength; raise --resolution, or lower "
        "--wavelength");
  const Sensor sensor = eiger2_sensor();
  const float half_width_mm = 0.5F * static_cast<float>(size.width) * sensor.pixel_fast_mm;
  // These arbitrary offsets keep the beam off the module gaps that cross at the detector's middle.
  constexpr float beam_offset_fast_mm = 1.3F;
  constexpr float beam_offset_slow_mm = 3.1F;
  const Vec3 origin_mm{half_width_mm + beam_offset_fast_mm,
                       0.5F * static_cast<float>(size.height) * sensor.pixel_slow_mm + beam_offset_slow_mm,
                       half_width_mm / std::tan(2 * std::asin(sin_theta))};
  return {.wavelength = recipe.wavelength,
          .detector = {.width = size.width,
                       .height = size.height,
                       .pixel_fast_mm = sensor.pixel_fast_mm,
                       .pixel_slow_mm = sensor.pixel_slow_mm,
                       .pose = {origin_mm},
                       .thickness_mm = sensor.thickness_mm,
                       .attenuation_per_mm = attenuation_per_mm(sensor.material, recipe.wavelength)}};
}

Goniometer goniometer_of(const Recipe& recipe) {
  return {recipe.rotation_axis, radians(recipe.start_deg), radians(recipe.oscillation_deg), recipe.wedges};
}

SeriesHeader make_header(const Recipe& recipe, const Scene& scene, const Geometry& geometry) {
  return {.frames_expected = recipe.frames,
          .size = scene.format.size,
          .sensor = eiger2_sensor(),
          .saturation = scene.format.all_ones() - 2,  // the two highest values are flags
          .start_angle_rad = goniometer_of(recipe).angle_rad(0),
          .stated = {.wedges = recipe.wedges,
                     .oscillation_rad = radians(recipe.oscillation_deg),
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
  // Over a shorter interval the difference of two erfs loses precision, so the midpoint's value is used.
  constexpr float shortest_interval = 0.02F;  // sigmas
  if (std::fabs(to - from) < shortest_interval) return std::exp(-square(from + to) / 8);
  constexpr float root_half = 1 / std::numbers::sqrt2_v<float>;
  return std::sqrt(std::numbers::pi_v<float> / 2) * (std::erf(to * root_half) - std::erf(from * root_half)) /
         (to - from);
}

/// Polarisation, for a horizontally polarised beam, times the sensor's efficiency.
float recorded_fraction(const Detector& detector, Vec3 ray) {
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
      // The first pixel is the farthest from the beam, so it sets the resolution limit.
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
  const auto scaled_spots = [&](const Mat3& a_matrix) {
    std::vector<TrueSpot> spots =
        spots_of(a_matrix, goniometer_of(recipe_).angle_rad(static_cast<double>(number)));
    apply_scale_factors(spots, a_matrix, number);
    return spots;
  };
  std::vector<TrueSpot> spots = scaled_spots(*at_zero);
  if (recipe_.second_strength == 0) return spots;
  const Vec3 arbitrary_axis = unit({1, 2, 3});
  for (TrueSpot spot : scaled_spots(rotation(arbitrary_axis, radians(recipe_.second_turn_deg)) * *at_zero)) {
    spot.painted.counts *= recipe_.second_strength;
    spots.push_back(spot);
  }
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
      // Diffraction fades smoothly from the lump's centre to its edge.
      const float inverse_d = norm(dual(axes_of(crystal_.cell)) * to_vector(spot.index));
      spot.painted.counts *=
          square(1 - square(off_centre / lump.radius)) * std::exp(-lump.b_factor * square(inverse_d) / 2);
      spots.push_back(spot);
    }
  }
  return spots;
}

std::vector<TrueSpot> Simulation::ice_spots(std::int64_t number) const {
  constexpr int grains_per_ring = 80;  // enough spots for a ring to be recognised on one frame
  // The grains' counts are exponentially distributed, with a mean of `Recipe::counts` divided by this rate.
  constexpr float counts_rate = 2;
  std::mt19937_64 random(random_bits(recipe_.seed, number));
  std::vector<TrueSpot> spots;
  for (const double spacing : simulated_ice_spacings) {
    const Vec3 ray = rotation({1, 0, 0}, 2 * std::asin(recipe_.wavelength / (2 * spacing))) * geometry_.beam;
    for (int grain = 0; grain < grains_per_ring; ++grain) {
      const Mat3 turn =
          rotation(geometry_.beam, std::uniform_real_distribution(0.0, 2 * std::numbers::pi)(random));
      const PixelPosition centre = recorded_position(geometry_.detector, turn * ray);
      if (contains(geometry_.detector, centre))
        spots.push_back(
            {{}, {centre, recipe_.counts * std::exponential_distribution<float>(counts_rate)(random)}});
    }
  }
  return spots;
}

void Simulation::apply_scale_factors(std::span<TrueSpot> spots, const Mat3& a_matrix,
                                     std::int64_t number) const {
  std::mt19937_64 random(random_bits(recipe_.seed + recipe_.mount, ~number));
  const float log_flux = recipe_.flicker * std::normal_distribution<float>()(random);
  const float b_factor =
      recipe_.damage_b_factor * static_cast<float>(number) / static_cast<float>(recipe_.frames);
  const Mat3 mid_frame_a_matrix =
      rotation(recipe_.rotation_axis, goniometer_of(recipe_).angle_rad(static_cast<double>(number) + 0.5)) *
      a_matrix;
  // The crystal is a plate normal to c*. A ray's relative path is 1 in the plate's plane and 0 along c*.
  const auto path = [&](Vec3 ray) { return 1 - square(dot(ray, unit(mid_frame_a_matrix.c))); };
  for (TrueSpot& spot : spots) {
    const Vec3 q = mid_frame_a_matrix * to_vector(spot.index);
    const float paths = path(geometry_.beam) + path(unit(geometry_.beam + q * geometry_.wavelength));
    spot.painted.counts *= std::exp(log_flux - b_factor * dot(q, q) / 2 - recipe_.absorption * paths / 2);
  }
}

std::vector<TrueSpot> Simulation::spots_of(const Mat3& a_matrix, double start_rad) const {
  // Both are in 1/angstrom. The first is the sigma of a lattice point at the origin, which the size of the
  // mosaic blocks sets. A point with the second sigma gives its nominal counts on the Ewald sphere.
  constexpr float block_sigma = 2e-4F;
  constexpr float reference_sigma = 3e-4F;
  constexpr float cutoff_sigmas = 4;  // here the rocking curve has fallen to 0.03 % of its peak
  const Mat3 at_start = rotation(recipe_.rotation_axis, start_rad) * a_matrix;
  const Mat3 at_end = rotation(recipe_.rotation_axis, radians(recipe_.oscillation_deg)) * at_start;
  const auto mosaicity = static_cast<float>(radians(recipe_.mosaicity_deg));
  const float ewald_radius = 1 / geometry_.wavelength;
  const Vec3 s0 = geometry_.beam * ewald_radius;

  std::vector<TrueSpot> spots;
  for (const TrueReflection& reflection : crystal_.reflections) {
    const Vec3 q_start = at_start * to_vector(reflection.index);
    const Vec3 q_end = at_end * to_vector(reflection.index);
    const float sigma = std::sqrt(square(block_sigma) + square(mosaicity) * dot(q_start, q_start));
    // The point's distances from the Ewald sphere, in sigmas, at the start and the end of the exposure.
    const float from = (norm(s0 + q_start) - ewald_radius) / sigma;
    const float to = (norm(s0 + q_end) - ewald_radius) / sigma;
    if (std::min(from, to) > cutoff_sigmas || std::max(from, to) < -cutoff_sigmas) continue;

    const float crossing = from == to ? 0 : std::clamp(from / (from - to), 0.0F, 1.0F);
    const Vec3 ray = unit(s0 + q_start + (q_end - q_start) * crossing);
    const PixelPosition centre = recorded_position(geometry_.detector, ray);
    const float counts = reflection.intensity * mean_gaussian(from, to) * reference_sigma / sigma *
                         recorded_fraction(geometry_.detector, ray);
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
  std::vector<std::uint8_t> pixels = renderer_->render(scene, painted);
  add_blemishes(recipe_, geometry_, scene, number, pixels);
  return {.number = number,
          .format = scene.format,
          .encoding = Encoding::bitshuffle_lz4,
          .data = share(compress_bitshuffle_lz4(pixels, scene.format.pixel_bytes))};
}

}  // namespace braggd
