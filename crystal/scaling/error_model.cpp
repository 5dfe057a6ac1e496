// Maximum likelihood by Fisher's scoring, with outliers held to the deviation at which they are rejected.
#include "crystal/scaling/error_model.hpp"

#include "crystal/scaling/consensus.hpp"

namespace braggd {
namespace {

constexpr double widest_deviation_squared = 25;
constexpr double wild_deviation_squared = 200;

/// Each deviation's square should be `first` times one parameter, plus `second` times the other.
struct VarianceFit {
  double first_first{}, first_second{}, second_second{}, first_seen{}, second_seen{};
  int count{};

  void add(double first, double second, double deviation_squared) {
    if (deviation_squared > wild_deviation_squared) return;
    const double seen = std::min(deviation_squared, widest_deviation_squared);
    first_first += first * first;
    first_second += first * second;
    second_second += second * second;
    first_seen += first * seen;
    second_seen += second * seen;
    ++count;
  }

  /// The factors by which the two should change. Each is drawn to 1 as if by a few observations.
  [[nodiscard]] std::array<float, 2> factors() const {
    constexpr double prior = 2;
    const double determinant = (first_first + prior) * (second_second + prior) - square(first_second);
    const auto solve = [&](double own_seen, double other_seen, double other_other) {
      const double factor =
          ((own_seen + prior) * (other_other + prior) - (other_seen + prior) * first_second) / determinant;
      return static_cast<float>(std::clamp(factor, 0.2, 5.0));
    };
    return {solve(first_seen, second_seen, second_second), solve(second_seen, first_seen, first_first)};
  }
};

struct ErrorFits {
  VarianceFit within_mates, between_mates;
};

void add_reflection(std::span<const ScalingObservation> observations, std::span<const ObservationTerm> terms,
                    const ErrorModel& errors, bool mates_apart, ErrorFits& fits) {
  WeightedSum all;
  for (std::size_t i = 0; i < terms.size(); ++i)
    all.add(observations[i].intensity / terms[i].scale, square(terms[i].scale));
  const auto rough = static_cast<float>(all.mean());
  const auto variance_of = [&](std::size_t i) {
    return total_variance(errors, observations[i].variance / square(terms[i].scale), rough);
  };
  const auto hand_of = [&](std::size_t i) { return mates_apart ? observations[i].friedel_sign : 0; };

  std::array<Consensus, 2> mates{};
  for (std::size_t i = 0; i < terms.size(); ++i)
    mates.at(hand_of(i))
        .friedel_signs[0]
        .add(observations[i].intensity / terms[i].scale, 1.0 / variance_of(i));
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const double deviation = mates.at(hand_of(i))
                                 .deviation_squared(0, observations[i].intensity / terms[i].scale,
                                                    variance_of(i), 1.0 / variance_of(i));
    const double systematic = errors.systematic * square(rough) / variance_of(i);
    if (deviation > 0) fits.within_mates.add(1 - systematic, systematic, deviation);
  }

  const WeightedSum& plus = mates[0].friedel_signs[0];
  const WeightedSum& minus = mates[1].friedel_signs[0];
  if (plus.weight == 0 || minus.weight == 0) return;
  const double signal = errors.anomalous * square(rough);
  const double variance = 1 / plus.weight + 1 / minus.weight + signal;
  fits.between_mates.add(1 - signal / variance, signal / variance,
                         square(plus.mean() - minus.mean()) / variance);
}

ErrorFits gather(const ScalingProblem& problem, std::span<const ObservationTerm> terms,
                 const ErrorModel& errors, bool mates_apart) {
  constexpr std::size_t most_observations = 60000;
  const std::vector<int>& starts = problem.reflection_starts;
  ErrorFits fits;
  for (std::size_t i = 0; i + 1 < starts.size(); i += terms.size() / most_observations + 1) {
    const auto count = static_cast<std::size_t>(starts[i + 1] - starts[i]);
    add_reflection(std::span(problem.observations).subspan(starts[i], count), terms.subspan(starts[i], count),
                   errors, mates_apart, fits);
  }
  return fits;
}

}  // namespace

ErrorModel fit_error_model(const ScalingProblem& problem, std::span<const ObservationTerm> terms,
                           ErrorModel errors) {
  constexpr int rounds = 4;
  constexpr int fewest_deviations = 100;
  for (int round = 0; round < rounds; ++round) {
    ErrorFits fits = gather(problem, terms, errors, true);
    // With too few repeats of one mate, the anomalous signal cannot be told from error.
    if (fits.within_mates.count < fewest_deviations) fits = gather(problem, terms, errors, false);
    const auto [poisson, systematic] = fits.within_mates.factors();
    errors = {std::clamp(errors.poisson * poisson, 0.1F, 100.0F),
              std::clamp(errors.systematic * systematic, 1e-6F, 0.25F),
              std::clamp(errors.anomalous * fits.between_mates.factors()[1], 1e-5F, 0.1F)};
  }
  return errors;
}

}  // namespace braggd
