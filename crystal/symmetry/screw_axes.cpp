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

/// Wilson's exponential distribution, blurred by the error of observation.
double blurred_exponential(double value, double variance, double mean) {
  return std::exp(variance / (2 * square(mean)) - value / mean) *
         std::erfc((variance / mean - value) / std::sqrt(2 * variance)) / (2 * mean);
}

double log_odds_absent(double value, double variance, int epsilon) {
  constexpr double leak = 0.01;  // of a mean intensity: neighbours' tails and double diffraction
  constexpr double outlier = 0.01;
  variance += square(leak);
  value = std::clamp(value, -3 * std::sqrt(variance), 10.0);
  // Most axial reflections are centric, and so more often very weak: the first term stands for that.
  const double if_present = 0.25 * blurred_exponential(value, variance, 0.1 * epsilon) +
                            0.75 * blurred_exponential(value, variance, 1.3 * epsilon);
  const double if_absent =
      std::exp(-square(value) / (2 * variance)) / std::sqrt(2 * std::numbers::pi * variance);
  return std::log(outlier + (1 - outlier) * if_absent / if_present);
}

/// Each from the median of its observations, since a single outlier must not make it present.
std::vector<Axial> axial_reflections(std::span<const Normalised> intensities, const Orbits& orbits) {
  constexpr double noisiest = 4;  // a variance beyond which a reflection says nothing
  std::map<std::int64_t, std::vector<Normalised>> observed;
  for (const Normalised& each : intensities) {
    if (const Orbit orbit = orbits.of(each.index); orbit.epsilon > 1) observed[orbit.key].push_back(each);
  }
  std::vector<Axial> reflections;
  for (const auto& entry : observed) {
    const std::vector<Normalised>& all = entry.second;
    const auto middle = [&](auto measure) {
      return (quantile(all, 0.5, measure) -
              quantile(all, 0.5, [&](const Normalised& each) { return -measure(each); })) /
             2.0;
    };
    const double variance = middle([](const Normalised& each) { return each.variance; }) *
                            std::min(1.0, 1.6 / static_cast<double>(all.size()));
    if (variance > noisiest) continue;
    const Miller index = all.front().index;
    reflections.push_back({index, log_odds_absent(middle([](const Normalised& each) { return each.value; }),
                                                  variance, orbits.of(index).epsilon)});
  }
  return reflections;
}

/// How many of the first six reflections along a, b and c it forbids.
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
  constexpr double for_each_absence = 0.25;
  constexpr double ruled_out = 4;  // log odds
  const std::vector<Axial> axial = axial_reflections(intensities, Orbits(rotations));
  const auto evidence = [&](const GroupSetting& setting) {
    double sum = 0;
    for (const Axial& each : axial) sum += setting.is_absent(each.index) ? each.log_odds_absent : 0;
    return sum;
  };
  std::ranges::stable_sort(settings, std::greater{}, [&](const GroupSetting& each) {
    return evidence(each) + for_each_absence * forbidden_on_axes(each);
  });
  std::erase_if(settings, [&, best = evidence(settings.front())](const GroupSetting& each) {
    return evidence(each) < best - ruled_out;
  });
  return settings;
}

}  // namespace braggd
