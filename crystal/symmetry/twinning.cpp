#include "crystal/symmetry/twinning.hpp"

#include <algorithm>

#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// The mean |L| of acentric reflections for a twin fraction (Padilla and Yeates 2003).
double expected_mean_l(double fraction) {
  const double mixed = fraction * (1 - fraction);
  const double contrast = square(1 - 2 * fraction);
  return (contrast * (1 - 6 * mixed) - 8 * square(mixed) * std::log(4 * mixed)) / (2 * square(contrast));
}

/// The twin fraction that gives this mean |L|, to the nearest percent.
double fraction_for(double mean_l) {
  int percent = 0;
  while (percent < 50 && expected_mean_l((percent + 0.5) / 100) > mean_l) ++percent;
  return percent / 100.0;
}

}  // namespace

std::optional<Twinning> test_twinning(std::span<const MergedReflection> reflections,
                                      const GroupSetting& setting, const Mat3& a_matrix, double d_min) {
  constexpr int fewest_pairs = 300;          // they give the mean |L| to 0.017; fewer would decide nothing
  constexpr std::size_t most_tried = 20000;  // reflections; more would change no verdict
  // Limits on the mean |L|, which is 0.5 without twinning and 0.375 for a perfect twin. The first is
  // empirical, and leaves room for errors in the data.
  constexpr double suspected_below = 0.45;
  constexpr double ruled_out_above = 0.42;  // the mean |L| for a twin fraction of 0.16
  constexpr double l_sigma = 0.29;          // of one |L|, which is uniform from 0 to 1 without twinning
  // A verdict needs the mean |L| to clear its limit by this many standard errors.
  constexpr int margin_sigmas = 2;
  const gemmi::ReciprocalAsu asu(setting.group);
  const auto is_usable = [&](Miller index) {
    return !setting.operations.is_reflection_centric(to_gemmi(index)) &&
           norm(a_matrix * to_vector(index)) * d_min < 1 &&
           setting.operations.epsilon_factor_without_centering(to_gemmi(index)) == 1;
  };
  double sum = 0;
  int pairs = 0;
  for (std::size_t i = 0; i < reflections.size(); i += reflections.size() / most_tried + 1) {
    const MergedReflection& own = reflections[i];
    if (!is_usable(own.index)) continue;
    // Steps of 2 keep a pair within one parity class, in case translational pseudo-symmetry makes the classes
    // differ.
    for (const Miller along : {Miller{2, 0, 0}, {0, 2, 0}, {0, 0, 2}}) {
      const Miller step = reindexed(along, setting.cb_op);
      const Miller index = from_gemmi(
          asu.to_asu({own.index.h + step.h, own.index.k + step.k, own.index.l + step.l}, setting.operations)
              .first);
      const auto other = std::ranges::lower_bound(reflections, index, {}, &MergedReflection::index);
      if (other == reflections.end() || other->index != index || index == own.index || !is_usable(index))
        continue;
      // A pair that is all noise counts as unlike, so that weak data cannot look twinned.
      const double together = own.mean.value + other->mean.value;
      sum += together > 0 ? std::min(std::fabs(own.mean.value - other->mean.value) / together, 1.0) : 1;
      ++pairs;
    }
  }
  if (pairs < fewest_pairs) return std::nullopt;
  const double mean_l = sum / pairs;
  const double margin = margin_sigmas * l_sigma / std::sqrt(pairs);
  const bool suspected = mean_l + margin < suspected_below;
  return Twinning{.mean_l = mean_l,
                  .fraction = fraction_for(mean_l),
                  .suspected = suspected,
                  .ruled_out = !suspected && mean_l - margin > ruled_out_above};
}

std::vector<PointGroup> groups_of_a_twin(const FoundSymmetry& symmetry, const std::optional<Twinning>& test) {
  // Only a nearly perfect twin's law agrees well enough to pass for symmetry.
  constexpr double nearly_perfect_fraction = 0.4;
  if (!symmetry.chosen_from_intensities || (test && test->ruled_out)) return {};
  // If the lattice's point group is larger than the one found, one of its other rotations explains a partial
  // twin, which is then already merged in its true point group.
  const bool is_holohedral = symmetry.rotations.size() == symmetry.lattice.size();
  const bool suspected = test && test->suspected;
  if (suspected && !is_holohedral && test->fraction < nearly_perfect_fraction) return {};
  // A twin is merohedral if its own point group already requires the same holohedry of its lattice.
  const std::size_t demanded = required_holohedry(symmetry.rotations, symmetry.lattice).size();
  std::vector<PointGroup> index_two_subgroups = subgroups(symmetry.rotations);
  std::erase_if(index_two_subgroups,
                [&](const PointGroup& each) { return 2 * each.size() != symmetry.rotations.size(); });
  std::vector<PointGroup> merohedral = index_two_subgroups;
  std::erase_if(merohedral, [&](const PointGroup& each) {
    return required_holohedry(each, symmetry.lattice).size() != demanded;
  });
  // A pseudo-merohedral twin needs a cell with extra symmetry by accident, which is too rare to assume unless
  // the L test suspects twinning.
  return merohedral.empty() && suspected && is_holohedral ? index_two_subgroups : merohedral;
}

}  // namespace braggd
