#include "crystal/symmetry/comparisons.hpp"

#include <algorithm>

#include "crystal/numerics/parallel_sort.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/runs.hpp"

namespace braggd {
namespace {

/// They give a disagreement to a few percent, which is less than true rotations differ among themselves.
constexpr std::size_t enough_pairs = 6000;
/// Further pairs of the same two reflections would say little more about a false rotation.
constexpr std::size_t most_pairs_per_reflection = 3;

/// Both intensities are divided by one number, which therefore sets only the pair's weight.
IntensityPair pair_on_one_scale(const Normalised& first, const Normalised& second) {
  constexpr float least_expected = 0.25F;  // a very weak class suffers from its strong neighbours' tails
  const float expected = std::max((first.expected + second.expected) / 2, least_expected);
  return {(first.value + second.value) / expected, (first.value - second.value) / expected,
          (first.variance + second.variance) / square(expected)};
}

IntensityPair pair_on_own_scales(const Normalised& first, const Normalised& second) {
  const float one = first.value / first.expected;
  const float other = second.value / second.expected;
  return {one + other, one - other,
          first.variance / square(first.expected) + second.variance / square(second.expected)};
}

const Normalised& most_precise(std::span<const Normalised> observations) {
  return *std::ranges::min_element(observations, {}, &Normalised::variance);
}

}  // namespace

Comparisons::Comparisons(std::span<const Normalised> intensities, const PointGroup& known) : orbits_(known) {
  struct Entry {
    std::int64_t key;
    int sweep;
    float frame;
    int place;
    auto operator<=>(const Entry&) const = default;  // NOLINT(modernize-use-nullptr): a false alarm
  };
  std::vector<Entry> entries;
  entries.reserve(intensities.size());
  for (const Normalised& each : intensities)
    entries.push_back({orbits_.of(each.index).key, each.sweep, each.frame, static_cast<int>(entries.size())});
  sort_in_parallel(entries, std::less{});
  sorted_.reserve(entries.size());
  by_key_.reserve(entries.size());
  for_each_run(std::span(entries), &Entry::key, [&](std::span<Entry> run) {
    reflections_.push_back({static_cast<int>(sorted_.size()), static_cast<int>(run.size())});
    by_key_[run.front().key] = reflections_.back();
    for (const Entry& each : run) sorted_.push_back(intensities[each.place]);
  });
}

std::span<const Normalised> Comparisons::observations_of(Miller index) const {
  const auto found = by_key_.find(orbits_.of(index).key);
  if (found == by_key_.end()) return {};
  return std::span(sorted_).subspan(found->second.first, found->second.count);
}

/// Visits the reflections evenly, from one offset after another, until there are enough pairs.
template <class AddPairs>
std::vector<IntensityPair> Comparisons::sampled_pairs(std::size_t enough, AddPairs add_pairs) const {
  const std::size_t stride = most_pairs_per_reflection * reflections_.size() / enough + 1;
  std::vector<IntensityPair> pairs;
  for (std::size_t start = 0; start < stride && pairs.size() < enough; ++start) {
    for (std::size_t i = start; i < reflections_.size(); i += stride)
      add_pairs(std::span(sorted_).subspan(reflections_[i].first, reflections_[i].count), pairs);
  }
  return pairs;
}

Disagreement Comparisons::of_repeats() const {
  // The early half is paired with the late half, because equivalents too are recorded at different doses.
  return disagreement_of(
      sampled_pairs(enough_pairs, [](std::span<const Normalised> own, std::vector<IntensityPair>& pairs) {
        for (std::size_t i = 0; i < std::min(own.size() / 2, most_pairs_per_reflection); ++i)
          pairs.push_back(pair_on_one_scale(own[i], own[i + (own.size() + 1) / 2]));
      }));
}

template <class MakePair>
std::vector<IntensityPair> Comparisons::pairs_under(const Mat3& rotation, MakePair make_pair) const {
  return sampled_pairs(enough_pairs, [&](std::span<const Normalised> own, std::vector<IntensityPair>& pairs) {
    const std::span<const Normalised> image = observations_of(reindexed(own.front().index, rotation));
    if (image.empty() || image.data() == own.data()) return;
    // A pair that is met from both ends counts once.
    if (image.data() < own.data() &&
        observations_of(reindexed(image.front().index, rotation)).data() == own.data())
      return;
    // The offset keeps the pairs from favouring observations that are close in time.
    const auto offset = static_cast<std::size_t>(own.data() - sorted_.data());
    for (std::size_t i = 0; i < std::min({own.size(), image.size(), most_pairs_per_reflection}); ++i)
      pairs.push_back(make_pair(own[i], image[(i + offset) % image.size()]));
  });
}

Disagreement Comparisons::under(const Mat3& rotation) const {
  return disagreement_of(pairs_under(rotation, pair_on_one_scale));
}

double Comparisons::cc_under(const Mat3& rotation) const {
  return noise_free_cc(pairs_under(rotation, pair_on_own_scales));
}

Disagreement Comparisons::with(std::span<const Normalised> others, const Mat3& rotation) const {
  constexpr std::size_t most_sampled = 4 * enough_pairs;  // many of the sample find no partner
  std::vector<IntensityPair> pairs;
  for (std::size_t i = 0; i < others.size(); i += others.size() / most_sampled + 1) {
    if (const std::span<const Normalised> same = observations_of(reindexed(others[i].index, rotation));
        !same.empty())
      pairs.push_back(pair_on_one_scale(others[i], same[i % same.size()]));
  }
  return disagreement_of(pairs);
}

std::vector<IntensityPair> Comparisons::neighbours(const PointGroup& lattice) const {
  constexpr float most_expected_ratio = 2;  // beyond it, errors in the expected values would dominate
  const Orbits lattice_orbits(lattice);
  // A centric reflection has the same Friedel sign as its opposite.
  const auto is_general = [&](Miller index) {
    const Orbit orbit = lattice_orbits.of(index);
    return orbit.epsilon == 1 &&
           orbit.friedel_sign != lattice_orbits.of({-index.h, -index.k, -index.l}).friedel_sign;
  };
  return sampled_pairs(3 * enough_pairs,
                       [&](std::span<const Normalised> all, std::vector<IntensityPair>& pairs) {
                         const Normalised& own = most_precise(all);
                         if (!is_general(own.index)) return;
                         const auto [h, k, l] = own.index;
                         // Steps of 2 stay within a parity class, and go beyond the range in which
                         // intensities are correlated.
                         for (const Miller index : {Miller{h + 2, k, l}, {h, k + 2, l}, {h, k, l + 2}}) {
                           const std::span<const Normalised> found = observations_of(index);
                           if (found.empty() || !is_general(index) ||
                               lattice_orbits.of(index).key == lattice_orbits.of(own.index).key)
                             continue;
                           if (const Normalised& other = most_precise(found);
                               std::max(own.expected, other.expected) <
                               most_expected_ratio * std::min(own.expected, other.expected))
                             pairs.push_back(pair_on_own_scales(own, other));
                         }
                       });
}

}  // namespace braggd
