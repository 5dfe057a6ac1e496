#include "crystal/symmetry/laue_group.hpp"

#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/runs.hpp"
#include "crystal/symmetry/disagreement.hpp"

namespace braggd {
namespace {

constexpr std::size_t most_compared = 8000;  // for each rotation: more would change no verdict

double normal_density(double deviation, double variance) {
  return std::exp(-square(deviation) / (2 * variance)) / std::sqrt(2 * std::numbers::pi * variance);
}

/// One for each of the lattice's rotations. The identity's is that of repeats and Friedel mates.
std::vector<Disagreement> disagreements(std::span<const Normalised> intensities, const PointGroup& lattice) {
  std::vector<Disagreement> scores(lattice.size());
  FriedelMeans means;
  for (const Normalised& each : intensities) {
    means.compare(each.index, {each.value, each.variance}, scores.front());
    means.add(each);
  }
  for (std::size_t i = 1; i < lattice.size(); ++i) {
    // Every stride-th, from each start in turn, until there are enough pairs.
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

/// The disagreement that true symmetry has in these data.
double baseline_of(std::span<const Disagreement> scores) {
  constexpr int fewest_pairs = 10;
  constexpr double without_repeats = 0.1;
  const auto at_most = [](const Disagreement& each) {
    return std::max(each.value(), 0.0) + std::sqrt(each.variance());
  };
  const auto is_usable = [](const Disagreement& each) {
    return each.is_measured() && each.pairs() >= fewest_pairs;
  };
  double baseline = is_usable(scores.front()) ? at_most(scores.front()) : without_repeats;
  for (const Disagreement& score : scores) {
    if (is_usable(score)) baseline = std::min(baseline, at_most(score));
  }
  return baseline;
}

/// A false rotation usually leaves intensities unrelated, but pseudo-symmetry and twinning can give any
/// value.
double log_odds_of(const Disagreement& score, double baseline, double tolerance) {
  constexpr double pseudo_symmetric = 0.15;
  constexpr double spoilt = 0.02;  // the chance that a true one looks false
  if (!score.is_measured()) return 0;
  const double if_false =
      pseudo_symmetric + (1 - pseudo_symmetric) *
                             normal_density(score.value() - 1, 0.02 + 2.0 / score.pairs() + score.variance());
  const double if_true = normal_density(std::max(score.value() - baseline, 0.0),
                                        square(tolerance + 0.6 * baseline) + score.variance());
  return std::log(spoilt + (1 - spoilt) * if_true / if_false);
}

}  // namespace

std::vector<ScoredGroup> rank_point_groups(std::span<const Normalised> intensities, const PointGroup& lattice,
                                           std::span<const PointGroup> candidates, double tolerance) {
  constexpr double for_each_rotation = 0.1;  // a cell seldom has a symmetry by accident
  const std::vector<Disagreement> scores = disagreements(intensities, lattice);
  const double baseline = baseline_of(scores);
  std::vector<ScoredGroup> ranking;
  for (const PointGroup& group : candidates) {
    ScoredGroup& scored = ranking.emplace_back(ScoredGroup{group});
    for (std::size_t i = 1; i < lattice.size(); ++i) {
      // A rotation and its inverse relate the same pairs.
      const double share = order_of(lattice[i]) == 2 ? 1 : 0.5;
      if (holds(group, lattice[i]))
        scored.log_odds += share * (for_each_rotation + log_odds_of(scores[i], baseline, tolerance));
    }
  }
  std::ranges::stable_sort(ranking, std::greater{}, &ScoredGroup::log_odds);
  return ranking;
}

std::vector<Mat3> consistent_indexing(std::span<const Normalised> intensities, const PointGroup& lattice,
                                      int sweeps) {
  constexpr double undecided = 0.5;  // what a few pairs are drawn towards
  constexpr double prior_pairs = 16;
  constexpr double for_no_change = 0.15;
  std::vector<Mat3> turns(sweeps, identity());
  if (sweeps == 1) return turns;
  FriedelMeans earlier;
  for_each_run(intensities, &Normalised::sweep, [&](std::span<const Normalised> sweep) {
    const auto cost = [&](const Mat3& turn) {
      Disagreement score;
      for (std::size_t i = 0; i < sweep.size(); i += sweep.size() / (4 * most_compared) + 1)
        earlier.compare(reindexed(sweep[i].index, turn), {sweep[i].value, sweep[i].variance}, score);
      const double evidence =
          score.is_measured() ? (score.value() - undecided) * score.pairs() / (score.pairs() + prior_pairs)
                              : 0;
      return evidence - (turn == identity() ? for_no_change : 0);
    };
    std::vector<double> costs(lattice.size());
    std::ranges::transform(lattice, costs.begin(), cost);
    const Mat3 turn = turns.at(sweep.front().sweep) =
        lattice[std::ranges::min_element(costs) - costs.begin()];
    for (Normalised each : sweep) {
      each.index = reindexed(each.index, turn);
      earlier.add(each);
    }
  });
  return turns;
}

}  // namespace braggd
