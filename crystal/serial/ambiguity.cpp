#include "crystal/serial/ambiguity.hpp"

#include <algorithm>
#include <boost/unordered/unordered_flat_map.hpp>
#include <numeric>

#include "crystal/numerics/rounding.hpp"
#include "crystal/scaling/consensus.hpp"
#include "support/parallel.hpp"
#include "support/random_bits.hpp"

namespace braggd {
namespace {

/// The gain in agreement that a step down to a subgroup needs. Chance seldom gives so large a gain.
constexpr double decisive_sigmas = 3;

/// What a reflection is expected to be like, before its own observations: any other at its resolution, or its
/// mates under the alternative indexings, as in a pseudo-symmetric crystal.
enum class MatesAre { unrelated, alike };

/// The crystals, merged in one point group, each indexed in the way that agrees best with all the others.
class Sorting {
 public:
  Sorting(std::span<const StillObservations> crystals, const PointGroup& group, std::vector<Mat3> choices)
      : crystals_(crystals), choices_(std::move(choices)), chosen_(crystals.size()) {
    const Orbits orbits(group);
    boost::unordered_flat_map<std::int64_t, int> slot_of;
    for (const StillObservations& crystal : crystals) {
      for (const Mat3& choice : choices_) {
        std::vector<int>& slots = slots_.emplace_back();
        for (const StillObservation& each : crystal)
          slots.push_back(slot_of.try_emplace(orbits.of(reindexed(each.index, choice)).key, slot_of.size())
                              .first->second);
      }
    }
    sums_.resize(slot_of.size());
    for (std::size_t crystal = 0; crystal < crystals.size(); ++crystal) count(crystal, 1);
  }

  /// Reindexes the crystals in turn until few change, using only the observations that pass `sorts`.
  template <class Sorts>
  void sort(Sorts sorts) {
    constexpr int most_rounds = 15;           // bounds the time, since noise may never converge
    constexpr int crystals_per_change = 200;  // converged when at most 0.5 % of the crystals change
    for (int round = 0; round < most_rounds; ++round) {
      std::size_t changes = 0;
      for (std::size_t crystal = 0; crystal < crystals_.size(); ++crystal)
        changes += choose_again(crystal, sorts) ? 1 : 0;
      if (crystals_per_change * changes <= crystals_.size()) return;
    }
  }

  /// For each crystal, how badly the other crystals predict those of its observations that pass `judges`.
  template <class Judges>
  std::vector<double> misfits(Judges judges, MatesAre mates) {
    std::vector<double> misfits(crystals_.size());
    for (std::size_t crystal = 0; crystal < crystals_.size(); ++crystal) {
      count(crystal, -1);
      misfits[crystal] = misfit(crystal, chosen_[crystal], judges, mates);
      count(crystal, 1);
    }
    return misfits;
  }

  [[nodiscard]] const Mat3& reindexing_of(std::size_t crystal) const { return choices_[chosen_[crystal]]; }

 private:
  [[nodiscard]] const std::vector<int>& slots(std::size_t crystal, std::size_t choice) const {
    return slots_[crystal * choices_.size() + choice];
  }

  /// Adds a crystal to the sums (`times` = 1), or takes it out again (-1).
  void count(std::size_t crystal, double times) {
    const StillObservations& own = crystals_[crystal];
    for (std::size_t i = 0; i < own.size(); ++i)
      sums_[slots(crystal, chosen_[crystal])[i]].add(own[i].value, times * own[i].weight);
  }

  [[nodiscard]] double prediction(std::size_t crystal, std::size_t choice, std::size_t observation,
                                  MatesAre mates) const {
    // One over the variance of a reflection about the mean of its mates, if they correlate at 0.8.
    constexpr double alike_weight = 10;
    const int slot = slots(crystal, choice)[observation];
    const WeightedSum& own = sums_[slot];
    WeightedSum all = own;
    for (std::size_t other = 0; other < choices_.size() && mates == MatesAre::alike; ++other) {
      if (const int mate = slots(crystal, other)[observation]; mate != slot)
        all = {all.weight + sums_[mate].weight, all.sum + sums_[mate].sum};
    }
    // Wilson's distribution, with a mean and a variance of 1, is a prior that counts as one more observation.
    const double common = (all.sum + 1) / (all.weight + 1);
    constexpr double no_weight = 1e-6;  // what rounding leaves in a sum whose crystals were all taken out
    if (mates == MatesAre::unrelated || all.weight < no_weight) return common;
    // If the mates are truly equivalent, this departure from their mean is only noise, and gains nothing.
    return common + (own.sum - own.weight * all.mean()) / (own.weight + alike_weight);
  }

  template <class Filter>
  [[nodiscard]] double misfit(std::size_t crystal, std::size_t choice, Filter is_included,
                              MatesAre mates) const {
    const StillObservations& own = crystals_[crystal];
    double sum = 0;
    for (std::size_t i = 0; i < own.size(); ++i) {
      if (is_included(own[i]))
        sum += own[i].weight * square(own[i].value - prediction(crystal, choice, i, mates));
    }
    return sum;
  }

  template <class Sorts>
  bool choose_again(std::size_t crystal, Sorts sorts) {
    count(crystal, -1);
    std::vector<double> misfits(choices_.size());
    for (std::size_t choice = 0; choice < choices_.size(); ++choice)
      misfits[choice] = misfit(crystal, choice, sorts, MatesAre::unrelated);
    const std::size_t before =
        std::exchange(chosen_[crystal], std::ranges::min_element(misfits) - misfits.begin());
    count(crystal, 1);
    return before != chosen_[crystal];
  }

  std::span<const StillObservations> crystals_;
  std::vector<Mat3> choices_;
  std::vector<std::size_t> chosen_;
  std::vector<std::vector<int>> slots_;  // by crystal and choice: each observation's place in `sums_`
  std::vector<WeightedSum> sums_;
};

bool is_subgroup(const PointGroup& part, const PointGroup& whole) {
  return std::ranges::all_of(part, [&](const Mat3& rotation) { return holds(whole, rotation); });
}

/// The maximal subgroups of `group` that contain an allowed group.
std::vector<PointGroup> steps_down(const PointGroup& group, std::span<const PointGroup> allowed) {
  std::vector<PointGroup> all = subgroups(group);
  all.pop_back();  // the last is `group` itself
  std::vector<PointGroup> steps;
  for (const PointGroup& each : all) {
    const auto lies_above = [&](const PointGroup& other) {
      return other.size() > each.size() && is_subgroup(each, other);
    };
    const auto lies_below = [&](const PointGroup& other) { return is_subgroup(other, each); };
    if (std::ranges::none_of(all, lies_above) && std::ranges::any_of(allowed, lies_below))
      steps.push_back(each);
  }
  return steps;
}

struct TriedStep {
  PointGroup group;
  double gain{}, sigmas{};  // the fall in the misfit, and that fall over its standard error
};

TriedStep step_between(const PointGroup& step, std::span<const double> before,
                       std::span<const double> after) {
  double gain = 0;
  double variance = 1e-9;  // not 0, to avoid 0 / 0 when nothing changes
  for (std::size_t i = 0; i < after.size(); ++i) {
    gain += before[i] - after[i];
    variance += square(before[i] - after[i]);
  }
  return {step, gain, gain / std::sqrt(variance)};
}

/// Sorts the crystals in each subgroup of `steps`, and measures the gain in agreement. The best comes first.
std::vector<TriedStep> try_steps(std::span<const StillObservations> crystals, const PointGroup& group,
                                 std::span<const PointGroup> steps) {
  // A share of the misfit. Errors that depend on a crystal's orientation could give a smaller gain.
  constexpr double least_pseudo_gain = 0.03;
  const auto sorts = [](const StillObservation& each) { return each.sorts; };
  const std::vector<double> before =
      Sorting(crystals, group, {identity()}).misfits(std::not_fn(sorts), MatesAre::unrelated);
  const double total = std::accumulate(before.begin(), before.end(), 0.0);
  std::vector<TriedStep> tried = map_indices(steps.size(), [&](std::size_t i) {
    const PointGroup& step = steps[i];
    Sorting sorting(crystals, step, indexing_choices(group, step));
    sorting.sort(sorts);
    const TriedStep plain =
        step_between(step, before, sorting.misfits(std::not_fn(sorts), MatesAre::unrelated));
    // The multiplicity that a subgroup loses can outweigh what pseudo-symmetry gains, unless the mates help.
    const TriedStep pseudo = step_between(step, before, sorting.misfits(std::not_fn(sorts), MatesAre::alike));
    const bool is_pseudo =
        pseudo.sigmas > decisive_sigmas && pseudo.gain > std::max(plain.gain, least_pseudo_gain * total);
    return is_pseudo ? pseudo : plain;
  });
  std::ranges::stable_sort(tried, std::greater{}, &TriedStep::gain);
  return tried;
}

}  // namespace

ResolvedAmbiguity resolve_ambiguity(std::vector<StillObservations> crystals, const PointGroup& lattice,
                                    std::span<const PointGroup> allowed) {
  constexpr int split_seed = 3;  // arbitrary, but unlike the seeds of the free-R flags and the sample
  const Orbits orbits(lattice);
  for (StillObservations& crystal : crystals) {
    for (StillObservation& each : crystal)
      each.sorts = random_bits(split_seed, orbits.of(each.index).key) % 2 == 0;
  }
  ResolvedAmbiguity resolved{{lattice}, std::vector(crystals.size(), identity())};
  while (true) {
    PointGroup& group = resolved.likeliest.front();
    const std::vector<TriedStep> tried = try_steps(crystals, group, steps_down(group, allowed));
    const bool may_stop =
        std::ranges::any_of(allowed, [&](const PointGroup& each) { return is_same_group(each, group); });
    if (may_stop && (tried.empty() || tried.front().sigmas < decisive_sigmas)) {
      // A subgroup remains a rival unless it agrees worse by half of the decisive margin.
      for (const TriedStep& step : tried) {
        if (step.sigmas > -decisive_sigmas / 2) resolved.likeliest.push_back(step.group);
      }
      return resolved;
    }
    Sorting sorting(crystals, tried.at(0).group, indexing_choices(group, tried.front().group));
    sorting.sort([](const StillObservation&) { return true; });
    for (std::size_t i = 0; i < crystals.size(); ++i) {
      resolved.reindexings[i] = resolved.reindexings[i] * sorting.reindexing_of(i);
      for (StillObservation& each : crystals[i]) each.index = reindexed(each.index, sorting.reindexing_of(i));
    }
    group = tried.front().group;
  }
}

}  // namespace braggd
