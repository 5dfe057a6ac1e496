// Sorts observations so that symmetry equivalents are adjacent. An orbit is a set of equivalent reflections.
#pragma once

#include <span>
#include <vector>

#include "crystal/numerics/parallel_sort.hpp"
#include "crystal/symmetry/point_groups.hpp"
#include "model/results/observation.hpp"

namespace braggd {

struct OrbitEntry {
  std::int64_t key{};  // identifies the unique reflection; see Orbit
  int observation{};   // its position in the list of observations
  int friedel_sign{};  // 0 or 1 for the two Friedel mates, as in Orbit; 0 need not be I(+)
};

/// One entry for each observation that passes `is_wanted`, sorted by unique reflection and then by position.
template <class IsWanted>
std::vector<OrbitEntry> by_orbit(std::span<const Observation> observations, const Orbits& orbits,
                                 IsWanted is_wanted) {
  constexpr std::size_t observations_a_share = 1 << 14;
  auto entries = gather_ranges<OrbitEntry>(observations.size(), observations_a_share,
                                           [&](int first, int end, std::vector<OrbitEntry>& own) {
                                             own.reserve(end - first);
                                             for (int i = first; i < end; ++i) {
                                               if (!is_wanted(observations[i])) continue;
                                               const Orbit orbit = orbits.of(observations[i].index);
                                               own.push_back({orbit.key, i, orbit.friedel_sign});
                                             }
                                           });
  // Adding 1 to the second key breaks a tie by position, without a branch.
  sort_in_parallel(entries, [](const OrbitEntry& a, const OrbitEntry& b) {
    return a.key < b.key + (a.observation < b.observation ? 1 : 0);
  });
  return entries;
}

/// Equivalent observations lie far apart in memory, so they are all fetched into the cache before any is
/// used.
inline void prefetch(std::span<const OrbitEntry> entries, std::span<const Observation> observations) {
  for (const OrbitEntry& entry : entries) {
    __builtin_prefetch(&observations[entry.observation].index);
    __builtin_prefetch(&observations[entry.observation].intensity_per_count);
  }
}

}  // namespace braggd
