#include "crystal/symmetry/laue_group.hpp"

#include <algorithm>
#include <numeric>

#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/runs.hpp"
#include "crystal/symmetry/comparisons.hpp"
#include "crystal/symmetry/twin_statistics.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// The sigma of the logarithm of (disagreement + leeway) among rotations that should disagree equally. In
/// real data it is about 0.1. Repeats and Friedel mates stray further from the rest, because they share more
/// of their errors, and because anomalous scattering affects them more.
constexpr double rotation_scatter = 0.15;
constexpr double repeat_scatter = 0.3;

/// A value for each level of true disagreement that is considered.
using ByLevel = std::vector<double>;

std::size_t place_in(const PointGroup& group, const Mat3& rotation) {
  return std::ranges::find(group, rotation) - group.begin();
}

/// An error model that was fitted in too high a group takes the false rotations' disagreement for noise. This
/// lowers the noise of all the scores alike, until none is significantly negative.
std::vector<Disagreement> without_excess_noise(std::vector<Disagreement> scores) {
  double factor = 1;
  for (const Disagreement& each : scores) {
    if (each.is_measured()) factor = std::min(factor, 1 + (each.value + 2 * each.sigma()) / each.noise);
  }
  for (Disagreement& each : scores)
    each = {each.value + (1 - factor) * each.noise, factor * each.noise, each.pairs};
  return scores;
}

/// The probability of the evidence, given a point group. The group's rotations share one unknown level of
/// disagreement. The other rotations fall into double cosets, whose members relate the same pairs of unique
/// reflections. So each double coset shares a level too: either that of unrelated reflections, or any that is
/// distinctly above the group's.
class LaueLikelihood {
 public:
  LaueLikelihood(const SymmetryEvidence& evidence, double leeway)
      : lattice_(evidence.lattice), leeway_(leeway), is_twinned_(hints_at_twinning(evidence.neighbours)) {
    constexpr double highest_level = 1.6;  // a little over that of unrelated centric reflections
    for (int i = 0; level_at(i) < highest_level; ++i) levels_.push_back(level_at(i));
    unrelated_step_ =
        std::ranges::lower_bound(levels_, is_twinned_ ? evidence.neighbours.value : 1) - levels_.begin();
    for (const Disagreement& score : without_excess_noise(evidence.rotations)) {
      const double scatter = likelihoods_.empty() ? repeat_scatter : rotation_scatter;
      ByLevel& likelihood = likelihoods_.emplace_back();
      for (const double level : levels_) likelihood.push_back(density(score, level, scatter));
    }
    for (std::size_t step = 0; step < levels_.size(); ++step) near_priors_.push_back(near_prior(step));
  }

  [[nodiscard]] double log_of(const PointGroup& group) const {
    constexpr double pseudo_symmetric = 0.05;  // the prior probability that a false rotation nearly holds
    // If the intensities look twinned, these are the odds that a given rotation is the law, against a law
    // that passes for symmetry.
    constexpr double twin_law_odds = 3;
    ByLevel joint = true_prior();
    for (const Mat3& rotation : group) multiply(joint, likelihoods_[place_in(lattice_, rotation)]);
    ByLevel twin_factors(levels_.size(), 1);
    PointGroup counted = group;
    for (const Mat3& rotation : lattice_) {
      if (holds(counted, rotation)) continue;
      ByLevel shared(levels_.size(), 1);
      for (const Mat3& member : double_coset(rotation, group)) {
        multiply(shared, likelihoods_[place_in(lattice_, member)]);
        counted.push_back(member);
      }
      for (std::size_t i = 0; i < joint.size(); ++i) {
        const double near = std::inner_product(shared.begin(), shared.end(), near_priors_[i].begin(), 0.0);
        const double either = std::lerp(shared[std::max(unrelated_step_, i)], near, pseudo_symmetric);
        joint[i] *= either;
        if (is_twinned_) twin_factors[i] += twin_law_odds * near / either;
      }
    }
    return std::log(std::inner_product(joint.begin(), joint.end(), twin_factors.begin(), 0.0));
  }

 private:
  static constexpr double level_step = 0.05;  // in the logarithm; fine enough for several rotations together

  static void multiply(ByLevel& product, const ByLevel& factors) {
    std::ranges::transform(product, factors, product.begin(), std::multiplies{});
  }

  [[nodiscard]] double level_at(double step) const { return leeway_ * std::expm1(step * level_step); }

  /// Student's t distribution of the logarithm of the disagreement with its noise, up to a constant factor.
  [[nodiscard]] double density(const Disagreement& score, double level, double scatter) const {
    constexpr double degrees_of_freedom = 6;  // heavy tails, so that one spoilt rotation cannot decide
    // The part of the sigmas' error that the rotations do not share, relative to the noise. Empirical.
    constexpr double noise_scatter = 0.03;
    if (!score.is_measured()) return 1;
    const double expected = level + score.noise + leeway_;
    const double variance = (2 * square(level + score.noise) / score.pairs +
                             square(noise_scatter * score.noise) + square(scatter * (level + leeway_))) /
                            square(expected);
    const double deviation = std::log((score.value + score.noise + leeway_) / expected);
    return std::pow(1 + square(deviation) / variance / degrees_of_freedom, -(degrees_of_freedom + 1) / 2) /
           std::sqrt(variance);
  }

  /// True symmetry seldom disagrees by much more than the leeway.
  [[nodiscard]] ByLevel true_prior() const {
    constexpr double log_sigma = 1.5;  // wide, since data differ greatly in quality
    ByLevel prior;
    for (const double level : levels_)
      prior.push_back(std::exp(-square(std::log1p(level / leeway_) / log_sigma) / 2));
    return prior;
  }

  /// The prior of the level of a rotation that nearly holds, given the true rotations' level. It is uniform
  /// in the square root of the excess, as both a twin's fraction and a copy's displacement are.
  [[nodiscard]] ByLevel near_prior(std::size_t true_step) const {
    constexpr auto least_gap = static_cast<std::size_t>(2 * rotation_scatter / level_step);  // two sigmas
    ByLevel prior(levels_.size());
    for (std::size_t i = true_step + least_gap; i < prior.size(); ++i) {
      if (const double excess = levels_[i] - levels_[true_step]; excess < 1)
        prior[i] = level_step * (levels_[i] + leeway_) / (2 * std::sqrt(excess));
    }
    return prior;
  }

  const PointGroup& lattice_;
  double leeway_;
  bool is_twinned_;
  ByLevel levels_;
  std::size_t unrelated_step_{};
  std::vector<ByLevel> likelihoods_;  // by rotation
  std::vector<ByLevel> near_priors_;  // by the level of the true rotations
};

struct ScoredGroup {
  PointGroup rotations;
  double log_odds{};
};

/// Whether `lower` is a subgroup of `higher` whose rotations agree significantly better than the rest of
/// `higher`'s do. If it is merely possible, for want of data, they do not.
bool agrees_better(const PointGroup& lower, const PointGroup& higher, const SymmetryEvidence& evidence) {
  constexpr double significant_sigmas = 3;
  if (!std::ranges::all_of(lower, [&](const Mat3& each) { return holds(higher, each); })) return false;
  Disagreement within, beyond;  // sums, weighted by the number of pairs
  for (const Mat3& rotation : higher) {
    const Disagreement& score = evidence.rotations[place_in(evidence.lattice, rotation)];
    Disagreement& sums = holds(lower, rotation) ? within : beyond;
    sums = {sums.value + score.pairs * score.value, sums.noise + score.pairs * score.noise,
            sums.pairs + score.pairs};
  }
  if (!within.is_measured() || !beyond.is_measured()) return false;
  const double level =
      (within.value + within.noise + beyond.value + beyond.noise) / (within.pairs + beyond.pairs);
  return beyond.value / beyond.pairs - within.value / within.pairs >
         significant_sigmas * level * std::sqrt(2 / within.pairs + 2 / beyond.pairs);
}

}  // namespace

SymmetryEvidence gather_evidence(std::span<const Normalised> intensities, const PointGroup& lattice) {
  const Comparisons comparisons(intensities, {identity()});
  SymmetryEvidence evidence{lattice, std::vector<Disagreement>(lattice.size()), {}};
  Jobs jobs{[&] { evidence.neighbours = disagreement_of(comparisons.neighbours(lattice)); },
            [&] { evidence.rotations.front() = comparisons.of_repeats(); }};
  for (std::size_t i = 1; i < lattice.size(); ++i) {
    const bool inverse_came_first = place_in(lattice, inverse_rotation(lattice[i])) < i;
    if (!inverse_came_first)
      jobs.emplace_back([&, i] { evidence.rotations[i] = comparisons.under(lattice[i]); });
  }
  run_in_parallel(jobs);
  return evidence;
}

std::vector<PointGroup> likeliest_point_groups(const SymmetryEvidence& evidence,
                                               std::span<const PointGroup> candidates, double leeway) {
  constexpr double prior_per_rotation = 0.1;  // log odds: a cell seldom has a symmetry by accident
  constexpr double rival_log_odds = 3;        // a group stays a rival unless the best is 20 times as likely
  // Too high a group ruins the data, and too low a group only costs multiplicity. So a subgroup that the data
  // speak for is taken even at odds of 1 to 7.
  constexpr double caution_log_odds = 2;
  if (candidates.size() == 1) return {candidates.front()};
  const LaueLikelihood likelihood(evidence, leeway);
  std::vector<ScoredGroup> ranking;
  for (const PointGroup& group : candidates)
    ranking.push_back(
        {group, likelihood.log_of(group) + prior_per_rotation * static_cast<double>(group.size())});
  std::ranges::stable_sort(ranking, std::greater{}, &ScoredGroup::log_odds);
  const ScoredGroup best = ranking.front();
  const auto safer = std::ranges::find_if(ranking, [&](const ScoredGroup& each) {
    return each.log_odds > best.log_odds - caution_log_odds &&
           agrees_better(each.rotations, best.rotations, evidence);
  });
  if (safer != ranking.end()) std::rotate(ranking.begin(), safer, safer + 1);
  std::vector<PointGroup> likeliest;
  for (const ScoredGroup& each : ranking) {
    if (each.log_odds >= best.log_odds - rival_log_odds) likeliest.push_back(each.rotations);
  }
  return likeliest;
}

std::vector<Mat3> consistent_indexing(std::span<const Normalised> intensities, const PointGroup& lattice,
                                      int sweeps) {
  // A disagreement is shrunk towards the midpoint of 0 and 1, as if by `prior_pairs` more pairs, so that a
  // few pairs cannot decide.
  constexpr double undecided = 0.5;
  constexpr double prior_pairs = 8;
  // A sweep keeps its indexing unless another is better by a margin. With many pairs the margin is small
  // enough to sort out pseudo-symmetry.
  constexpr double least_margin = 0.02, largest_margin = 0.15;
  constexpr double margin_sigmas = 3;
  // Sorting the earlier sweeps again only when they have grown by this factor bounds the time for many.
  constexpr double growth = 1.1;
  std::vector<Mat3> rotations(sweeps, identity());
  if (sweeps == 1) return rotations;
  std::vector<Normalised> earlier;
  Comparisons reference(earlier, {identity()});
  double in_reference = 0;
  for_each_run(intensities, &Normalised::sweep, [&](std::span<const Normalised> sweep) {
    std::vector<double> costs;
    for (const Mat3& rotation : lattice) {
      const Disagreement score = reference.with(sweep, rotation);
      costs.push_back((score.value - undecided) * score.pairs / (score.pairs + prior_pairs));
      if (rotation != identity()) continue;
      costs.back() -= score.is_measured()
                          ? std::min(least_margin + margin_sigmas * score.sigma(), largest_margin)
                          : largest_margin;
    }
    const Mat3 rotation = rotations.at(sweep.front().sweep) =
        lattice[std::ranges::min_element(costs) - costs.begin()];
    if (sweep.front().sweep == sweeps - 1) return;
    for (Normalised each : sweep) {
      each.index = reindexed(each.index, rotation);
      earlier.push_back(each);
    }
    if (static_cast<double>(earlier.size()) < growth * in_reference) return;
    reference = Comparisons(earlier, {identity()});
    in_reference = static_cast<double>(earlier.size());
  });
  return rotations;
}

}  // namespace braggd
