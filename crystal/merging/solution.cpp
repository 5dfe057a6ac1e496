#include "crystal/merging/solution.hpp"

#include "crystal/merging/sample.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/symmetry/laue_group.hpp"

namespace braggd {
namespace {

/// A number of observations. It bounds the time for scoring the symmetry, which needs fewer than scaling
/// does.
constexpr std::size_t most_for_symmetry = 100000;
/// A point group stays a rival unless the best group is about 20 times (e^3) as likely.
constexpr double rival_log_odds = 3;

std::vector<Observation> thinned(std::span<const Observation> observations, const Pool& pool) {
  ObservationSample sample(pool.lattice(), most_for_symmetry);
  sample.add(observations);
  return sample.take();
}

/// Resolves the indexing ambiguity between sweeps, and reindexes both the pool and the sample. Returns
/// normalised intensities for scoring the symmetry.
std::vector<Normalised> index_consistently(Pool& pool, std::vector<Observation>& sample) {
  constexpr std::size_t fewest_with_signal = 50;  // empirical: too few pairs below this to score symmetry
  std::vector<Normalised> intensities = normalise(thinned(sample, pool), dual(pool.axes()));
  if (intensities.size() < fewest_with_signal) {
    if (sample.size() < fewest_with_signal) throw NotMerged("too few reflections were recorded whole enough");
    throw NoSignal("the reflections are too weak");
  }
  level_out(intensities);
  const std::vector<Mat3> reindexings =
      consistent_indexing(intensities, pool.lattice(), static_cast<int>(pool.members().size()));
  for (int member = 0; member < std::ssize(reindexings); ++member) pool.reindex(member, reindexings[member]);
  for (Observation& each : sample) each.index = reindexed(each.index, reindexings[each.sweep]);
  for (Normalised& each : intensities) each.index = reindexed(each.index, reindexings[each.sweep]);
  return intensities;
}

/// Normalises the scaled observations. All are labelled as one sweep, because they are on a common scale.
std::vector<Normalised> scaled_intensities(std::vector<Observation> observations, const ScaleModel& scales,
                                           const Pool& pool) {
  for (Observation& each : observations) {
    each = scales.scaled(each);
    each.sigma *= std::sqrt(scales.errors().poisson);
    each.sweep = 0;
  }
  return normalise(observations, dual(pool.axes()));
}

std::vector<PointGroup> likeliest_of(std::span<const ScoredGroup> ranking) {
  std::vector<PointGroup> likeliest;
  for (const ScoredGroup& group : ranking) {
    if (group.log_odds >= ranking.front().log_odds - rival_log_odds) likeliest.push_back(group.rotations);
  }
  return likeliest;
}

}  // namespace

MergeSolution solve_merge(Pool pool, std::vector<Observation> sample, const MergeOptions& options,
                          ScalingEffort effort, ScaleFitter& fitter) {
  std::vector<Normalised> intensities = index_consistently(pool, sample);
  const SpaceGroupChoices choices(pool.lattice(), pool.axes(), options);
  // Unscaled data are scored leniently, to get a group to scale in. The stricter test after scaling then
  // rejects pseudo-symmetry.
  const PointGroup presumed =
      rank_point_groups(intensities, pool.lattice(), choices.point_groups(), unscaled_tolerance)
          .front()
          .rotations;
  ScaleModel scales(pool.sweeps(), sample, presumed, effort, fitter);
  intensities = scaled_intensities(thinned(sample, pool), scales, pool);
  const std::vector<ScoredGroup> ranking =
      rank_point_groups(intensities, pool.lattice(), choices.point_groups(), scaled_tolerance);
  const PointGroup& rotations = ranking.front().rotations;
  if (!is_same_group(rotations, presumed))
    scales = ScaleModel(pool.sweeps(), sample, rotations, effort, fitter);

  return {std::move(pool), std::move(sample), choices.choose(likeliest_of(ranking), intensities),
          std::move(scales)};
}

}  // namespace braggd
