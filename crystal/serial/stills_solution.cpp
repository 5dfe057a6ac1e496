#include "crystal/serial/stills_solution.hpp"

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/serial/ambiguity.hpp"
#include "crystal/serial/crystal_prior.hpp"
#include "crystal/symmetry/expected_intensity.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// Moves crystals with distinct orientations to the front of the sample, and returns them. Repeated shots of
/// one crystal agree better than symmetry mates do, and would make every rotation look false.
std::span<Partials> for_symmetry_search(std::span<Partials> sample) {
  constexpr std::size_t most = 1500;         // crystals; bounds the time of the search
  constexpr float same_crystal_rad = 0.01F;  // 0.6 degrees; separate crystals are seldom so close
  std::vector<Mat3> seen;
  for (std::size_t i = 0; i < sample.size() && seen.size() < most; ++i) {
    const Mat3 axes = dual(sample[i].a_matrix);
    if (std::ranges::any_of(
            seen, [&](const Mat3& other) { return is_same_lattice(axes, other, same_crystal_rad); }))
      continue;
    std::swap(sample[seen.size()], sample[i]);
    seen.push_back(axes);
  }
  if (std::ssize(seen) < fewest_crystals_to_merge / 2)
    throw NotMerged("the frames show only a few crystals, over and over");
  return sample.first(seen.size());
}

Mat3 mean_axes(std::span<const Partials> sample) {
  Cell mean{};
  for (const Partials& crystal : sample) {
    const Cell cell = cell_of(dual(crystal.a_matrix));
    for (std::size_t i = 0; i < cell.size(); ++i)
      mean.at(i) += cell.at(i) / static_cast<double>(sample.size());
  }
  return axes_of(mean);
}

/// A crystal's most precise normalised intensities, for the search for the point group.
StillObservations still_observations_of(const Partials& crystal, const CrystalFit& fit,
                                        const RunningMerge& merge) {
  // The numbers are empirical. They choose well-measured reflections, and let none dominate.
  constexpr std::size_t most = 300;          // bounds the time of the search
  constexpr float least_weight = 0.5F;       // one over the variance of a normalised intensity
  constexpr float model_variance = 0.3F;     // from errors in partiality, on the Ewald sphere
  constexpr float variance_growth = 0.15F;   // per squared sigma of distance from the sphere
  constexpr int largest_sigmas_squared = 4;  // a partiality of 0.14
  constexpr float strongest = 6.0F;          // times the mean intensity
  const PartialityModel model(fit);
  StillObservations still_observations;
  for (std::size_t i = 0; i < crystal.indices.size(); ++i) {
    const PartialObservation& each = crystal.observations[i];
    const Partial partial = model.of(each.q, each.ewald_offset);
    const float mean = merge.mean_at(each.q) * partial.factor();
    // The variance is that of an average reflection, so that the selection does not favour weak intensities.
    const float variance =
        std::max(each.variance + each.intensity_per_count * (mean - std::max(each.intensity, 0.0F)), 0.0F);
    const float weight =
        1 / (variance / square(mean) + model_variance + variance_growth * partial.sigmas_squared);
    if (weight > least_weight && partial.sigmas_squared < largest_sigmas_squared)
      still_observations.push_back({crystal.indices[i], std::min(each.intensity / mean, strongest), weight});
  }
  std::ranges::stable_sort(still_observations, std::greater{}, &StillObservation::weight);
  still_observations.resize(std::min(still_observations.size(), most));
  return still_observations;
}

/// The normalised, partiality-corrected intensities, with their expected values, for the search for screw
/// axes.
std::vector<Normalised> axial_still_intensities(std::span<const Partials> sample,
                                                std::span<const FittedStill> fitted,
                                                const RunningMerge& merge, const PointGroup& group) {
  // Empirical: further from the Ewald sphere, a reflection that was merely missed could look absent.
  constexpr float least_axial_partiality = 0.4F;
  constexpr std::size_t most_general = 60000;  // observations; ample for the trends, and bounds the time
  const Orbits orbits(group);
  std::vector<Normalised> intensities;
  for (std::size_t crystal = 0; crystal < sample.size(); ++crystal) {
    const PartialityModel model(fitted[crystal].fit);
    for (std::size_t i = 0; i < sample[crystal].indices.size() && fitted[crystal].fits; ++i) {
      const Miller index = sample[crystal].indices[i];
      if (intensities.size() > most_general && orbits.of(index).epsilon == 1) continue;
      const PartialObservation& each = sample[crystal].observations[i];
      const Partial partial = model.of(each.q, each.ewald_offset);
      if (const float mean = merge.mean_at(each.q) * partial.factor();
          mean > 0 && partial.partiality > least_axial_partiality)
        intensities.push_back(
            {.index = index, .value = each.intensity / mean, .variance = each.variance / square(mean)});
    }
  }
  set_expected(intensities, mean_axes(sample), group);
  return intensities;
}

/// The change of basis to the merged indices. Which of the alternative indexings a run takes is arbitrary.
/// Tying the choice to the first crystal's orientation makes every merge that starts with that crystal choose
/// alike.
Mat3 anchored_cb_op(const FoundSymmetry& symmetry, const Mat3& first_a_matrix) {
  constexpr float same_cell_within = 0.002F;  // relative; tight, so that the reported cell does not change
  // The axes' alignments with x, y and z have arbitrary but unequal weights, so that settings do not tie.
  constexpr float b_weight = 0.7F;
  constexpr float c_weight = 0.4F;
  const GroupSetting& setting = symmetry.setting;
  const auto alignment = [&](const Mat3& rotation) {
    const Mat3 cb_op = rotation * setting.cb_op;
    if (!is_same_symmetry({setting.group, cb_op}, setting) ||
        !is_similar_cell(symmetry.reduced_axes * cb_op, symmetry.reduced_axes * setting.cb_op,
                         same_cell_within))
      return -std::numeric_limits<float>::max();
    const Mat3 lab_axes = dual(first_a_matrix) * cb_op;
    return unit(lab_axes.a).x + b_weight * unit(lab_axes.b).y + c_weight * unit(lab_axes.c).z;
  };
  return std::ranges::max(symmetry.lattice, {}, alignment) * setting.cb_op;
}

}  // namespace

StillsSolution::StillsSolution(std::vector<Partials> sample, const CrystalFit& typical,
                               const MergeOptions& options, int cycles, ScaleFitter& fitter)
    : prior_{typical, widest_crystal_sigmas()}, targets_(options.targets), in_reference_(std::ssize(sample)) {
  const PointGroup lattice = lattice_to_try(mean_axes(sample), options);
  const SpaceGroupChoices allowed(lattice, mean_axes(sample), options);
  // A merge in the lattice's full symmetry scales the crystals well enough to resolve the ambiguity.
  constexpr int rough_cycles = 2;
  const std::span first = for_symmetry_search(sample);
  start_reference(first, std::vector(first.size(), FittedStill{.fit = typical}), lattice);
  std::vector<FittedStill> fitted = post_refine(first, rough_cycles, fitter);
  std::vector<StillObservations> still_observations = map_indices(
      first.size(), [&](std::size_t i) { return still_observations_of(first[i], fitted[i].fit, *merge_); });
  const ResolvedAmbiguity resolved =
      resolve_ambiguity(std::move(still_observations), lattice, allowed.point_groups());
  for (std::size_t i = 0; i < first.size(); ++i) first[i].reindex(resolved.reindexings[i]);

  choices_ = indexing_choices(lattice, resolved.likeliest.front());
  start_reference(first, fitted, resolved.likeliest.front());
  fitted = post_refine(sample, cycles, fitter);
  symmetry_ = SpaceGroupChoices(lattice, mean_axes(sample), options)
                  .choose(resolved.likeliest,
                          axial_still_intensities(sample, fitted, *merge_, resolved.likeliest.front()));
  merge_->clear_sums();
  // If over 9 in 10 crystals needed no reindexing, the cell has the extra symmetry only approximately, and
  // indexing has already told the settings apart. A true ambiguity would reindex about half or more.
  constexpr int unambiguous_tenths = 9;
  if (10 * std::ranges::count(resolved.reindexings, identity()) >
      unambiguous_tenths * std::ssize(resolved.reindexings))
    return;
  symmetry_->setting.cb_op = anchored_cb_op(*symmetry_, sample.front().a_matrix);
  for (const Mat3& rotation : std::span(choices_).subspan(1))
    report_.ambiguities.push_back(rotation_text(rotation, symmetry_->setting.cb_op));
}

void StillsSolution::start_reference(std::span<Partials> sample, std::span<const FittedStill> fitted,
                                     const PointGroup& group) {
  merge_.emplace(group);
  std::vector<FittedStill> all_taken(fitted.begin(), fitted.end());
  for (FittedStill& each : all_taken) each.fits = true;
  // The second pass has the first pass's means as its reference, and so has better weights.
  for (int pass = 0; pass < 2; ++pass) renew_reference(sample, all_taken);
}

void StillsSolution::renew_reference(std::span<Partials> sample, std::span<const FittedStill> fitted) {
  for_each_index(sample.size(), [&](std::size_t i) { merge_->look_up(sample[i]); });
  std::vector<Addition> additions;
  for (std::size_t i = 0; i < sample.size(); ++i) {
    if (fitted[i].fits) additions.push_back({&sample[i], &fitted[i].fit});
  }
  merge_->clear_sums();
  merge_->add(additions);
  merge_->take_as_reference();
}

Mat3 StillsSolution::best_indexing(const Partials& crystal) const {
  if (choices_.size() == 1) return identity();
  std::vector<float> correlations;
  for (const Mat3& rotation : choices_)
    correlations.push_back(merge_->correlation_if_reindexed(crystal, rotation, prior_.typical));
  return choices_[std::ranges::max_element(correlations) - correlations.begin()];
}

std::vector<FittedStill> StillsSolution::fit(std::span<Partials> crystals, ScaleFitter& fitter,
                                             CrystalPrior* learnt) const {
  std::vector<FittedStill> fitted(crystals.size());
  CrystalBatch batch{.prior = prior_};
  for (const Partials& crystal : crystals) batch.crystals.emplace_back(crystal.observations);
  for_each_index(crystals.size(), [&](std::size_t i) {
    fitted[i].reindexing = best_indexing(crystals[i]);
    crystals[i].reindex(fitted[i].reindexing);
    merge_->look_up(crystals[i]);
  });
  const std::vector<CrystalFit> fits = fitter.fit_crystals(batch);
  if (learnt != nullptr) *learnt = learnt_prior(batch, fits);
  for_each_index(crystals.size(), [&](std::size_t i) {
    fitted[i].fit = fits[i];
    fitted[i].correlation = merge_->correlation(crystals[i], fits[i]);
    fitted[i].fits = std::isfinite(fits[i].log_scale) && fitted[i].correlation >= least_correlation_;
  });
  return fitted;
}

std::vector<FittedStill> StillsSolution::post_refine(std::span<Partials> sample, int cycles,
                                                     ScaleFitter& fitter) {
  std::vector<FittedStill> fitted;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    fitted = fit(sample, fitter, &prior_);
    const auto median = [&](auto measure) { return quantile(fitted, 0.5, measure); };
    // The limit is an empirical fraction of the median, so it suits weak runs as well as strong ones. A sound
    // crystal that noise puts below the limit would have added little to the merge.
    constexpr float least_relative_correlation = 0.35F;
    least_correlation_ =
        least_relative_correlation * median([](const FittedStill& each) { return each.correlation; });
    // Nothing in the data fixes the overall scale and B factor, so the merge is put on the typical crystal's.
    const float log_scale = median([](const FittedStill& each) { return each.fit.log_scale; });
    const float b_factor = median([](const FittedStill& each) { return each.fit.b_factor; });
    merge_->rescale(log_scale, b_factor);
    for (FittedStill& each : fitted) {
      each.fit.log_scale -= log_scale;
      each.fit.b_factor -= b_factor;
    }
    renew_reference(sample, fitted);
  }
  return fitted;
}

std::vector<FittedStill> StillsSolution::merge(std::span<Partials> crystals, std::span<const int> parts,
                                               ScaleFitter& fitter) {
  std::vector<FittedStill> fitted = fit(crystals, fitter);
  const auto add_to = [&](RunningMerge& sums, SerialReport& report, std::optional<int> only_part) {
    std::vector<Addition> additions;
    for (std::size_t i = 0; i < crystals.size(); ++i) {
      if (only_part && parts[i] != only_part) continue;
      // Crystals go to the two half sets in turn.
      if (fitted[i].fits)
        additions.push_back({&crystals[i], &fitted[i].fit, static_cast<int>(report.crystals % 2)});
      ++(fitted[i].fits ? report.crystals : report.rejected);
    }
    sums.add(additions);
  };
  add_to(*merge_, report_, std::nullopt);
  for (int part = 0; part < std::ssize(parts_); ++part) add_to(parts_[part].merge, parts_[part].report, part);
  // The reference is renewed whenever the number of crystals has doubled.
  if (report_.crystals >= 2 * in_reference_) {
    merge_->take_as_reference();
    in_reference_ = report_.crystals;
  }
  return fitted;
}

MergedData StillsSolution::merged() const { return merge_->collate(*symmetry_, targets_, report_); }

std::optional<MergedData> StillsSolution::merged_part(int part) const try {
  return parts_[part].merge.collate(*symmetry_, targets_, parts_[part].report);
} catch (const NotMerged&) {
  return std::nullopt;
}

void StillsSolution::add_evidence(std::span<Partials> crystals, int member, ScaleFitter& fitter,
                                  MemberEvidence& evidence) const {
  // The crystals are indexed like the reference, so no other indexing is left to try.
  evidence.group = evidence.lattice = symmetry_->rotations;
  const std::vector<FittedStill> fitted = fit(crystals, fitter);
  for (std::size_t i = 0; i < crystals.size(); ++i) {
    if (!std::isfinite(fitted[i].fit.log_scale)) continue;
    for (const StillObservation& each : still_observations_of(crystals[i], fitted[i].fit, *merge_))
      evidence.intensities.push_back(
          {.index = each.index, .sweep = member, .value = each.value, .variance = 1 / each.weight});
  }
}

}  // namespace braggd
