#include "crystal/serial/stills_solution.hpp"

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/serial/ambiguity.hpp"

namespace braggd {
namespace {

/// Moves some that all differ in orientation to the front, and returns them. Several shots of one crystal
/// agree better than any symmetry mates, and would make every rotation look false.
std::span<Partials> for_symmetry_search(std::span<Partials> sample) {
  constexpr std::size_t most = 1500;
  constexpr float same_crystal_rad = 0.01F;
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

/// Its most telling reflections.
StillObservations still_observations_of(const Partials& crystal, const CrystalFit& fit,
                                        const RunningMerge& merge) {
  constexpr std::size_t most = 300;
  constexpr float least_weight = 0.5F;
  const PartialityModel model(fit);
  StillObservations still_observations;
  for (std::size_t i = 0; i < crystal.indices.size(); ++i) {
    const PartialObservation& each = crystal.observations[i];
    const Partial partial = model.of(each.q, each.ewald_offset);
    const float mean = merge.mean_at(each.q) * partial.factor();
    // The variance is that of a mean intensity, so that a reflection's own does not choose it.
    const float variance =
        std::max(each.variance + each.one_count * (mean - std::max(each.intensity, 0.0F)), 0.0F);
    const float weight = 1 / (variance / square(mean) + 0.3F + 0.15F * partial.sigmas_squared);
    if (weight > least_weight && partial.sigmas_squared < 4)
      still_observations.push_back({crystal.indices[i], std::min(each.intensity / mean, 6.0F), weight});
  }
  std::ranges::stable_sort(still_observations, std::greater{}, &StillObservation::weight);
  still_observations.resize(std::min(still_observations.size(), most));
  return still_observations;
}

/// The reflections that lie near the sphere, as the search for screw axes takes them.
std::vector<Normalised> whole_intensities(std::span<const Partials> sample,
                                          std::span<const FittedStill> fitted, const RunningMerge& merge,
                                          const PointGroup& lattice) {
  const Orbits orbits(lattice);
  std::vector<Normalised> intensities;
  for (std::size_t crystal = 0; crystal < sample.size(); ++crystal) {
    const PartialityModel model(fitted[crystal].fit);
    for (std::size_t i = 0; i < sample[crystal].indices.size() && fitted[crystal].fits; ++i) {
      const Miller index = sample[crystal].indices[i];
      if (orbits.of(index).epsilon == 1) continue;
      const PartialObservation& each = sample[crystal].observations[i];
      const Partial partial = model.of(each.q, each.ewald_offset);
      if (const float mean = merge.mean_at(each.q) * partial.factor(); mean > 0 && partial.partiality > 0.4F)
        intensities.push_back(
            {.index = index, .value = each.intensity / mean, .variance = each.variance / square(mean)});
    }
  }
  return intensities;
}

/// Which of the equal ways of indexing a run takes is arbitrary. Tying it to how its first crystal lay makes
/// each later merge of a group take the same one.
Mat3 anchored_axes(const FoundSymmetry& symmetry, const Mat3& first_a_matrix) {
  constexpr float same_cell_within = 0.002F;
  const GroupSetting& setting = symmetry.setting;
  const auto alignment = [&](const Mat3& turn) {
    const Mat3 axes = turn * setting.cb_op;
    if (!is_same_symmetry({setting.group, axes}, setting) ||
        !is_similar_cell(symmetry.reduced_axes * axes, symmetry.reduced_axes * setting.cb_op,
                         same_cell_within))
      return -std::numeric_limits<float>::max();
    const Mat3 lying = dual(first_a_matrix) * axes;
    return unit(lying.a).x + 0.7F * unit(lying.b).y + 0.4F * unit(lying.c).z;
  };
  return std::ranges::max(symmetry.lattice, {}, alignment) * setting.cb_op;
}

std::string operator_text(const Mat3& turn, const Mat3& axes) {
  const Mat3 on_axes = in_terms_of(axes, turn * axes) * gemmi::Op::DEN;
  const auto row = [](Vec3 axis) { return to_gemmi(nearest_index(axis)); };
  const gemmi::Op op{{row(on_axes.a), row(on_axes.b), row(on_axes.c)}, {}};
  return with_letters(op.triplet(), "xyz", "hkl");
}

}  // namespace

StillsSolution::StillsSolution(std::vector<Partials> sample, const CrystalFit& typical,
                               const MergeOptions& options, int cycles, ScaleFitter& fitter)
    : typical_(typical), targets_(options.targets), in_reference_(std::ssize(sample)) {
  const PointGroup lattice = lattice_to_try(mean_axes(sample), options);
  const Choices allowed(lattice, mean_axes(sample), options);
  // The first crystals, merged as if they had all the lattice's symmetry, are scaled well enough to sort
  // them.
  const std::span first = for_symmetry_search(sample);
  start_reference(first, std::vector(first.size(), FittedStill{.fit = typical_}), lattice);
  std::vector<FittedStill> fitted = post_refine(first, 2, fitter);
  std::vector<StillObservations> still_observations;
  for (std::size_t i = 0; i < first.size(); ++i)
    still_observations.push_back(still_observations_of(first[i], fitted[i].fit, *merge_));
  const Resolved resolved = resolve_ambiguity(std::move(still_observations), lattice, allowed.point_groups());
  for (std::size_t i = 0; i < first.size(); ++i) first[i].turn(resolved.turns[i]);

  choices_ = indexing_choices(lattice, resolved.likeliest.front());
  start_reference(first, fitted, resolved.likeliest.front());
  fitted = post_refine(sample, cycles, fitter);
  symmetry_ = Choices(lattice, mean_axes(sample), options)
                  .choose(resolved.likeliest, whole_intensities(sample, fitted, *merge_, lattice));
  merge_->clear_sums();
  // A cell that only nearly has a rotation is indexed one way without any help.
  if (10 * std::ranges::count(resolved.turns, identity()) > 9 * std::ssize(resolved.turns)) return;
  symmetry_->setting.cb_op = anchored_axes(*symmetry_, sample.front().a_matrix);
  for (const Mat3& turn : std::span(choices_).subspan(1))
    report_.ambiguities.push_back(operator_text(turn, symmetry_->setting.cb_op));
}

void StillsSolution::start_reference(std::span<Partials> sample, std::span<const FittedStill> fitted,
                                     const PointGroup& group) {
  merge_.emplace(group);
  // The second time, the weights have a reference to go by.
  for (int time = 0; time < 2; ++time) {
    merge_->clear_sums();
    for (std::size_t i = 0; i < sample.size(); ++i) {
      merge_->look_up(sample[i]);
      merge_->add(sample[i], fitted[i].fit, 0);
    }
    merge_->take_as_reference();
  }
}

std::vector<FittedStill> StillsSolution::fit(std::span<Partials> crystals, ScaleFitter& fitter) const {
  std::vector<FittedStill> fitted(crystals.size());
  CrystalBatch batch{.typical = typical_};
  for (std::size_t i = 0; i < crystals.size(); ++i) {
    Partials& crystal = crystals[i];
    if (choices_.size() > 1) {
      std::vector<float> correlations;
      for (const Mat3& turn : choices_) correlations.push_back(merge_->correlation(crystal, turn, typical_));
      crystal.turn(fitted[i].turn = choices_[std::ranges::max_element(correlations) - correlations.begin()]);
    }
    merge_->look_up(crystal);
    batch.observations.insert(batch.observations.end(), crystal.observations.begin(),
                              crystal.observations.end());
    batch.starts.push_back(static_cast<int>(batch.observations.size()));
  }
  const std::vector<CrystalFit> fits = fitter.fit_crystals(batch);
  for (std::size_t i = 0; i < crystals.size(); ++i) {
    fitted[i].fit = fits[i];
    fitted[i].correlation = merge_->correlation(crystals[i], identity(), fits[i]);
    fitted[i].fits = std::isfinite(fits[i].log_scale) && fitted[i].correlation >= least_correlation_;
  }
  return fitted;
}

std::vector<FittedStill> StillsSolution::post_refine(std::span<Partials> sample, int cycles,
                                                     ScaleFitter& fitter) {
  std::vector<FittedStill> fitted;
  for (int cycle = 0; cycle < cycles; ++cycle) {
    fitted = fit(sample, fitter);
    const auto median = [&](auto measure) { return quantile(fitted, 0.5, measure); };
    typical_.log_point_sigma = median([](const FittedStill& each) { return each.fit.log_point_sigma; });
    typical_.log_mosaic = median([](const FittedStill& each) { return each.fit.log_mosaic; });
    // Noise alone gives a weak crystal a low correlation, and it is then worth little anyway.
    least_correlation_ = 0.35F * median([](const FittedStill& each) { return each.correlation; });
    // Nothing in the data fixes the overall scale and B factor, so the merge is put on the typical crystal's.
    const float log_scale = median([](const FittedStill& each) { return each.fit.log_scale; });
    const float b_factor = median([](const FittedStill& each) { return each.fit.b_factor; });
    merge_->rescale(log_scale, b_factor);
    merge_->clear_sums();
    for (std::size_t i = 0; i < sample.size(); ++i) {
      fitted[i].fit.log_scale -= log_scale;
      fitted[i].fit.b_factor -= b_factor;
      merge_->look_up(sample[i]);
      if (fitted[i].fits) merge_->add(sample[i], fitted[i].fit, 0);
    }
    merge_->take_as_reference();
  }
  return fitted;
}

std::vector<FittedStill> StillsSolution::merge(std::span<Partials> crystals, ScaleFitter& fitter) {
  std::vector<FittedStill> fitted = fit(crystals, fitter);
  for (std::size_t i = 0; i < crystals.size(); ++i) {
    if (fitted[i].fits) merge_->add(crystals[i], fitted[i].fit, static_cast<int>(report_.crystals % 2));
    ++(fitted[i].fits ? report_.crystals : report_.rejected);
  }
  if (report_.crystals >= 2 * in_reference_) {
    merge_->take_as_reference();
    in_reference_ = report_.crystals;
  }
  return fitted;
}

MergedData StillsSolution::merged() const {
  MergedData data = merge_->collate(*symmetry_, targets_);
  data.report.serial = report_;
  return data;
}

}  // namespace braggd
