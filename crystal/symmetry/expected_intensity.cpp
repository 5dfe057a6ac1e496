#include "crystal/symmetry/expected_intensity.hpp"

#include <algorithm>
#include <array>
#include <boost/unordered/unordered_flat_map.hpp>

#include "crystal/numerics/runs.hpp"

namespace braggd {
namespace {

/// The mean of each unique reflection, sorted by resolution.
struct UniqueMeans {
  std::vector<Normalised> general, axial;
};

UniqueMeans unique_means(std::span<const Normalised> intensities, const Mat3& a_matrix,
                         const Orbits& orbits) {
  // Added to each variance, so that the weights do not favour an observation whose counts fell low.
  constexpr float least_variance = 0.1F;
  std::vector<Normalised> means;
  std::vector<float> weights;
  boost::unordered_flat_map<std::int64_t, std::size_t> places;
  for (const Normalised& each : intensities) {
    const auto [place, is_new] = places.try_emplace(orbits.of(each.index).key, means.size());
    if (is_new) {
      means.push_back({.index = each.index, .inverse_d = norm(a_matrix * to_vector(each.index))});
      weights.push_back(0);
    }
    const float weight = 1 / (each.variance + least_variance);
    means[place->second].value += weight * each.value;
    means[place->second].variance += square(weight) * each.variance;
    weights[place->second] += weight;
  }
  UniqueMeans unique;
  for (std::size_t i = 0; i < means.size(); ++i) {
    means[i].value /= weights[i];
    means[i].variance /= square(weights[i]);
    (orbits.of(means[i].index).epsilon == 1 ? unique.general : unique.axial).push_back(means[i]);
  }
  std::ranges::stable_sort(unique.general, {}, &Normalised::inverse_d);
  return unique;
}

/// Sets the expected values from the anisotropy, such that each resolution shell's mean stays 1.
void expect_anisotropy(UniqueMeans& unique, const AnisotropyFit& fit, const Mat3& a_matrix) {
  constexpr std::size_t most_shells = 60, fewest_per_shell = 50;  // the factors' mean varies smoothly
  std::vector<float> shell_ends;
  std::vector<float> shell_means;
  for_each_part(std::span(unique.general), std::min(unique.general.size() / fewest_per_shell, most_shells),
                [&](std::span<Normalised> shell) {
                  double sum = 0;
                  for (Normalised& each : shell)
                    sum += each.expected = fit.factor_at(a_matrix * to_vector(each.index));
                  shell_ends.push_back(shell.back().inverse_d);
                  shell_means.push_back(static_cast<float>(sum / static_cast<double>(shell.size())));
                  for (Normalised& each : shell) each.expected /= shell_means.back();
                });
  for (Normalised& each : unique.axial) {
    const auto shell = std::lower_bound(shell_ends.begin(), shell_ends.end() - 1, each.inverse_d);
    each.expected = fit.factor_at(a_matrix * to_vector(each.index)) / shell_means[shell - shell_ends.begin()];
  }
}

/// Sorts the reflections into classes by how the translations modulate them. For a vector of halves, these
/// are the parity classes. Each class is measured in each shell, since the modulation fades with resolution.
void expect_modulation(UniqueMeans& unique, std::span<const PattersonPeak> translations) {
  constexpr std::array class_limits{0.25, 0.6, 1.2, 2.2};  // on the modulated intensity, whose mean is 1
  constexpr float shells_per_inverse_angstrom = 25;
  // A class starts from the next shell out, with the weight of this many reflections.
  constexpr double prior_weight = 3;
  constexpr double least_mean = 0.003;  // noise must not make a very weak class vanish
  constexpr std::size_t classes = class_limits.size() + 1;
  const auto shell_of = [](const Normalised& each) {
    return static_cast<std::size_t>(each.inverse_d * shells_per_inverse_angstrom);
  };
  const std::size_t shells = shell_of(unique.general.back()) + 1;
  const auto bin_of = [&](const Normalised& each) {
    double modulated = 1;
    for (const PattersonPeak& peak : translations) modulated += peak.modulation(each.index);
    return std::min(shell_of(each), shells - 1) * classes +
           (std::ranges::lower_bound(class_limits, modulated) - class_limits.begin());
  };
  std::vector<double> sums(shells * classes);
  std::vector<double> weights(shells * classes);
  for (const Normalised& each : unique.general) {
    const std::size_t bin = bin_of(each);
    sums[bin] += each.value;
    weights[bin] += each.expected;
  }
  std::vector<double> means((shells + 1) * classes, 1);
  for (std::size_t bin = sums.size(); bin-- > 0;)
    means[bin] = std::max((sums[bin] + prior_weight * means[bin + classes]) / (weights[bin] + prior_weight),
                          least_mean);
  for (std::vector<Normalised>* list : {&unique.general, &unique.axial}) {
    for (Normalised& each : *list) each.expected *= static_cast<float>(means[bin_of(each)]);
  }
}

/// The anisotropy once more, with the translations' modulation divided out, since strong classes look like
/// outliers to the fit. The expected values must allow for both.
AnisotropyFit refit_anisotropy(std::vector<Normalised> reflections,
                               std::span<const Normalised> before_modulation, const Mat3& a_matrix,
                               const PointGroup& group) {
  constexpr float weakest_class = 0.25F;  // a weaker class may fade differently, or be mostly noise
  auto kept = reflections.begin();
  for (std::size_t i = 0; i < reflections.size(); ++i) {
    Normalised each = reflections[i];
    const float modulation = each.expected / before_modulation[i].expected;
    each.value /= modulation;
    each.variance /= square(modulation);
    if (modulation > weakest_class) *kept++ = each;
  }
  return fit_anisotropy({reflections.begin(), kept}, a_matrix, group);
}

}  // namespace

IntensityTrends set_expected(std::span<Normalised> intensities, const Mat3& reduced_axes,
                             const PointGroup& group) {
  constexpr std::size_t fewest_reflections = 100;  // fewer show no trend
  constexpr float least_expected = 1e-4F;          // far below the noise; keeps ratios finite
  const Mat3 a_matrix = dual(with_symmetry(reduced_axes, group));
  const Orbits orbits(group);
  UniqueMeans unique = unique_means(intensities, a_matrix, orbits);
  if (unique.general.size() < fewest_reflections) return {};
  IntensityTrends trends{fit_anisotropy(unique.general, a_matrix, group), {}};
  expect_anisotropy(unique, trends.anisotropy, a_matrix);
  trends.translations = patterson_peaks(unique.general, a_matrix, group);
  if (!trends.translations.empty()) {
    const std::vector<Normalised> before_modulation = unique.general;
    expect_modulation(unique, trends.translations);
    trends.anisotropy = refit_anisotropy(unique.general, before_modulation, a_matrix, group);
    expect_anisotropy(unique, trends.anisotropy, a_matrix);
    expect_modulation(unique, trends.translations);
  }
  boost::unordered_flat_map<std::int64_t, float> expected(unique.general.size() + unique.axial.size());
  for (const std::vector<Normalised>* list : {&unique.general, &unique.axial}) {
    for (const Normalised& each : *list)
      expected[orbits.of(each.index).key] = std::max(each.expected, least_expected);
  }
  for (Normalised& each : intensities) each.expected = expected.at(orbits.of(each.index).key);
  return trends;
}

}  // namespace braggd
