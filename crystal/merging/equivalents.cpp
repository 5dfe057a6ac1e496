#include "crystal/merging/equivalents.hpp"

#include "crystal/numerics/quantile.hpp"
#include "crystal/scaling/consensus.hpp"
#include "crystal/scaling/error_model.hpp"
#include "support/random_bits.hpp"

namespace braggd {
namespace {

/// Gaussian noise deviates this far less than once in a million observations.
constexpr double outlier_sigmas = 5;

/// A mean that is weighted by the scale factors and not by the sigmas. Neither a shadowed observation, whose
/// sigma is small, nor an observation from a very weak frame can dominate this mean.
float rough_mean(std::span<const Equivalent> equivalents) {
  WeightedSum all;
  for (const Equivalent& each : equivalents)
    all.add(each.observation.intensity, 1 / square(each.observation.scale));
  return static_cast<float>(all.mean());
}

/// The mean that the observations' variances are calculated for. Even if they have no counts at all, their
/// mean may be as high as one count among them all.
float assumed_mean(std::span<const Equivalent> equivalents) {
  OneCountMean one_count;
  for (const Equivalent& each : equivalents) one_count.add(each.observation.intensity_per_count);
  return one_count.or_higher(rough_mean(equivalents));
}

/// The variance that is allowed for the difference between Friedel mates of this mean.
double mate_variance(const ErrorModel& errors, float mean) {
  // Some Bijvoet differences are far larger than is typical, and must not be rejected. The mates may
  // therefore differ by twice the fitted sigma, and by a further 5 % of the intensity in quadrature.
  constexpr int anomalous_variance_factor = 4;
  constexpr double least_mate_variance = 0.0025;  // relative to the intensity squared
  return (anomalous_variance_factor * errors.anomalous + least_mate_variance) * square(mean);
}

/// Rejects the worst outlier. Among many observations, outliers that are nearly as bad go too, which saves
/// passes. Returns false if there was no outlier.
bool reject_worst(std::vector<Equivalent>& equivalents, const ErrorModel& errors) {
  // Empirical: among fewer observations, one outlier makes the sound ones look deviant too.
  constexpr std::size_t fewest_for_bulk_rejection = 16;

  const float rough = assumed_mean(equivalents);
  const auto variance_of = [&](const Equivalent& each) {
    return total_variance(errors, square(each.observation.sigma), rough);
  };
  Consensus consensus{.mate_variance = mate_variance(errors, rough)};
  for (const Equivalent& each : equivalents)
    consensus.mates.at(each.friedel_sign).add(each.observation.intensity, 1.0 / variance_of(each));
  const auto deviation = [&](const Equivalent& each) {
    return consensus.deviation_squared(each.friedel_sign, each.observation.intensity, variance_of(each),
                                       1.0 / variance_of(each));
  };
  const auto worst = std::ranges::max_element(equivalents, {}, deviation);
  if (!(deviation(*worst) > square(outlier_sigmas))) return false;
  if (equivalents.size() < fewest_for_bulk_rejection) {
    equivalents.erase(worst);
  } else {
    const double median = quantile(equivalents, 0.5, deviation);
    const double limit = std::max({square(outlier_sigmas), deviation(*worst) / 2, median});
    return std::erase_if(equivalents, [&](const Equivalent& each) { return deviation(each) > limit; }) > 0;
  }
  return true;
}

/// The mean intensities of two equal half sets, drawn at random from the observations of one Friedel mate. A
/// `friedel_sign` of -1 takes both mates.
std::optional<std::array<float, 2>> halves_of(std::span<const Equivalent> equivalents, int friedel_sign,
                                              std::uint64_t seed) {
  const auto belongs = [&](const Equivalent& each) {
    return friedel_sign < 0 || each.friedel_sign == friedel_sign;
  };
  auto left = static_cast<std::uint64_t>(std::ranges::count_if(equivalents, belongs));
  if (left < 2) return std::nullopt;
  // Selection sampling: each observation joins the first half with probability `wanted` / `left`. With an odd
  // number, either half may get the extra one.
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

void weigh_and_reject(std::vector<Equivalent>& equivalents, const ErrorModel& errors) {
  // When only two observations disagree, nothing says which is wrong, so both are left to the Wilson test.
  while (equivalents.size() > 2 && reject_worst(equivalents, errors)) continue;
  const float rough = assumed_mean(equivalents);
  for (Equivalent& each : equivalents) {
    Observation& own = each.observation;
    const CountedIntensity counted{own.intensity, square(own.sigma), own.intensity_per_count};
    own.sigma = std::sqrt(total_variance(errors, counted.variance_at(rough), rough));
  }
}

bool pair_disagrees(std::span<const Equivalent> pair, const ErrorModel& errors) {
  const Observation& first = pair.front().observation;
  const Observation& second = pair.back().observation;
  // The geometric mean stays low if one of the two is a high outlier.
  const float mean = std::sqrt(std::max(first.intensity, 0.0F) * std::max(second.intensity, 0.0F));
  const double between_mates =
      pair.front().friedel_sign == pair.back().friedel_sign ? 0 : mate_variance(errors, mean);
  return square(first.intensity - second.intensity) >
         square(outlier_sigmas) * (square(first.sigma) + square(second.sigma) + between_mates);
}

Agreement agreement_of(std::span<const Equivalent> equivalents, Intensity mean, Miller index) {
  const std::uint64_t seed = random_bits(random_bits(index.h, index.k), index.l);
  Agreement agreement{.observations = std::ssize(equivalents),
                      .halves = halves_of(equivalents, /*friedel_sign=*/-1, seed)};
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
