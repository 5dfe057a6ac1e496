// Maximum likelihood by Fisher's scoring. An outlier's deviation is capped at the limit for rejection.
#include "crystal/scaling/error_model.hpp"

#include "crystal/scaling/consensus.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

constexpr double widest_deviation_squared = 25;  // 5 sigmas, where merging rejects an outlier
constexpr double wild_deviation_squared = 200;   // 14 sigmas: a blunder, which is ignored

/// The normal equations for rescaling two components of a variance. `first` and `second` are the components'
/// shares of one deviation's variance, so its square should be first * factor[0] + second * factor[1].
struct VarianceFit {
  double first_first{}, first_second{}, second_second{}, first_observed{}, second_observed{};
  int count{};

  void add(double first, double second, double deviation_squared) {
    if (deviation_squared > wild_deviation_squared) return;
    const double observed = std::min(deviation_squared, widest_deviation_squared);
    first_first += first * first;
    first_second += first * second;
    second_second += second * second;
    first_observed += first * observed;
    second_observed += second * observed;
    ++count;
  }

  void add(const VarianceFit& other) {
    first_first += other.first_first;
    first_second += other.first_second;
    second_second += other.second_second;
    first_observed += other.first_observed;
    second_observed += other.second_observed;
    count += other.count;
  }

  /// The factors by which the two components should be multiplied.
  [[nodiscard]] std::array<float, 2> factors() const {
    constexpr double prior = 2;  // restrains each factor to 1 with the weight of this many deviations
    // One round changes a component fivefold at most, which also keeps the component positive.
    constexpr double least_factor = 0.2;
    constexpr double largest_factor = 5.0;
    const double determinant = (first_first + prior) * (second_second + prior) - square(first_second);
    const auto solve = [&](double own_observed, double other_observed, double other_other) {
      const double factor =
          ((own_observed + prior) * (other_other + prior) - (other_observed + prior) * first_second) /
          determinant;
      return static_cast<float>(std::clamp(factor, least_factor, largest_factor));
    };
    return {solve(first_observed, second_observed, second_second),
            solve(second_observed, first_observed, first_first)};
  }
};

struct ErrorFits {
  VarianceFit within_mates, between_mates;
};

void add_reflection(std::span<const ScalingObservation> observations,
                    std::span<const float> intensities_per_count, std::span<const ObservationTerm> terms,
                    const ErrorModel& errors, bool mates_apart, ErrorFits& fits) {
  WeightedSum all;
  OneCountMean one_count;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    all.add(observations[i].intensity / terms[i].scale, square(terms[i].scale));
    one_count.add(intensities_per_count[i], terms[i].scale);
  }
  const auto rough = static_cast<float>(all.mean());
  // Observations that have no count among them agree perfectly, however large their errors are.
  if (one_count.exceeds(rough)) return;
  // These are the variances that the merge will use.
  const auto variance_of = [&](std::size_t i) {
    const CountedIntensity counted{observations[i].intensity, observations[i].variance,
                                   intensities_per_count[i]};
    return total_variance(errors, counted.variance_at(rough * terms[i].scale) / square(terms[i].scale),
                          rough);
  };
  const auto sign_of = [&](std::size_t i) { return mates_apart ? observations[i].friedel_sign : 0; };

  // Each mate has a Consensus to itself, so that neither borrows from the other.
  std::array<Consensus, 2> by_sign{};
  for (std::size_t i = 0; i < terms.size(); ++i)
    by_sign.at(sign_of(i)).mates[0].add(observations[i].intensity / terms[i].scale, 1.0 / variance_of(i));
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const auto variance = variance_of(i);
    const double deviation =
        by_sign.at(sign_of(i))
            .deviation_squared(0, observations[i].intensity / terms[i].scale, variance, 1.0 / variance);
    const double systematic = errors.systematic * square(rough) / variance;
    if (deviation > 0) fits.within_mates.add(1 - systematic, systematic, deviation);
  }

  const WeightedSum& plus = by_sign[0].mates[0];
  const WeightedSum& minus = by_sign[1].mates[0];
  if (plus.weight == 0 || minus.weight == 0) return;
  const double signal = errors.anomalous * square(rough);
  const double variance = 1 / plus.weight + 1 / minus.weight + signal;
  fits.between_mates.add(1 - signal / variance, signal / variance,
                         square(plus.mean() - minus.mean()) / variance);
}

/// With `mates_apart`, I(+) and I(-) are averaged separately; otherwise they count as one reflection.
ErrorFits gather(const ScalingProblem& problem, std::span<const ObservationTerm> terms,
                 const ErrorModel& errors, bool mates_apart) {
  constexpr std::size_t most_observations = 60000;  // ample for three parameters, and bounds the time
  const std::vector<int>& starts = problem.reflection_starts;
  const std::size_t stride = terms.size() / most_observations + 1;
  constexpr std::size_t shares = 16;
  const auto fits_of = [&](std::size_t share) {
    ErrorFits own;
    for (std::size_t i = share * stride; i + 1 < starts.size(); i += shares * stride) {
      const auto count = static_cast<std::size_t>(starts[i + 1] - starts[i]);
      add_reflection(std::span(problem.observations).subspan(starts[i], count),
                     std::span(problem.intensities_per_count).subspan(starts[i], count),
                     terms.subspan(starts[i], count), errors, mates_apart, own);
    }
    return own;
  };
  ErrorFits fits;
  for (const ErrorFits& each : map_indices(shares, fits_of)) {
    fits.within_mates.add(each.within_mates);
    fits.between_mates.add(each.between_mates);
  }
  return fits;
}

}  // namespace

ErrorModel fit_error_model(const ScalingProblem& problem, std::span<const ObservationTerm> terms,
                           ErrorModel errors) {
  constexpr int rounds = 4;               // empirical; each round of scaling resumes from the previous result
  constexpr int fewest_deviations = 100;  // determine a variance to about 14 %
  // The limits keep a fit to poor data usable: counting sigmas are multiplied by 0.3 to 10, the systematic
  // error is 0.1 % to 50 % of the intensity, and the mates differ by 0.3 % to 32 %.
  constexpr ErrorModel lowest{.poisson = 0.1F, .systematic = 1e-6F, .anomalous = 1e-5F};
  constexpr ErrorModel highest{.poisson = 100.0F, .systematic = 0.25F, .anomalous = 0.1F};
  for (int round = 0; round < rounds; ++round) {
    ErrorFits fits = gather(problem, terms, errors, /*mates_apart=*/true);
    // With too few repeats of one mate, the anomalous signal cannot be told from error.
    if (fits.within_mates.count < fewest_deviations)
      fits = gather(problem, terms, errors, /*mates_apart=*/false);
    const auto [poisson, systematic] = fits.within_mates.factors();
    errors = {
        std::clamp(errors.poisson * poisson, lowest.poisson, highest.poisson),
        std::clamp(errors.systematic * systematic, lowest.systematic, highest.systematic),
        std::clamp(errors.anomalous * fits.between_mates.factors()[1], lowest.anomalous, highest.anomalous)};
  }
  return errors;
}

}  // namespace braggd
