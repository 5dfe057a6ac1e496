#include "crystal/merging/solution.hpp"

#include "crystal/merging/sample.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/scaling/same_crystal.hpp"
#include "crystal/symmetry/expected_intensity.hpp"
#include "crystal/symmetry/laue_group.hpp"

namespace braggd {
namespace {

std::vector<Observation> thinned(std::span<const Observation> observations, const Pool& pool) {
  ObservationSample sample(pool.lattice(), most_for_symmetry);
  sample.add(observations);
  return sample.take();
}

/// An A matrix by which the reflections that the lattice relates have the same resolution.
Mat3 symmetric_a_matrix(const Pool& pool) { return dual(with_symmetry(pool.axes(), pool.lattice())); }

/// A sweep of the same crystal as an earlier one is indexed like that one, whatever its own few intensities
/// say.
void align_sweeps_of_one_crystal(const Pool& pool, std::span<Mat3> reindexings) {
  const std::vector<Pool::Member>& members = pool.members();
  for (std::size_t later = 1; later < members.size(); ++later) {
    for (std::size_t earlier = 0; earlier < later; ++earlier) {
      const std::optional<Mat3> rotation =
          same_crystal_rotation(members[later].sweep, members[earlier].sweep, pool.lattice());
      if (!rotation) continue;
      reindexings[later] = *rotation * reindexings[earlier];
      break;
    }
  }
}

/// Resolves the indexing ambiguity between sweeps, and reindexes both the pool and the sample. Returns
/// normalised intensities for scoring the symmetry.
std::vector<Normalised> index_consistently(Pool& pool, std::vector<Observation>& sample) {
  constexpr std::size_t fewest_with_signal = 50;  // empirical: too few pairs below this to score symmetry
  std::vector<Normalised> intensities = normalise(thinned(sample, pool), symmetric_a_matrix(pool));
  if (intensities.size() < fewest_with_signal) {
    if (sample.size() < fewest_with_signal) throw NotMerged("too few reflections were recorded whole enough");
    throw NoSignal("the reflections are too weak");
  }
  level_out(intensities);
  std::vector<Mat3> reindexings =
      consistent_indexing(intensities, pool.lattice(), static_cast<int>(pool.members().size()));
  align_sweeps_of_one_crystal(pool, reindexings);
  for (int member = 0; member < std::ssize(reindexings); ++member) pool.reindex(member, reindexings[member]);
  for (Observation& each : sample) each.index = reindexed(each.index, reindexings[each.sweep]);
  for (Normalised& each : intensities) each.index = reindexed(each.index, reindexings[each.sweep]);
  return intensities;
}

/// The sample, scaled in one point group, and what it then says about the symmetry.
struct ScaledTrial {
  PointGroup group;
  ScaleModel scales;
  std::vector<Normalised> intensities;
  SymmetryEvidence evidence;
};

ScaledTrial scaled_in(const PointGroup& group, const Pool& pool, std::span<const Observation> sample,
                      ScalingEffort effort, ScaleFitter& fitter) {
  ScaleModel scales(pool.sweeps(), pool.main_sweeps(), sample, group, effort, fitter);
  std::vector<Observation> observations = thinned(sample, pool);
  std::erase_if(observations, [&](const Observation& each) { return scales.is_blank(each); });
  for (Observation& each : observations) {
    each = scales.scaled(each);
    each.sigma *= std::sqrt(scales.errors().poisson);
    each.sweep = 0;  // all are now on one scale, and are normalised together
  }
  std::vector<Normalised> intensities = normalise(observations, symmetric_a_matrix(pool));
  set_expected(intensities, pool.axes(), group);
  SymmetryEvidence evidence = gather_evidence(intensities, pool.lattice());
  return {group, std::move(scales), std::move(intensities), std::move(evidence)};
}

}  // namespace

MergeSolution solve_merge(Pool pool, std::vector<Observation> sample, const MergeOptions& options,
                          ScalingEffort effort, ScaleFitter& fitter) {
  const std::vector<Normalised> unscaled = index_consistently(pool, sample);
  const SpaceGroupChoices choices(pool.lattice(), pool.axes(), options);
  const auto judged = [&](const SymmetryEvidence& evidence, double leeway) {
    return likeliest_point_groups(evidence, choices.point_groups(), leeway);
  };
  // Scaling in a group favours that group's rotations. The strict test is therefore made on data that were
  // scaled with every rotation that holds even roughly.
  const PointGroup presumed = judged(gather_evidence(unscaled, pool.lattice()), leeway::unscaled).front();
  ScaledTrial trial = scaled_in(presumed, pool, sample, effort, fitter);
  const auto move_to = [&](const PointGroup& group) {
    if (!is_same_group(group, trial.group)) trial = scaled_in(group, pool, sample, effort, fitter);
  };
  move_to(judged(trial.evidence, leeway::scaled_in_a_subgroup).front());
  const bool has_surfaces = effort.surfaces && std::ranges::all_of(pool.sweeps(), &Sweep::oriented);
  const std::vector<PointGroup> likeliest =
      judged(trial.evidence, has_surfaces ? leeway::fully_scaled : leeway::with_absorption_left);
  move_to(likeliest.front());
  return {std::move(pool), std::move(sample), choices.choose(likeliest, trial.intensities),
          std::move(trial.scales)};
}

MemberEvidence evidence_of_datasets(Pool pool, std::vector<Observation> sample, const MergeOptions& options) {
  std::vector<Normalised> intensities = index_consistently(pool, sample);
  const SpaceGroupChoices choices(pool.lattice(), pool.axes(), options);
  const PointGroup group = likeliest_point_groups(gather_evidence(intensities, pool.lattice()),
                                                  choices.point_groups(), leeway::unscaled)
                               .front();
  for (Normalised& each : intensities) each.sweep = pool.members()[each.sweep].dataset;
  return {std::move(intensities), group, pool.lattice()};
}

}  // namespace braggd
