#include "crystal/symmetry/laue_group.hpp"

#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/runs.hpp"
#include "crystal/symmetry/disagreement.hpp"

namespace braggd {
namespace {

constexpr std::size_t most_compared = 8000;  // pairs for each rotation; more would change no verdict

double normal_density(double deviation, double variance) {
  return std::exp(-square(deviation) / (2 * variance)) / std::sqrt(2 * std::numbers::pi * variance);
}

/// One score for each of the lattice's rotations. The identity's score compares repeats and Friedel mates.
std::vector<Disagreement> disagreements(std::span<const Normalised> intensities, const PointGroup& lattice) {
  std::vector<Disagreement> scores(lattice.size());
  FriedelMeans means;
  for (const Normalised& each : intensities) {
    means.compare(each.index, {each.value, each.variance}, scores.front());
    means.add(each);
  }
  for (std::size_t i = 1; i < lattice.size(); ++i) {
    // Sample evenly through the list, from one offset after another, until there are enough pairs.
    const std::size_t stride = intensities.size() / most_compared + 1;
    for (std::size_t start = 0; start < stride && 2 * scores[i].pairs() < static_cast<int>(most_compared);
         ++start) {
      for (std::size_t j = start; j < intensities.size(); j += stride) {
        const Normalised& each = intensities[j];
        if (const Miller image = reindexed(each.index, lattice[i]); !means.is_same(image, each.index))
          means.compare(image, {each.value, each.variance}, scores[i]);
      }
    }
  }
  return scores;
}

/// The disagreement that true symmetry has in these data: the lowest of the scores, each plus its sigma.
double baseline_of(std::span<const Disagreement> scores) {
  constexpr int fewest_pairs = 10;         // fewer give too noisy a score to set the baseline
  constexpr double without_repeats = 0.1;  // the baseline that is assumed if the identity has no usable score
  const auto upper_bound = [](const Disagreement& each) {
    return std::max(each.value(), 0.0) + std::sqrt(each.variance());
  };
  const auto is_usable = [](const Disagreement& each) {
    return each.is_measured() && each.pairs() >= fewest_pairs;
  };
  double baseline = is_usable(scores.front()) ? upper_bound(scores.front()) : without_repeats;
  for (const Disagreement& score : scores) {
    if (is_usable(score)) baseline = std::min(baseline, upper_bound(score));
  }
  return baseline;
}

/// The log odds that a rotation is true symmetry. A false rotation usually gives a disagreement near 1, but
/// pseudo-symmetry and twinning can give any value from 0 to 1.
double log_odds_of(const Disagreement& score, double baseline, double tolerance) {
  constexpr double pseudo_symmetric = 0.15;  // the prior probability that a false rotation is of that kind
  constexpr double spoilt = 0.02;            // the probability that a true rotation looks false
  // A false rotation's disagreement scatters about 1 with a fixed variance, plus a variance that is divided
  // by the number of pairs. Both are empirical: smaller values make chance correlations look like
  // pseudo-symmetry.
  constexpr double unrelated_variance = 0.02;
  constexpr double sampling_variance = 2.0;
  // True rotations differ more from each other in poor data, so the tolerance grows with the baseline.
  // Empirical.
  constexpr double sigma_per_baseline = 0.6;
  if (!score.is_measured()) return 0;
  const double if_false =
      pseudo_symmetric +
      (1 - pseudo_symmetric) *
          normal_density(score.value() - 1,
                         unrelated_variance + sampling_variance / score.pairs() + score.variance());
  const double if_true = normal_density(std::max(score.value() - baseline, 0.0),
                                        square(tolerance + sigma_per_baseline * baseline) + score.variance());
  return std::log(spoilt + (1 - spoilt) * if_true / if_false);
}

}  // namespace

std::vector<ScoredGroup> rank_point_groups(std::span<const Normalised> intensities, const PointGroup& lattice,
                                           std::span<const PointGroup> candidates, double tolerance) {
  constexpr double prior_per_rotation = 0.1;  // log odds: a cell seldom has a symmetry by accident
  const std::vector<Disagreement> scores = disagreements(intensities, lattice);
  const double baseline = baseline_of(scores);
  std::vector<ScoredGroup> ranking;
  for (const PointGroup& group : candidates) {
    ScoredGroup& scored = ranking.emplace_back(ScoredGroup{group});
    for (std::size_t i = 1; i < lattice.size(); ++i) {
      // A rotation and its inverse relate the same pairs.
      const double share = order_of(lattice[i]) == 2 ? 1 : 0.5;
      if (holds(group, lattice[i]))
        scored.log_odds += share * (prior_per_rotation + log_odds_of(scores[i], baseline, tolerance));
    }
  }
  std::ranges::stable_sort(ranking, std::greater{}, &ScoredGroup::log_odds);
  return ranking;
}

std::vector<Mat3> consistent_indexing(std::span<const Normalised> intensities, const PointGroup& lattice,
                                      int sweeps) {
  // A disagreement is shrunk towards the midpoint of 0 and 1, as if by `prior_pairs` more pairs, so that a
  // few pairs cannot decide.
  constexpr double undecided = 0.5;
  constexpr double prior_pairs = 16;
  // In units of disagreement. A sweep keeps its indexing unless another is clearly better.
  constexpr double identity_bonus = 0.15;
  // The sample is larger than the pairs needed, because many of its reflections have no match in earlier
  // sweeps.
  constexpr std::size_t most_sampled = 4 * most_compared;
  std::vector<Mat3> rotations(sweeps, identity());
  if (sweeps == 1) return rotations;
  FriedelMeans earlier;
  for_each_run(intensities, &Normalised::sweep, [&](std::span<const Normalised> sweep) {
    const auto cost = [&](const Mat3& rotation) {
      Disagreement score;
      for (std::size_t i = 0; i < sweep.size(); i += sweep.size() / most_sampled + 1)
        earlier.compare(reindexed(sweep[i].index, rotation), {sweep[i].value, sweep[i].variance}, score);
      const double evidence =
          score.is_measured() ? (score.value() - undecided) * score.pairs() / (score.pairs() + prior_pairs)
                              : 0;
      return evidence - (rotation == identity() ? identity_bonus : 0);
    };
    std::vector<double> costs(lattice.size());
    std::ranges::transform(lattice, costs.begin(), cost);
    const Mat3 rotation = rotations.at(sweep.front().sweep) =
        lattice[std::ranges::min_element(costs) - costs.begin()];
    for (Normalised each : sweep) {
      each.index = reindexed(each.index, rotation);
      earlier.add(each);
    }
  });
  return rotations;
}

}  // namespace braggd
