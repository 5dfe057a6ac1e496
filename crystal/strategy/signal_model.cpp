#include "crystal/strategy/signal_model.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"
#include "model/experiment/panels.hpp"

namespace braggd {
namespace {

/// The sums over one shell of the screening shots.
struct ShellSums {
  double photons{}, variance{}, background_variance{}, reflections{};
  int frames{};  // whose predictions reach through the whole shell
};

/// The share of a resolution ring that falls on the detector.
double share_on_detector(const GeometryView& geometry, double inverse_d) {
  constexpr int points = 180;
  const double two_theta = 2 * std::asin(std::min(geometry.wavelength * inverse_d / 2, 1.0));
  const Vec3 ray = rotation(unit(cross(geometry.beam, {0, 1, 0})), two_theta) * geometry.beam;
  double hits = 0;
  for (int i = 0; i < points; ++i)
    hits += hit_of(geometry, rotation(geometry.beam, radians(360.0 * i / points)) * ray).panel >= 0 ? 1 : 0;
  return hits / points;
}

/// The shells have equal steps in 1/d^2.
void add_to_shells(const IndexedCrystal& crystal, double step, double gain, std::span<ShellSums> shells) {
  const auto reached =
      std::min(static_cast<std::size_t>(square(crystal.max_inverse_d) / step), shells.size());
  for (ShellSums& shell : shells.first(reached)) ++shell.frames;
  for (const Reflection& each : crystal.reflections) {
    const auto shell =
        static_cast<std::size_t>(square(norm(crystal.lattice.a_matrix * to_vector(each.index))) / step);
    if (shell >= reached || each.state != ReflectionState::integrated) continue;
    shells[shell].photons += each.intensity / gain;
    shells[shell].variance += square(each.sigma / gain);
    shells[shell].background_variance += square(each.fitted_sigma / gain) - each.fitted / gain;
    shells[shell].reflections += 1;
  }
}

}  // namespace

double rocking_sigma_deg(const Spread& spread, double inverse_d) {
  return degrees(std::sqrt(spread.mosaic_variance + spread.size_variance / square(inverse_d)));
}

/// A frame's counts in a shell do not depend on how they are divided among partial reflections. They are
/// shared among the lattice points that one degree brings to the detector, which pass twice in a turn.
SignalModel::SignalModel(std::span<const IndexedCrystal> crystals, const GeometryView& geometry,
                         double gain) {
  constexpr int shell_count = 16;
  constexpr double least_reflections = 10, least_share = 0.2;  // a thinner shell says too little
  const auto median = [&](auto value) { return quantile(crystals, 0.5, value); };
  spread_ = {
      .size_variance = median([](const IndexedCrystal& each) { return each.spread.size_variance; }),
      .mosaic_variance = median([](const IndexedCrystal& each) { return each.spread.mosaic_variance; })};
  const double step =
      square(median([](const IndexedCrystal& each) { return each.max_inverse_d; })) / shell_count;
  std::vector<ShellSums> sums(shell_count);
  for (const IndexedCrystal& crystal : crystals) add_to_shells(crystal, step, gain, sums);
  const double volume = std::fabs(determinant(axes_of(crystals.front().lattice.reduced_cell)));
  for (int i = 0; i < shell_count; ++i) {
    const double inverse_d = std::sqrt((i + 0.5) * step);
    const double share = share_on_detector(geometry, inverse_d);
    if (sums[i].reflections < least_reflections || share < least_share) continue;
    const double points = 2 * std::numbers::pi * inverse_d * step * volume;
    const double passages = sums[i].frames * share * 2 * points / 360;
    shells_.push_back({inverse_d, sums[i].photons / passages, sums[i].variance / square(passages),
                       std::max(sums[i].background_variance / sums[i].reflections, 0.0)});
  }
  fit_line();
}

void SignalModel::fit_line() {
  constexpr double least_sigmas = 3;
  constexpr double wilson_from = 1 / 4.5;  // 1/angstrom; nearer the origin, a protein's plot is not a line
  constexpr std::ptrdiff_t least_shells = 3;
  constexpr double extrapolation = 1.25;  // in 1/d
  std::vector<Shell> used(shells_.begin(), std::ranges::find_if(shells_, [](const Shell& each) {
                            return each.photons <= least_sigmas * std::sqrt(each.variance);
                          }));
  while (std::ssize(used) > least_shells && used.front().inverse_d < wilson_from) used.erase(used.begin());
  if (std::ssize(used) < least_shells) return;
  double x = 0, y = 0, xx = 0, xy = 0;  // means
  for (const Shell& each : used) {
    // The factor 1/d takes out the Lorentz factor.
    const double own_x = square(each.inverse_d), own_y = std::log(each.photons * each.inverse_d);
    const auto count = static_cast<double>(used.size());
    x += own_x / count;
    y += own_y / count;
    xx += own_x * own_x / count;
    xy += own_x * own_y / count;
  }
  slope_ = std::min((xy - x * y) / (xx - x * x), 0.0);
  intercept_ = y - slope_ * x;
  reach_ = extrapolation * used.back().inverse_d;
}

double SignalModel::i_over_sigma(double inverse_d, const PlannedFrames& frames) const {
  constexpr double width_in_sigmas = 4;  // of the rotation that a reflection's profile fit takes in
  const Shell nearest =
      std::ranges::min(shells_, {}, [&](const Shell& each) { return std::fabs(each.inverse_d - inverse_d); });
  const double photons = frames.exposure_factor / frames.oscillation_deg *
                         std::exp(intercept_ + slope_ * square(inverse_d)) / inverse_d;
  const double slices = 1 + width_in_sigmas * rocking_sigma_deg(spread_, inverse_d) / frames.oscillation_deg;
  const double background =
      slices * frames.exposure_factor * frames.background_factor * nearest.background_variance;
  return photons * std::sqrt(frames.multiplicity / (photons + background));
}

}  // namespace braggd
