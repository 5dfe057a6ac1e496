#include "crystal/merging/equivalents.hpp"

#include "crystal/numerics/quantile.hpp"
#include "crystal/scaling/consensus.hpp"
#include "support/random_bits.hpp"

namespace braggd {
namespace {

constexpr double outlier_sigmas = 5;

/// A mean that neither a shadowed observation, with its small sigma, nor a badly scaled one can take over.
float rough_mean(std::span<const Equivalent> equivalents) {
  WeightedSum all;
  for (const Equivalent& each : equivalents)
    all.add(each.observation.intensity, 1 / square(each.observation.scale));
  return static_cast<float>(all.mean());
}

/// Weighed by their own counts, observations that fell low would count for more, and pull weak means down.
float expected_variance(const Observation& observation, float mean) {
  const float variance = square(observation.sigma);
  const float of_the_rest =
      std::max(variance - observation.one_count * std::max(observation.intensity, 0.0F), 0.0F);
  return std::max(of_the_rest + observation.one_count * std::max(mean, 0.0F), variance / 8);
}

/// Takes out the worst, and among many also those nearly as bad. False if there was none.
bool reject_worst(std::vector<Equivalent>& equivalents, const ErrorModel& errors) {
  constexpr std::size_t many = 16;
  const float rough = rough_mean(equivalents);
  const auto variance_of = [&](const Equivalent& each) {
    return total_variance(errors, square(each.observation.sigma), rough);
  };
  // Some mates differ by far more than is typical.
  Consensus consensus{.mate_variance = (4 * errors.anomalous + 0.0025) * square(rough)};
  for (const Equivalent& each : equivalents)
    consensus.friedel_signs.at(each.friedel_sign).add(each.observation.intensity, 1.0 / variance_of(each));
  const auto deviation = [&](const Equivalent& each) {
    return consensus.deviation_squared(each.friedel_sign, each.observation.intensity, variance_of(each),
                                       1.0 / variance_of(each));
  };
  const auto worst = std::ranges::max_element(equivalents, {}, deviation);
  if (!(deviation(*worst) > square(outlier_sigmas))) return false;
  if (equivalents.size() < many) {
    equivalents.erase(worst);
  } else {
    const double middling = quantile(equivalents, 0.5, deviation);
    const double limit = std::max({square(outlier_sigmas), deviation(*worst) / 2, middling});
    return std::erase_if(equivalents, [&](const Equivalent& each) { return deviation(each) > limit; }) > 0;
  }
  return true;
}

/// The means of two equal halves, drawn at random, of those of one hand or, with -1, of all.
std::optional<std::array<float, 2>> halves_of(std::span<const Equivalent> equivalents, int friedel_sign,
                                              std::uint64_t seed) {
  const auto belongs = [&](const Equivalent& each) {
    return friedel_sign < 0 || each.friedel_sign == friedel_sign;
  };
  auto left = static_cast<std::uint64_t>(std::ranges::count_if(equivalents, belongs));
  if (left < 2) return std::nullopt;
  std::uint64_t wanted = (left + random_bits(seed, 0) % 2) / 2;
  std::array<WeightedSum, 2> halves{};
  for (const Equivalent& each : equivalents) {
    if (!belongs(each)) continue;
    const bool first = random_bits(seed, left) % left < wanted;
    --left;
    wanted -= first ? 1 : 0;
    halves.at(first ? 0 : 1).add(each.observation.intensity, 1 / square(each.observation.sigma));
  }
  return std::array{static_cast<float>(halves[0].mean()), static_cast<float>(halves[1].mean())};
}

}  // namespace

int weigh_and_reject(std::vector<Equivalent>& equivalents, const ErrorModel& errors) {
  int rejected = static_cast<int>(equivalents.size());
  // Of two that disagree, nothing says which is wrong.
  while (equivalents.size() > 2 && reject_worst(equivalents, errors)) continue;
  rejected -= static_cast<int>(equivalents.size());
  const float rough = rough_mean(equivalents);
  for (Equivalent& each : equivalents)
    each.observation.sigma =
        std::sqrt(total_variance(errors, expected_variance(each.observation, rough), rough));
  return rejected;
}

Agreement agreement_of(std::span<const Equivalent> equivalents, Intensity mean, Miller index) {
  const std::uint64_t seed = random_bits(random_bits(index.h, index.k), index.l);
  Agreement agreement{.observations = std::ssize(equivalents), .halves = halves_of(equivalents, -1, seed)};
  for (const Equivalent& each : equivalents) {
    agreement.deviations += std::fabs(each.observation.intensity - mean.value);
    agreement.intensities += each.observation.intensity;
  }
  const auto plus = halves_of(equivalents, 0, seed + 1);
  const auto minus = halves_of(equivalents, 1, seed + 2);
  if (plus && minus) agreement.anomalous_halves = {(*plus)[0] - (*minus)[0], (*plus)[1] - (*minus)[1]};
  return agreement;
}

}  // namespace braggd
