#include "crystal/serial/stills_merge.hpp"

#include <functional>
#include "crystal/integration/ewald_crossings.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/merging/wavelengths.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/serial/forms.hpp"
#include "crystal/serial/stills_solution.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// A still, and the change of basis to its form's cell.
struct ChosenStill {
  const StillsRun* run{};
  Still still;
  Mat3 cb_op;
};

/// A still's corrected observations, on its form's cell.
Partials partials_of(const ChosenStill& chosen) {
  const auto& [own_run, still, cb_op] = chosen;
  const StillsRun& run = *own_run;
  const std::vector<Reflection> reflections = run.reflections_of(still);
  Partials crystal{a_matrix_in_basis(still.a_matrix, cb_op)};
  crystal.indices.reserve(reflections.size());
  crystal.observations.reserve(reflections.size());
  for (const Reflection& each : reflections) {
    const Vec3 q = still.a_matrix * to_vector(each.index);
    if (each.state == ReflectionState::saturated) {
      crystal.overloads.push_back({reindexed(each.index, cb_op), q, each.ewald_offset});
      continue;
    }
    const float intensity_per_count = still_correction(run.geometry, run.polarisation, q, each.centre);
    crystal.indices.push_back(reindexed(each.index, cb_op));
    crystal.observations.push_back({q, each.ewald_offset, each.fitted * intensity_per_count,
                                    square(each.fitted_sigma * intensity_per_count), intensity_per_count});
  }
  return crystal;
}

std::vector<Partials> read_partials(std::span<const ChosenStill> chosen) {
  return map_indices(chosen.size(), [&](std::size_t i) { return partials_of(chosen[i]); });
}

/// A starting fit, whose widths are those that indexing found from the still's spots.
CrystalFit widths_of(const Still& still) {
  // Added in quadrature, since indexing can refine the bandwidth to 0, which has no logarithm.
  constexpr float least_bandwidth = 5e-4F;
  constexpr float usual_tails = 0.05F;    // between a Gaussian and the rocking curve of a poor crystal
  constexpr float unfitted_error = 0.5F;  // relative; large, because nothing is post-refined yet
  return {.log_point_sigma = std::log(still.spread.size_variance) / 2,
          .log_mosaicity = std::log(still.spread.mosaic_variance) / 2,
          .log_bandwidth = std::log(still.spread.bandwidth_variance + square(least_bandwidth)) / 2,
          .log_tails = std::log(usual_tails),
          .error = unfitted_error};
}

/// Finds the symmetry and reference intensities from a sample of the crystals of one form (a cluster of like
/// cells), taken evenly from all the runs. The sample has about `most_observations`, unless that would leave
/// too few crystals.
StillsSolution solve_sample(std::span<const StillsRun> runs, const CellCluster& form,
                            std::int64_t most_observations, const MergeOptions& options, int cycles,
                            ScaleFitter& fitter) {
  constexpr double fewest_sampled = 10.0 * fewest_crystals_to_merge;  // a wide margin over the minimum
  if (form.crystals < fewest_crystals_to_merge)
    throw NotMerged("fewer than " + std::to_string(fewest_crystals_to_merge) + " crystals share a cell");
  std::int64_t observations = 0;
  for (const StillsRun& run : runs) observations += run.reflections.count;
  const double share =
      std::max(static_cast<double>(most_observations) / static_cast<double>(observations + 1),
               fewest_sampled / static_cast<double>(form.crystals));
  double owed = 1;  // crystals due to the sample; starts at 1 so that the first crystal is taken
  std::vector<ChosenStill> sample;
  std::vector<CrystalFit> widths;
  for (const StillsRun& run : runs) {
    run.stills.for_each_block([&](std::span<const Still> stills) {
      for (const Still& still : stills) {
        const bool is_taken = owed >= 1;
        owed += share - (is_taken ? 1 : 0);
        if (!is_taken) continue;
        if (const std::optional<Mat3> cb_op = form.cb_op_for(still.a_matrix)) {
          sample.push_back({&run, still, *cb_op});
          widths.push_back(widths_of(still));
        }
      }
    });
  }
  if (sample.empty()) throw NotMerged("too few crystals share a cell");
  CrystalFit typical = widths.front();
  for (float CrystalFit::*width :
       {&CrystalFit::log_point_sigma, &CrystalFit::log_mosaicity, &CrystalFit::log_bandwidth})
    typical.*width = quantile(widths, 0.5, std::mem_fn(width));
  return {read_partials(sample), typical, options, cycles, fitter};
}

CellClusters cells_of_first(const StillsRun& run, std::int64_t most) {
  CellClusters clusters;
  clusters.add(run.stills.read(0, std::min(run.stills.count, most)));
  return clusters;
}

/// A number of crystals: enough to show a run's forms, and quick to read.
constexpr std::int64_t enough_to_tell_forms = 200;

MemberEvidence evidence_of_runs(std::span<const StillsRun> runs, const MergeOptions& options,
                                ScaleFitter& fitter) {
  constexpr std::int64_t most_crystals = 2000, fewest_for_each_run = 30;  // the first bounds the time
  constexpr int cycles = 1;
  CellCluster form = cells_of_first(runs.front(), enough_to_tell_forms).forms(1).front();
  form.crystals = 0;
  for (const StillsRun& run : runs) form.crystals += run.stills.count;
  const StillsSolution solution =
      solve_sample(runs, form, static_cast<std::int64_t>(options.most_in_memory), options, cycles, fitter);
  const std::int64_t wanted = std::max(most_crystals / std::ssize(runs), fewest_for_each_run);
  MemberEvidence evidence;
  for (int member = 0; const StillsRun& run : runs) {
    std::vector<ChosenStill> chosen;
    for (std::int64_t i = 0; i < run.stills.count; i += divide_up(run.stills.count, wanted)) {
      const Still still = run.stills.read(i, 1).front();
      if (const std::optional<Mat3> cb_op = form.cb_op_for(still.a_matrix))
        chosen.push_back({&run, still, *cb_op});
    }
    std::vector<Partials> crystals = read_partials(chosen);
    solution.add_evidence(crystals, member++, fitter, evidence);
  }
  return evidence;
}

/// Runs at an XFEL differ a little in their mean wavelength, and that is no reason to keep them apart.
WavelengthSets wavelengths_of(std::span<const StillsRun> runs) {
  constexpr float same_wavelength_within = 0.005F;
  std::vector<float> wavelengths;
  for (const StillsRun& run : runs) wavelengths.push_back(run.stills.count > 0 ? run.geometry.wavelength : 0);
  return {wavelengths, same_wavelength_within};
}

}  // namespace

/// A form, and how its crystals are indexed in the files.
struct IndexedForm {
  CellCluster cluster;
  Bravais bravais{};
  PointGroup rotations;
  Mat3 conventional_cb_op;
  Mat3 latest_axes;  // the axes of the form's latest crystal
  std::int64_t added{};

  /// The change of basis to a crystal's final indices. Of the symmetry-equivalent settings, the nearest to
  /// the previous crystal's is taken, so that neighbouring frames of one crystal have the same indices.
  Mat3 final_cb_op(const Mat3& a_matrix, const Mat3& form_cb_op) {
    const Mat3 axes = dual(a_matrix) * form_cb_op;
    const Mat3 nearest = std::ranges::max(rotations, {}, [&](const Mat3& rotation) {
      const Mat3 rotated_axes = axes * rotation;
      return dot(rotated_axes.a, latest_axes.a) + dot(rotated_axes.b, latest_axes.b) +
             dot(rotated_axes.c, latest_axes.c);
    });
    latest_axes = axes * nearest;
    ++added;
    return form_cb_op * nearest * conventional_cb_op;
  }
};

struct StillsMerge::State {
  std::vector<IndexedForm> forms;
  std::optional<StillsSolution> solution;
  std::string why_not_merged = "no crystal was indexed";
  float wavelength{};
  std::shared_ptr<const Split> split;
  WavelengthSets wavelengths{{}, 0};  // the parts of the merge, unless it is split into states

  /// Assigns a still to the first form that its cell matches. The placement's `cb_op` leads to that form's
  /// cell.
  [[nodiscard]] Placement assign_form(const Still& still) const {
    for (int form = 0; form < std::ssize(forms); ++form) {
      if (const std::optional<Mat3> cb_op = forms[form].cluster.cb_op_for(still.a_matrix))
        return {.form = form, .cb_op = *cb_op, .merged = false, .fit = widths_of(still)};
    }
    return {.form = -1, .cb_op = still.conventional_cb_op, .merged = false, .fit = widths_of(still)};
  }

  /// Assigns a block of stills to their forms, and merges the stills of the commonest form.
  std::vector<Placement> place(const StillsRun& run, int number, std::span<const Still> stills,
                               ScaleFitter& fitter) {
    std::vector<Placement> placements =
        map_indices(stills.size(), [&](std::size_t i) { return assign_form(stills[i]); });
    std::vector<ChosenStill> chosen;
    std::vector<int> parts;
    for (std::size_t i = 0; i < stills.size(); ++i) {
      if (placements[i].form != 0 || !solution) continue;
      chosen.push_back({&run, stills[i], placements[i].cb_op});
      parts.push_back(split ? split->state_of(stills[i].frame) : wavelengths.set_of[number]);
    }
    std::vector<Partials> to_merge = read_partials(chosen);
    const std::vector<FittedStill> fitted =
        solution ? solution->merge(to_merge, parts, fitter) : std::vector<FittedStill>{};
    for (std::size_t i = 0, next = 0; i < stills.size(); ++i) {
      Placement& placement = placements[i];
      if (placement.form == 0 && solution) {
        const FittedStill& own = fitted[next++];
        placement = {.form = 0,
                     .cb_op = placement.cb_op * own.reindexing,
                     .merged = own.fits,
                     .fit = own.fits ? own.fit : placement.fit};
      }
      if (placement.form >= 0)
        placement.cb_op = forms[placement.form].final_cb_op(stills[i].a_matrix, placement.cb_op);
    }
    return placements;
  }
};

bool may_be_merged(const StillsRun& earlier, const StillsRun& later) {
  if (earlier.stills.count == 0 || later.stills.count == 0) return true;
  const CellCluster form = cells_of_first(earlier, enough_to_tell_forms).forms(1).front();
  return std::ranges::any_of(later.stills.read(0, std::min(later.stills.count, enough_to_tell_forms)),
                             [&](const Still& still) { return form.cb_op_for(still.a_matrix).has_value(); });
}

std::vector<MemberReport> choose_runs(std::span<const StillsRun> runs, const MergeOptions& options,
                                      ScaleFitter& fitter) {
  std::vector<std::optional<Mat3>> axes(runs.size());
  for (std::size_t i = 0; i < runs.size(); ++i) {
    if (runs[i].stills.count > 0)
      axes[i] = axes_of(cells_of_first(runs[i], enough_to_tell_forms).forms(1).front().mean);
  }
  const auto gather = [&](std::span<const int> members) {
    std::vector<StillsRun> some;
    for (const int member : members) some.push_back(runs[member]);
    return evidence_of_runs(some, options, fitter);
  };
  return choose_members(axes, gather, options);
}

StillsMerge::StillsMerge(std::span<const StillsRun> runs, const MergeOptions& options, Effort effort,
                         ScaleFitter& fitter)
    : state_(std::make_unique<State>()) {
  // Empirical: a larger sample and more cycles give a better reference, but a live merge must be quick.
  constexpr int final_sample_factor = 3;
  constexpr int final_cycles = 4;
  constexpr int live_cycles = 2;
  CellClusters clusters;
  for (const StillsRun& run : runs)
    run.stills.for_each_block([&](std::span<const Still> stills) { clusters.add(stills); });
  for (const CellCluster& cluster : clusters.forms(1)) {
    const LatticeClass symmetry = cluster.crystal().symmetry;
    state_->forms.push_back({cluster, symmetry.bravais, symmetry.rotations, symmetry.conventional_cb_op});
  }
  if (state_->forms.empty()) return;
  for (const StillsRun& run : runs)
    state_->wavelength = run.stills.count > 0 ? run.geometry.wavelength : state_->wavelength;
  state_->split = options.split;
  state_->wavelengths = wavelengths_of(runs);
  IndexedForm& commonest = state_->forms.front();
  try {
    if (effort == Effort::sort_only) throw NotMerged("they were only sorted by their cells");
    const bool is_final = effort == Effort::final;
    const auto most_observations =
        static_cast<std::int64_t>(options.most_in_memory) * (is_final ? final_sample_factor : 1);
    const FoundSymmetry& symmetry =
        state_->solution
            .emplace(solve_sample(runs, commonest.cluster, most_observations, options,
                                  is_final ? final_cycles : live_cycles, fitter))
            .symmetry();
    commonest = {commonest.cluster, symmetry.setting.bravais(), symmetry.rotations, symmetry.setting.cb_op};
    state_->solution->add_parts(options.split ? options.split->states.size()
                                              : state_->wavelengths.wavelengths.size());
  } catch (const NotMerged& error) {
    state_->why_not_merged = error.what();
  }
}

StillsMerge::~StillsMerge() = default;

void StillsMerge::add(const StillsRun& run, int number, std::int64_t first, ScaleFitter& fitter,
                      Stored<Placement>* placements) {
  const auto add_block = [&](std::span<const Still> stills) {
    const std::vector<Placement> placed = state_->place(run, number, stills, fitter);
    if (placements != nullptr) placements->append(placed);
  };
  run.stills.for_each_block(add_block, first, StillsRun::block_stills);
}

std::vector<CrystalForm> StillsMerge::forms() const {
  std::vector<CrystalForm> forms;
  for (const IndexedForm& form : state_->forms) {
    const Mat3 axes = forms.empty() && state_->solution ? state_->solution->symmetry().reduced_axes
                                                        : axes_of(form.cluster.mean);
    forms.push_back(
        {form.bravais, cell_of(with_symmetry(axes, form.rotations) * form.conventional_cb_op), form.added});
  }
  return forms;
}

MergedData StillsMerge::merged() const {
  if (!state_->solution) throw NotMerged(state_->why_not_merged);
  MergedData data = state_->solution->merged();
  data.wavelength = state_->wavelength;
  const auto add_part = [&](const std::string& name, float wavelength) {
    std::optional<MergedData> part =
        state_->solution->merged_part(static_cast<int>(data.report.parts.size()));
    if (part) part->wavelength = wavelength;
    data.report.parts.push_back({name, state_->split != nullptr,
                                 part ? std::make_shared<const MergedData>(std::move(*part)) : nullptr});
  };
  if (state_->split) {
    for (const std::string& state : state_->split->states) add_part(state, data.wavelength);
  } else {
    for (const float wavelength : state_->wavelengths.wavelengths)
      add_part(wavelength_name(wavelength), wavelength);
  }
  return data;
}

}  // namespace braggd
