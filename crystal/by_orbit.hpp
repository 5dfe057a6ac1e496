#pragma once

#include <boost/sort/pdqsort/pdqsort.hpp>
#include <span>
#include <vector>

#include "crystal/symmetry/point_groups.hpp"
#include "model/measurement.hpp"

namespace braggd {

struct OrbitEntry {
  std::int64_t key{};
  int measurement{};
  int hand{};
};

/// The measurements that `is_wanted`, with equivalent ones together and otherwise in their order.
template <class IsWanted>
std::vector<OrbitEntry> by_orbit(std::span<const Measurement> measurements, const Orbits& orbits,
                                 IsWanted is_wanted) {
  std::vector<OrbitEntry> entries;
  entries.reserve(measurements.size());
  for (int i = 0; i < std::ssize(measurements); ++i) {
    if (!is_wanted(measurements[i])) continue;
    const Orbit orbit = orbits.of(measurements[i].index);
    entries.push_back({orbit.key, i, orbit.hand});
  }
  boost::sort::pdqsort_branchless(entries.begin(), entries.end(),
                                  [](const OrbitEntry& a, const OrbitEntry& b) {
                                    return a.key < b.key + (a.measurement < b.measurement ? 1 : 0);
                                  });
  return entries;
}

/// Equivalents lie far apart, so they are fetched together before any is worked on.
inline void prefetch(std::span<const OrbitEntry> entries, std::span<const Measurement> measurements) {
  for (const OrbitEntry& entry : entries) {
    __builtin_prefetch(&measurements[entry.measurement].index);
    __builtin_prefetch(&measurements[entry.measurement].one_count);
  }
}

}  // namespace braggd
