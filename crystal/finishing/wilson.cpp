#include "crystal/finishing/wilson.hpp"

#include <algorithm>
#include <gemmi/it92.hpp>

#include "crystal/numerics/runs.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// The mean of I / epsilon in one resolution shell.
struct WilsonShell {
  double inverse_d_squared{}, mean{};
  double error{};  // of the mean, from the sigmas of measurement
};

std::vector<WilsonShell> wilson_shells(std::span<const FinalReflection> reflections,
                                       const CrystalSymmetry& symmetry) {
  constexpr std::size_t fewest = 100, most_shells = 60;  // a shell's mean is then good to about a tenth
  std::vector<WilsonShell> each_alone;
  for (const FinalReflection& each : reflections) {
    if (!(each.mean.sigma > 0)) continue;
    const double epsilon = symmetry.orbit_of(each.index).epsilon;
    each_alone.push_back(
        {square(symmetry.inverse_d(each.index)), each.mean.value / epsilon, each.mean.sigma / epsilon});
  }
  std::ranges::stable_sort(each_alone, {}, &WilsonShell::inverse_d_squared);
  std::vector<WilsonShell> shells;
  for_each_part(std::span(each_alone), std::min(each_alone.size() / fewest, most_shells), [&](auto part) {
    if (part.empty()) return;
    WilsonShell sum;
    for (const WilsonShell& each : part)
      sum = {sum.inverse_d_squared + each.inverse_d_squared, sum.mean + each.mean,
             sum.error + square(each.error)};
    const auto count = static_cast<double>(part.size());
    shells.push_back({sum.inverse_d_squared / count, sum.mean / count, std::sqrt(sum.error) / count});
  });
  return shells;
}

/// Interpolates between the shells. A mean that is lost in the noise is raised to its standard error.
double expected_intensity(std::span<const WilsonShell> shells, double inverse_d_squared) {
  const auto level = [](const WilsonShell& shell) { return std::max(shell.mean, shell.error); };
  const auto outer = std::ranges::upper_bound(shells, inverse_d_squared, {}, &WilsonShell::inverse_d_squared);
  if (outer == shells.begin()) return level(shells.front());
  if (outer == shells.end()) return level(shells.back());
  const WilsonShell& inner = outer[-1];
  return std::lerp(
      level(inner), level(*outer),
      (inverse_d_squared - inner.inverse_d_squared) / (outer->inverse_d_squared - inner.inverse_d_squared));
}

/// The sum of f^2 over the atoms of an average amino acid.
double residue_scattering(double inverse_d_squared) {
  constexpr std::array<std::pair<int, double>, 5> composition{
      {{1, 7.8}, {6, 4.9}, {7, 1.35}, {8, 1.5}, {16, 0.04}}};
  double sum = 0;
  for (const auto& [atomic_number, count] : composition)
    sum += count * square(gemmi::IT92<double>::data[atomic_number].calculate_sf(inverse_d_squared / 4));
  return sum;
}

}  // namespace

/// With F^2 in units of sigma, the posterior of F is exp(-(F^2 - h)^2 / 2), times F for an acentric
/// reflection.
Intensity french_wilson(Intensity measured, double expected, Centricity centricity) {
  constexpr double strong = 25;  // beyond this h, the posterior is Gaussian to a thousandth of its sigma
  constexpr double reach = 6;    // sigmas of F^2 that the integral covers
  constexpr int steps = 48;
  if (!(measured.sigma > 0)) return {};
  const bool is_centric = centricity == Centricity::centric;
  const double h = measured.value / measured.sigma - measured.sigma / (is_centric ? 2 * expected : expected);
  const double unit_amplitude = std::sqrt(measured.sigma);
  const auto in_units = [&](double mean, double sigma) {
    return Intensity{static_cast<float>(mean * unit_amplitude), static_cast<float>(sigma * unit_amplitude)};
  };
  if (h > strong)
    return in_units(std::sqrt(h) * (1 - (is_centric ? 3 : 1) / (8 * h * h)), 0.5 / std::sqrt(h));
  const double below_zero = std::min(h, 0.0);
  const double lowest = std::sqrt(std::max(h - reach, 0.0));
  // For a negative h this equals h + hypot(h, reach), in a form that does not cancel.
  const double highest = std::sqrt(h > 0 ? h + reach : square(reach) / (std::hypot(h, reach) - h));
  double weights = 0, sum = 0, squares = 0;
  for (int i = 0; i < steps; ++i) {
    const double f = std::lerp(lowest, highest, (i + 0.5) / steps);
    const double exponent = (f * f - h - below_zero) * (f * f - h + below_zero) / 2;
    const double weight = std::exp(-exponent) * (is_centric ? 1 : f);
    weights += weight;
    sum += weight * f;
    squares += weight * f * f;
  }
  return in_units(sum / weights, std::sqrt(squares / weights - square(sum / weights)));
}

void add_amplitudes(std::span<FinalReflection> reflections, const CrystalSymmetry& symmetry) {
  const std::vector<WilsonShell> shells = wilson_shells(reflections, symmetry);
  const auto add = [&](FinalReflection& each) {
    if (!(each.mean.sigma > 0)) return;
    const double expected = symmetry.orbit_of(each.index).epsilon *
                            expected_intensity(shells, square(symmetry.inverse_d(each.index)));
    const Centricity centricity =
        symmetry.is_centric(each.index) ? Centricity::centric : Centricity::acentric;
    each.f_mean = french_wilson(each.mean, expected, centricity);
    each.f_plus = french_wilson(each.plus, expected, centricity);
    each.f_minus = french_wilson(each.minus, expected, centricity);
  };
  constexpr std::size_t reflections_a_share = 256;
  for_each_range(reflections.size(), reflections_a_share, [&](std::size_t first, std::size_t end) {
    std::ranges::for_each(reflections.subspan(first, end - first), add);
  });
}

std::optional<double> wilson_b(std::span<const FinalReflection> reflections,
                               const CrystalSymmetry& symmetry) {
  // At lower resolution, solvent and secondary structure shape the curve, and atoms are not at random.
  constexpr double wilson_d_max = 4.5;   // angstrom
  constexpr double shell_scatter = 0.1;  // relative: how far sound shells lie from the line
  constexpr int fewest_shells = 3;
  int count = 0;
  double weights = 0, x = 0, y = 0, xx = 0, xy = 0;
  for (const auto& [inverse_d_squared, mean, error] : wilson_shells(reflections, symmetry)) {
    if (inverse_d_squared * square(wilson_d_max) < 1 || mean <= error) continue;
    const double weight = 1 / (square(shell_scatter) + square(error / mean));
    const double height = std::log(mean / residue_scattering(inverse_d_squared));
    ++count;
    weights += weight;
    x += weight * inverse_d_squared;
    y += weight * height;
    xx += weight * square(inverse_d_squared);
    xy += weight * inverse_d_squared * height;
  }
  if (count < fewest_shells) return std::nullopt;
  return -2 * (weights * xy - x * y) / (weights * xx - x * x);  // I falls as exp(-B / 2 d^2)
}

}  // namespace braggd
