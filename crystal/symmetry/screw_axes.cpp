// Each axial row is judged by itself. Its strength and its fall-off are unknown, and are integrated out. What
// leaks into its absent positions is in proportion to them.
#include "crystal/symmetry/screw_axes.hpp"

#include <algorithm>
#include <array>
#include <map>
#include <numbers>
#include <numeric>

#include "crystal/numerics/quantile.hpp"

namespace braggd {
namespace {

struct Axial {
  Miller index;
  double order{};  // along its row
  double value{}, variance{};
  double expected{};  // if it is present; epsilon is included
};

/// A value that an unknown may have, and its prior probability.
struct Possibility {
  double value, probability;
};

/// The following are empirical. A row's strength is relative to the expected intensity.
constexpr std::array<Possibility, 5> row_strengths{
    {{0.1, 0.03}, {0.3, 0.15}, {0.7, 0.37}, {1.4, 0.35}, {3.5, 0.1}}};
/// The logarithm of the factor by which a row fades by its last reflection, as unmodelled anisotropy makes
/// it.
constexpr std::array<Possibility, 3> row_falloffs{{{0, 0.94}, {2, 0.05}, {5, 0.01}}};
/// What an absent reflection gets from its neighbours' tails and from double diffraction, relative to the
/// row.
constexpr std::array<Possibility, 3> leak_parts{{{0.0005, 0.6}, {0.004, 0.25}, {0.015, 0.15}}};
/// Most axial reflections are centric, and so are more often very weak. Exponentials with these means, whose
/// overall mean is 1, approximate the centric distribution.
constexpr std::array<Possibility, 3> centric_parts{{{0.008, 0.06}, {0.13, 0.22}, {1.35, 0.72}}};

/// Wilson's exponential distribution of intensities, convolved with the Gaussian error of the observation.
double blurred_exponential(double value, double variance, double mean) {
  // Beyond it erfc would underflow, and its first term is right to 0.5 %.
  constexpr double asymptotic_from = 10;
  const double z = (variance / mean - value) / std::sqrt(2 * variance);
  if (z > asymptotic_from)
    return std::exp(-square(value) / (2 * variance)) * std::numbers::inv_sqrtpi / (2 * z * mean);
  return std::exp(variance / (2 * square(mean)) - value / mean) * std::erfc(z) / (2 * mean);
}

/// The density of a reflection's intensity, if it is a mixture of exponentials with these multiples of
/// `mean`.
double mixture_density(const Axial& reflection, std::span<const Possibility> parts, double mean) {
  double density = 0;
  for (const Possibility& part : parts)
    density +=
        part.probability * blurred_exponential(reflection.value, reflection.variance, part.value * mean);
  return density;
}

class AxialRow {
 public:
  explicit AxialRow(std::vector<Axial> reflections) : reflections_(std::move(reflections)) {
    for (const Possibility& strength : row_strengths) {
      for (const Possibility& falloff : row_falloffs) models_.push_back(model_of(strength, falloff));
    }
  }

  /// The log probability of the row's intensities, if the setting's absences hold.
  [[nodiscard]] double log_likelihood(const GroupSetting& setting) const {
    std::vector<double> logs(models_.size());
    std::ranges::transform(models_, logs.begin(), &Model::log_if_all_present);
    for (std::size_t i = 0; i < reflections_.size(); ++i) {
      if (!setting.is_absent(reflections_[i].index)) continue;
      for (std::size_t model = 0; model < logs.size(); ++model)
        logs[model] += models_[model].log_odds_absent[i];
    }
    const double highest = std::ranges::max(logs);
    double sum = 0;
    for (const double each : logs) sum += std::exp(each - highest);
    return highest + std::log(sum);
  }

 private:
  /// One combination of the unknowns.
  struct Model {
    double log_if_all_present{};  // with the prior
    std::vector<double> log_odds_absent;
  };

  [[nodiscard]] Model model_of(Possibility strength, Possibility falloff) const {
    // The probability that a reflection is spoilt, and so looks like any other at its resolution.
    constexpr double outlier = 0.01;
    const double last_order = std::ranges::max(reflections_, {}, &Axial::order).order;
    Model model{std::log(strength.probability * falloff.probability), {}};
    for (const Axial& each : reflections_) {
      const double mean =
          each.expected * strength.value * std::exp(-falloff.value * square(each.order / last_order));
      const double spoilt =
          outlier * mixture_density(each, centric_parts, std::max({each.expected, each.value, 1.0}));
      const double present = spoilt + mixture_density(each, centric_parts, mean);
      model.log_if_all_present += std::log(present);
      model.log_odds_absent.push_back(std::log((spoilt + mixture_density(each, leak_parts, mean)) / present));
    }
    return model;
  }

  std::vector<Axial> reflections_;
  std::vector<Model> models_;
};

/// Judges a reflection by the median of its observations, so that one outlier cannot make it present.
Axial axial_of(std::span<const Normalised> observations, int epsilon) {
  // The variance of a median is about pi / 2 times the variance of a mean.
  constexpr double median_variance_factor = 1.6;
  // The sigma of errors in the background, which repeats share. It is in mean intensities, and empirical.
  constexpr double shared_error = 0.003;
  constexpr int most_negative_sigmas = 3;  // a lower value is clamped, so that its densities cannot underflow
  // `quantile` gives the lower median, and negating the values gives the upper. This is their mean.
  const auto median = [&](float Normalised::*field) {
    return (quantile(observations, 0.5, [&](const Normalised& each) { return each.*field; }) -
            quantile(observations, 0.5, [&](const Normalised& each) { return -(each.*field); })) /
           2.0;
  };
  const double variance =
      median(&Normalised::variance) *
          std::min(1.0, median_variance_factor / static_cast<double>(observations.size())) +
      square(shared_error);
  const Miller index = observations.front().index;
  return {.index = index,
          .order = static_cast<double>(std::gcd(index.h, std::gcd(index.k, index.l))),
          .value = std::max(median(&Normalised::value), -most_negative_sigmas * std::sqrt(variance)),
          .variance = variance,
          .expected = static_cast<double>(epsilon) * observations.front().expected};
}

std::vector<AxialRow> axial_rows(std::span<const Normalised> intensities, const Orbits& orbits) {
  std::map<std::int64_t, std::vector<Normalised>> observed;
  for (const Normalised& each : intensities) {
    if (const Orbit orbit = orbits.of(each.index); orbit.epsilon > 1 && orbit.key != 0)
      observed[orbit.key].push_back(each);
  }
  std::map<std::int64_t, std::vector<Axial>> by_row;
  for (const auto& [key, observations] : observed) {
    const Axial axial = axial_of(observations, orbits.of(observations.front().index).epsilon);
    // A key is linear in the index, so this is the key of the row's first order.
    by_row[key / std::llround(axial.order)].push_back(axial);
  }
  std::vector<AxialRow> rows;
  rows.reserve(by_row.size());
  for (auto& [key, reflections] : by_row) rows.emplace_back(std::move(reflections));
  return rows;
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
  constexpr double prior_per_absence = 0.4;  // log odds: a two-fold screw is about 3 times as common as none
  // A setting is dropped if its log odds are this far below the chosen setting's, which is odds of about 55
  // to 1.
  constexpr double ruled_out = 4;
  const std::vector<AxialRow> rows = axial_rows(intensities, Orbits(rotations));
  struct Judged {
    GroupSetting setting;
    double evidence{}, prior{};
  };
  std::vector<Judged> all;
  for (GroupSetting& setting : settings) {
    double evidence = 0;
    for (const AxialRow& row : rows) evidence += row.log_likelihood(setting);
    const double prior = prior_per_absence * forbidden_on_axes(setting);
    all.push_back({std::move(setting), evidence, prior});
  }
  std::ranges::stable_sort(all, std::greater{},
                           [](const Judged& each) { return each.evidence + each.prior; });
  settings.clear();
  for (Judged& each : all) {
    if (each.evidence >= all.front().evidence - ruled_out) settings.push_back(std::move(each.setting));
  }
  return settings;
}

}  // namespace braggd
