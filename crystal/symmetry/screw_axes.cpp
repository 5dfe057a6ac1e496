#include "crystal/symmetry/screw_axes.hpp"

#include <algorithm>
#include <map>

#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

struct Axial {
  Miller index;
  double log_odds_absent{};
};

/// Wilson's exponential distribution of intensities, convolved with the Gaussian error of the observation.
double blurred_exponential(double value, double variance, double mean) {
  return std::exp(variance / (2 * square(mean)) - value / mean) *
         std::erfc((variance / mean - value) / std::sqrt(2 * variance)) / (2 * mean);
}

/// The log odds that an axial reflection with this normalised intensity is systematically absent.
double log_odds_absent(double value, double variance, int epsilon) {
  // The sigma of what an absent reflection gets from its neighbours' tails and from double diffraction, in
  // mean intensities.
  constexpr double leak = 0.01;
  constexpr double outlier = 0.01;  // the probability that an absent reflection looks present
  // The intensity is clamped, so that the densities cannot both underflow. `strongest` is in mean
  // intensities.
  constexpr int most_negative_sigmas = 3;
  constexpr double strongest = 10.0;
  variance += square(leak);
  value = std::clamp(value, -most_negative_sigmas * std::sqrt(variance), strongest);
  // Most axial reflections are centric, and so are more often very weak. Two exponentials, whose overall mean
  // is 1, approximate the centric distribution.
  constexpr double weak_share = 0.25, weak_mean = 0.1;
  constexpr double strong_share = 0.75, strong_mean = 1.3;
  const double if_present = weak_share * blurred_exponential(value, variance, weak_mean * epsilon) +
                            strong_share * blurred_exponential(value, variance, strong_mean * epsilon);
  const double if_absent =
      std::exp(-square(value) / (2 * variance)) / std::sqrt(2 * std::numbers::pi * variance);
  return std::log(outlier + (1 - outlier) * if_absent / if_present);
}

/// Judges each axial reflection by the median of its observations, so that one outlier cannot make it
/// present.
std::vector<Axial> axial_reflections(std::span<const Normalised> intensities, const Orbits& orbits) {
  // A normalised variance. With a sigma above twice the mean intensity, a reflection says nothing.
  constexpr double noisiest = 4;
  // The variance of a median is about pi / 2 times the variance of a mean.
  constexpr double median_variance_factor = 1.6;
  std::map<std::int64_t, std::vector<Normalised>> observed;
  for (const Normalised& each : intensities) {
    if (const Orbit orbit = orbits.of(each.index); orbit.epsilon > 1) observed[orbit.key].push_back(each);
  }
  std::vector<Axial> reflections;
  for (const auto& entry : observed) {
    const std::vector<Normalised>& all = entry.second;
    // `quantile` gives the lower median, and negating the values gives the upper. This is their mean.
    const auto median = [&](auto measure) {
      return (quantile(all, 0.5, measure) -
              quantile(all, 0.5, [&](const Normalised& each) { return -measure(each); })) /
             2.0;
    };
    const double variance = median([](const Normalised& each) { return each.variance; }) *
                            std::min(1.0, median_variance_factor / static_cast<double>(all.size()));
    if (variance > noisiest) continue;
    const Miller index = all.front().index;
    reflections.push_back({index, log_odds_absent(median([](const Normalised& each) { return each.value; }),
                                                  variance, orbits.of(index).epsilon)});
  }
  return reflections;
}

/// How many of the first six axial reflections along a*, b* and c* the setting forbids. Six orders are a
/// whole period of the longest screw axis.
int forbidden_on_axes(const GroupSetting& setting) {
  int count = 0;
  for (int order = 1; order <= 6; ++order) {
    for (const gemmi::Op::Miller index : {gemmi::Op::Miller{order, 0, 0}, {0, order, 0}, {0, 0, order}})
      count += setting.operations.is_systematically_absent(index) ? 1 : 0;
  }
  return count;
}

}  // namespace

std::vector<GroupSetting> allowed_settings(std::vector<GroupSetting> settings, const PointGroup& rotations,
                                           std::span<const Normalised> intensities) {
  constexpr double prior_per_absence = 0.25;  // log odds; small, so that it decides only when the data do not
  // A setting is dropped if its log odds are this far below the chosen setting's, which is odds of about 55
  // to 1.
  constexpr double ruled_out = 4;
  const std::vector<Axial> axial = axial_reflections(intensities, Orbits(rotations));
  const auto evidence = [&](const GroupSetting& setting) {
    double sum = 0;
    for (const Axial& each : axial) sum += setting.is_absent(each.index) ? each.log_odds_absent : 0;
    return sum;
  };
  std::ranges::stable_sort(settings, std::greater{}, [&](const GroupSetting& each) {
    return evidence(each) + prior_per_absence * forbidden_on_axes(each);
  });
  std::erase_if(settings, [&, best = evidence(settings.front())](const GroupSetting& each) {
    return evidence(each) < best - ruled_out;
  });
  return settings;
}

}  // namespace braggd
