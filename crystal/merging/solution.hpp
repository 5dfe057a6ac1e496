// The symmetry and the scales, found together: each needs the other.
#pragma once

#include <string>
#include <vector>

#include "crystal/merging/members.hpp"
#include "crystal/merging/pool.hpp"
#include "crystal/scaling/scale_model.hpp"
#include "crystal/symmetry/choices.hpp"

namespace braggd {

/// A number of observations. It bounds the time for scoring the symmetry, which needs fewer than scaling
/// does.
constexpr std::size_t most_for_symmetry = 100000;

struct MergeSolution {
  Pool pool;                        // with its sweeps indexed consistently
  std::vector<Observation> sample;  // indexed as the pool is, and not scaled
  FoundSymmetry symmetry;
  ScaleModel scales;
};

/// Indexes the sweeps consistently, and then finds the space group and the scales in it. Throws NotMerged.
MergeSolution solve_merge(Pool pool, std::vector<Observation> sample, const MergeOptions& options,
                          ScalingEffort effort, ScaleFitter& fitter);

/// What the unscaled sample says of how the pool's datasets agree. Each intensity's `sweep` is the number of
/// its dataset. Throws NotMerged.
MemberEvidence evidence_of_datasets(Pool pool, std::vector<Observation> sample, const MergeOptions& options);

}  // namespace braggd
