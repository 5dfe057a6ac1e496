#include "crystal/merging/collator.hpp"

#include "crystal/lattice/cell.hpp"
#include "crystal/symmetry/conventional_cell.hpp"
#include "crystal/symmetry/diagnosis.hpp"
#include "crystal/symmetry/twinning.hpp"
#include "support/parallel.hpp"
#include "support/random_bits.hpp"

namespace braggd {
namespace {

/// From the reduced cell to the lattice's conventional cell, which no choice of space group changes.
Mat3 lattice_conventional_cb_op(const FoundSymmetry& symmetry) {
  return conventional_setting(symmetry.reduced_axes, symmetry.lattice).cb_op;
}

PointGroup group_in_basis(PointGroup group, const Mat3& cb_op) {
  for (Mat3& rotation : group) rotation = nearest_whole(in_terms_of(cb_op, rotation * cb_op));
  return group;
}

/// Noise has no symmetry, so data without signal would settle on the lowest Laue group. A group that was
/// chosen from the intensities is therefore settled only if repeated observations agree. A group that the
/// lattice or the user fixed is settled also while there are too few repeats to tell.
bool is_settled(const FoundSymmetry& symmetry, const RepeatAgreement& agreement) {
  return symmetry.has_no_rival && (symmetry.chosen_from_intensities ? agreement.signal == Signal::present
                                                                    : agreement.signal != Signal::absent);
}

}  // namespace

Collator::Collator(const FoundSymmetry& symmetry, const Targets& targets, double noise_cc)
    : symmetry_(symmetry),
      targets_(targets),
      noise_cc_(noise_cc),
      setting_(symmetry.setting),
      asu_(setting_.group),
      axes_(with_symmetry(symmetry.reduced_axes, symmetry.rotations) * setting_.cb_op),
      a_matrix_(dual(axes_)),
      to_reduced_(transposed(dual(setting_.cb_op))),
      to_lattice_(in_terms_of(setting_.cb_op, lattice_conventional_cb_op(symmetry))),
      lattice_orbits_(group_in_basis(symmetry.lattice, lattice_conventional_cb_op(symmetry))) {}

Miller Collator::unique_index(Miller index) const {
  return from_gemmi(asu_.to_asu(to_gemmi(reindexed(index, setting_.cb_op)), setting_.operations).first);
}

void Collator::add(MergedReflection reflection, Agreement agreement) {
  constexpr int free_sets = 20;  // each free-R flag marks 5 % of the reflections, as is usual
  const Miller index = reflection.index;
  if (reflection.mean.sigma > 0)
    for_diagnosis_.push_back({.index = reindexed(index, to_reduced_),
                              .intensity = reflection.mean.value,
                              .sigma = reflection.mean.sigma});
  if (setting_.operations.is_systematically_absent(to_gemmi(index))) return;
  if (setting_.operations.is_reflection_centric(to_gemmi(index))) {
    reflection.plus = reflection.minus = reflection.mean;
    agreement.anomalous_halves.reset();
  }
  // Reflections that the lattice's symmetry relates share a flag, so the free set survives twinning and a
  // change of space group.
  reflection.free_flag =
      static_cast<int>(random_bits(0, lattice_orbits_.of(reindexed(index, to_lattice_)).key) % free_sets);
  reflections_.push_back(reflection);
  table_.add(norm(a_matrix_ * to_vector(index)), reflection.mean, agreement);
}

std::vector<float> Collator::possible_reflections(const std::function<bool(Miller)>& was_sought) const {
  const auto highest_index = [&](Vec3 axis) {
    return static_cast<int>(table_.max_inverse_d() * norm(axis)) + 1;
  };
  const Miller last{highest_index(axes_.a), highest_index(axes_.b), highest_index(axes_.c)};
  const auto add_layer = [&](int layer, int /*end*/, std::vector<float>& possible) {
    const int h = layer - last.h;
    for (int k = -last.k; k <= last.k; ++k) {
      for (int l = -last.l; l <= last.l; ++l) {
        if (!asu_.is_in({h, k, l})) continue;
        const float inverse_d = norm(a_matrix_ * to_vector({h, k, l}));
        if (inverse_d <= table_.max_inverse_d() && !setting_.operations.is_systematically_absent({h, k, l}) &&
            was_sought(reindexed({h, k, l}, to_reduced_)))
          possible.push_back(inverse_d);
      }
    }
  };
  return gather_ranges<float>(2 * last.h + 1, /*length=*/1, add_layer);
}

Coverage Collator::coverage(bool as_if_twinned) const {
  // Completeness is left at 0 unless the data reach this fraction of the target's 1/d. The margin allows for
  // the last reflection falling just short of the limit.
  constexpr double least_fraction_reached = 0.98;
  Coverage coverage{targets_.resolution > 0 ? targets_.resolution
                                            : std::max(table_.resolution(), targets_.edge_resolution)};
  coverage.as_if_twinned = as_if_twinned;
  const ShellStatistics within = table_.shell(0, 1 / coverage.resolution);
  if (within.unique == 0 || table_.max_inverse_d() * coverage.resolution < least_fraction_reached)
    return coverage;
  coverage.possible = std::llround(static_cast<double>(within.unique) / within.completeness);
  const auto with_both_mates = std::ranges::count_if(reflections_, [&](const MergedReflection& each) {
    return each.plus.sigma > 0 && each.minus.sigma > 0 &&
           norm(a_matrix_ * to_vector(each.index)) * coverage.resolution <= 1;
  });
  coverage.completeness = targets_.anomalous
                              ? static_cast<double>(with_both_mates) / static_cast<double>(coverage.possible)
                              : within.completeness;
  // Anomalous data split a reflection's observations between two mates. If the crystal may be a twin, its
  // true point group has half the order, which halves the multiplicity again.
  coverage.multiplicity = within.multiplicity.value_or(0) / (targets_.anomalous ? 2 : 1);
  coverage.enough = targets_.are_met(coverage.completeness, coverage.multiplicity / (as_if_twinned ? 2 : 1));
  return coverage;
}

MergedData Collator::finish(const std::function<bool(Miller)>& was_sought) && {
  if (table_.empty()) throw NotMerged("no reflection is left to merge");
  Diagnosis diagnosis;
  std::vector<float> possible = possible_reflections(was_sought);
  run_in_parallel({[&] { table_.finish(std::move(possible)); },
                   [&] { diagnosis = diagnose(for_diagnosis_, symmetry_); }});
  const RepeatAgreement agreement = table_.agreement(noise_cc_);
  return {
      .report = {.space_group = setting_.group->xhm(),
                 .alternatives = diagnosis.alternatives,
                 .laue_group_settled = is_settled(symmetry_, agreement),
                 .bravais = setting_.bravais(),
                 .cell = cell_of(axes_),
                 .resolution = table_.resolution(),
                 .statistics = table_.statistics(),
                 .agreement = agreement,
                 .pathologies = diagnosis.pathologies,
                 .coverage = coverage(!groups_of_a_twin(symmetry_, diagnosis.pathologies.twinning).empty())},
      .reflections = std::move(reflections_)};
}

}  // namespace braggd
