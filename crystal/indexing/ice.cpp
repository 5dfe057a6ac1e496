#include "crystal/indexing/ice.hpp"

#include <algorithm>
#include <array>

namespace braggd {
namespace {

/// The d-spacings of hexagonal ice, in angstrom. They include the d-spacings of cubic ice.
constexpr std::array ice_spacings{3.897F, 3.669F, 3.441F, 2.671F, 2.249F, 2.072F, 1.948F, 1.918F,
                                  1.883F, 1.721F, 1.524F, 1.473F, 1.444F, 1.372F, 1.299F, 1.262F};

/// A thin resolution shell.
struct Band {
  float centre{}, half_width{};  // 1/angstrom

  [[nodiscard]] bool holds(const ReciprocalSpot& reciprocal_spot) const {
    return std::fabs(norm(reciprocal_spot.q) - centre) < half_width;
  }
};

double count_in(const std::vector<ReciprocalSpot>& reciprocal_spots, Band band) {
  const auto length = [](const ReciprocalSpot& each) { return norm(each.q); };
  return static_cast<double>(
      std::ranges::lower_bound(reciprocal_spots, band.centre + band.half_width, {}, length) -
      std::ranges::lower_bound(reciprocal_spots, band.centre - band.half_width, {}, length));
}

/// The shell that holds a ring's spots. Its width is empirical: a wider shell discards more of the crystal's
/// spots, and a narrower shell leaves ice spots behind.
Band band_around(float inverse_d) {
  constexpr float grain_half_width = 0.002F;  // 1/angstrom: for the scatter of the ice grains' spots
  constexpr float geometry_error = 0.004F;    // relative: for a header that is slightly wrong
  return {inverse_d, grain_half_width + geometry_error * inverse_d};
}

Band band_of(std::size_t ring) { return band_around(1 / ice_spacings.at(ring)); }

/// How many more spots a ring holds than the bands on either side lead one to expect.
struct Excess {
  double spots{}, variance{};

  [[nodiscard]] double sigmas() const {
    // These keep a spot or two in an otherwise empty shell from looking significant.
    constexpr int discounted_spots = 1;
    constexpr double added_variance = 0.5;
    return (spots - discounted_spots) / std::sqrt(variance + added_variance);
  }
};

Excess excess_on(const std::vector<ReciprocalSpot>& reciprocal_spots, Band ring) {
  // The background comes from a shell this many times as wide, which stops short of the next strong ring.
  constexpr float widening = 4;
  const double inside = count_in(reciprocal_spots, ring);
  const double expected =
      (count_in(reciprocal_spots, {ring.centre, widening * ring.half_width}) - inside) / (widening - 1);
  // The variance is the Poisson variance of the ring's count, plus that of the background's estimate.
  return {inside - expected, expected * widening / (widening - 1)};
}

/// The excess that proves a ring. It is high because many shells are tested on every frame.
constexpr double clear_ring_sigmas = 4.5;

/// Counts the clear rings at resolutions where ice has none. A crystal with an axis along the beam also has
/// its spots on rings, but at arbitrary resolutions.
int rings_elsewhere(const std::vector<ReciprocalSpot>& reciprocal_spots) {
  // In 1/angstrom. Below 20 angstrom resolution, a shell holds too few spots to judge.
  constexpr float lowest_inverse_d = 0.05F;
  int rings = 0;
  for (Band band = band_around(lowest_inverse_d); band.centre < norm(reciprocal_spots.back().q);
       band = band_around(band.centre + band.half_width)) {
    const auto is_near = [&](float spacing) {
      return std::fabs(1 / spacing - band.centre) < 2 * band.half_width;
    };
    if (std::ranges::any_of(ice_spacings, is_near) ||
        excess_on(reciprocal_spots, band).sigmas() < clear_ring_sigmas)
      continue;
    ++rings;
    band.centre += 2 * band.half_width;  // so that no ring is counted twice
  }
  return rings;
}

IceRings rings_shown_by(const std::vector<ReciprocalSpot>& reciprocal_spots) {
  // Once ice is proved, a smaller excess is enough to exclude a ring.
  constexpr int weak_ring_sigmas = 2;
  static_assert(ice_spacings.size() == IceRings().size());
  std::array<Excess, ice_spacings.size()> excesses;
  for (std::size_t ring = 0; ring < excesses.size(); ++ring)
    excesses.at(ring) = excess_on(reciprocal_spots, band_of(ring));

  // A protein's own lunes can fill one ring, but ice always gives several. The fullest ring is therefore
  // ignored, and the other rings must show ice, singly or together.
  const Excess* fullest = std::ranges::max_element(excesses, {}, &Excess::sigmas);
  Excess others;
  double second_best_sigmas = 0;
  for (const Excess& excess : excesses) {
    if (&excess == fullest) continue;
    others = {others.spots + excess.spots, others.variance + excess.variance};
    second_best_sigmas = std::max(second_best_sigmas, excess.sigmas());
  }
  IceRings shown;
  if (std::max(second_best_sigmas, others.sigmas()) < clear_ring_sigmas) return shown;
  // If there are rings where ice has none, the crystal may have made them all. Ice must then show at least
  // two more clear rings than those.
  const auto clear_rings =
      std::ranges::count_if(excesses, [](const Excess& each) { return each.sigmas() >= clear_ring_sigmas; });
  if (const int elsewhere = rings_elsewhere(reciprocal_spots); elsewhere > 0 && clear_rings <= elsewhere + 1)
    return shown;
  for (std::size_t ring = 0; ring < excesses.size(); ++ring) {
    shown[ring] = excesses.at(ring).spots > weak_ring_sigmas * std::sqrt(excesses.at(ring).variance);
  }
  return shown;
}

}  // namespace

bool touches_ice_ring(IceRings rings, const GeometryView& geometry, float inverse_d, Covariance shape,
                      float sigmas) {
  if (rings.none()) return false;
  const float reach =
      sigmas * std::sqrt((shape.xx + shape.yy - std::hypot(shape.xx - shape.yy, 2 * shape.xy)) / 2) *
      geometry.detector.pixel_fast_mm / (distance_mm(geometry.detector) * geometry.wavelength);
  for (std::size_t ring = 0; ring < rings.size(); ++ring) {
    if (rings[ring] && std::fabs(inverse_d - band_of(ring).centre) < band_of(ring).half_width + reach)
      return true;
  }
  return false;
}

IceRings rings_in_background(const RadialBackground& background) {
  // A ring must be sharp, which the diffuse rings of water and of the loop are not, and far above the noise.
  constexpr double least_excess = 0.1;
  constexpr double least_sigmas = 6;
  struct Level {
    double mean{}, variance{};  // counts per pixel
  };
  const auto level_in = [&](float from, float to) {
    double counts = 0;
    double pixels = 0;
    for (auto shell = static_cast<std::size_t>(from / background.shell_width);
         shell < background.counts.size() && static_cast<float>(shell) * background.shell_width < to;
         ++shell) {
      counts += background.counts[shell];
      pixels += background.pixels[shell];
    }
    return Level{counts / pixels,
                 (counts + 1) / square(pixels)};  // NaN beyond the detector, which is no ring
  };
  IceRings shown;
  for (std::size_t ring = 0; ring < shown.size(); ++ring) {
    const auto [centre, half] = band_of(ring);
    const Level on = level_in(centre - half / 2, centre + half / 2);
    const auto stands_above = [&](Level side) {
      return on.mean - side.mean >
             least_excess * side.mean + least_sigmas * std::sqrt(on.variance + side.variance);
    };
    shown[ring] = stands_above(level_in(centre - 3 * half / 2, centre - half)) &&
                  stands_above(level_in(centre + half, centre + 3 * half / 2));
  }
  // Ice always gives several rings, whereas one may come from a window or a salt.
  return shown.count() > 1 ? shown : IceRings{};
}

IceRings remove_ice(std::vector<ReciprocalSpot>& reciprocal_spots, IceRings known) {
  const IceRings shown = rings_shown_by(reciprocal_spots);
  for (std::size_t ring = 0; ring < shown.size(); ++ring) {
    if (!(shown | known)[ring]) continue;
    std::erase_if(reciprocal_spots,
                  [band = band_of(ring)](const ReciprocalSpot& each) { return band.holds(each); });
  }
  return shown;
}

}  // namespace braggd
