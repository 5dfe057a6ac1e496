#include "tests/support/reduction.hpp"

#include <set>

#include "crystal/integration/ewald_crossings.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"
#include "crystal/numerics/runs.hpp"
#include "crystal/symmetry/point_groups.hpp"
#include "crystal/symmetry/settings.hpp"
#include "daemon/options/devices.hpp"
#include "model/experiment/gemmi_types.hpp"

namespace braggd::test {
namespace {

float true_intensity(const TrueCrystal& truth, Miller index) {
  const auto found = std::ranges::equal_range(truth.reflections, index, {}, &TrueReflection::index);
  return found.empty() ? 0 : found.front().intensity;
}

struct Compared {
  float inverse_d{};
  std::array<double, 2> mean{}, difference{};  // ours, and the truth's
};

double normalised_correlation(std::vector<Compared>& all, std::array<double, 2> Compared::*value) {
  std::ranges::sort(all, {}, &Compared::inverse_d);
  std::array<std::vector<double>, 2> values;
  for_each_part(std::span(all), 10, [&](std::span<Compared> shell) {
    for (const int side : {0, 1}) {
      double sum = 0;
      for (const Compared& each : shell) sum += each.mean.at(side);
      for (const Compared& each : shell) values.at(side).push_back((each.*value).at(side) / sum);
    }
  });
  return correlation(values[0], values[1]);
}

/// The reflections that were measured, absent ones too. Stills keep no list, and are taken to have measured
/// all the low orders.
std::vector<Miller> measured_indices(const MergedData& merged) {
  std::vector<Miller> indices;
  if (merged.report.serial) {
    for (int order = 1; order <= 6; ++order)
      indices.insert(indices.end(), {{order, 0, 0}, {0, order, 0}, {0, 0, order}});
  } else {
    for (const Observation& each : merged.observations.read(0, merged.observations.count))
      indices.push_back(each.index);
  }
  return indices;
}

/// `to_truth` takes a merged index to the truth's.
bool is_indistinguishable(const MergedData& merged, const TrueCrystal& truth, const Mat3& to_truth) {
  const gemmi::GroupOps found = gemmi::find_spacegroup_by_name(merged.report.space_group)->operations();
  const gemmi::GroupOps real = gemmi::find_spacegroup_by_name(truth.space_group)->operations();
  const auto in_truth = [&](const gemmi::Op::Miller& index) {
    return to_gemmi(nearest_index(to_truth * to_vector(from_gemmi(index))));
  };
  constexpr gemmi::Op::Miller general{6, 30, 102};  // on no symmetry element, and allowed by any centring
  std::set<gemmi::Op::Miller> found_equivalents;
  std::set<gemmi::Op::Miller> real_equivalents;
  for (const gemmi::Op& op : found.sym_ops) found_equivalents.insert(in_truth(op.apply_to_hkl(general)));
  for (const gemmi::Op& op : real.sym_ops) real_equivalents.insert(op.apply_to_hkl(in_truth(general)));
  return std::lround(determinant(to_truth) * static_cast<float>(found.cen_ops.size())) ==
             std::ssize(real.cen_ops) &&
         found_equivalents == real_equivalents &&
         std::ranges::all_of(measured_indices(merged), [&](Miller index) {
           const bool is_true_point = is_whole(to_truth * to_vector(index), 0.1F);
           return found.is_systematically_absent(to_gemmi(index)) ==
                  (!is_true_point || real.is_systematically_absent(in_truth(to_gemmi(index))));
         });
}

/// `oriented` is the A matrix of the merged indices for the truth's first crystal.
MergeScore score_as(const MergedData& merged, const Simulation& simulation, const Mat3& oriented) {
  const TrueCrystal& truth = simulation.crystal();
  const Mat3 a_matrix = simulation.a_matrix(0).value();
  const double d_min = simulation.recipe().resolution;
  const Mat3 to_truth = nearest_whole(in_terms_of(a_matrix, oriented) * 6) * (1 / 6.0F);
  std::vector<Compared> all;
  for (const MergedReflection& each : merged.reflections) {
    const Vec3 index = to_truth * to_vector(each.index);
    const float plus = true_intensity(truth, nearest_index(index));
    const float minus = true_intensity(truth, nearest_index(-index));
    const bool both = each.plus.sigma > 0 && each.minus.sigma > 0;
    if (const float inverse_d = norm(a_matrix * index); inverse_d * d_min < 1)
      all.push_back({inverse_d,
                     {each.mean.value, (plus + minus) / 2},
                     {both ? each.plus.value - each.minus.value : 0, both ? plus - minus : 0}});
  }
  return {is_indistinguishable(merged, truth, to_truth), normalised_correlation(all, &Compared::mean),
          normalised_correlation(all, &Compared::difference)};
}

Mat3 reduced_axes(const Simulation& simulation, const Mat3& a_matrix) {
  return niggli_axes(
      dual(a_matrix) *
      from_gemmi(
          gemmi::find_spacegroup_by_name(simulation.crystal().space_group)->centred_to_primitive().rot));
}

}  // namespace

MergeScore score(const MergedData& merged, const Simulation& simulation) {
  return score_as(merged, simulation, merged.sweeps.front().sweep.a_matrix);
}

MergeScore score_serial(const MergedData& merged, const Simulation& simulation) {
  const Mat3 reduced = reduced_axes(simulation, simulation.a_matrix(0).value());
  const Mat3 axes = cb_op_to_typed_cell(merged.report.cell, reduced).value();
  MergeScore best;
  for (const Mat3& turn : lattice_group(reduced, 1)) {
    if (const MergeScore each = score_as(merged, simulation, dual(reduced * turn * axes)); each.cc > best.cc)
      best = each;
  }
  return best;
}

std::vector<double> deviations_by_tenth(const MergedData& merged) {
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_name(merged.report.space_group);
  const gemmi::GroupOps operations = group->operations();
  std::map<std::pair<gemmi::Op::Miller, int>, std::vector<Observation>> mates;
  for (const Observation& each : merged.observations.read(0, merged.observations.count)) {
    const auto [index, isym] = gemmi::ReciprocalAsu(group).to_asu(to_gemmi(each.index), operations);
    mates[{index, isym % 2}].push_back(each);
  }
  std::vector<std::pair<double, double>> deviations;  // by the mean
  for (const auto& [mate, all] : mates) {
    double weights = 0;
    double sum = 0;
    for (const Observation& each : all) {
      weights += 1 / square<double>(each.sigma);
      sum += each.intensity / square<double>(each.sigma);
    }
    for (const Observation& each : all.size() > 1 ? std::span(all) : std::span<const Observation>())
      deviations.emplace_back(
          sum / weights, square(each.intensity - sum / weights) / (square<double>(each.sigma) - 1 / weights));
  }
  std::ranges::sort(deviations);
  std::vector<double> tenths;
  for_each_part(std::span(deviations), 10, [&](const auto& tenth) {
    double sum = 0;
    for (const auto& [mean, squared] : tenth) sum += squared;
    tenths.push_back(std::sqrt(sum / static_cast<double>(tenth.size())));
  });
  return tenths;
}

Dataset measure(const Simulation& simulation) {
  const Recipe& recipe = simulation.recipe();
  const TrueCrystal& truth = simulation.crystal();
  const Mat3 conventional = simulation.a_matrix(0).value();
  const Sweep sweep{dual(reduced_axes(simulation, conventional)),
                    simulation.geometry(),
                    {recipe.rotation_axis, 0, radians(recipe.oscillation_deg)},
                    0,
                    recipe.frames};
  std::mt19937 random(recipe.seed + recipe.mount);
  std::normal_distribution<float> normal;
  std::vector<Observation> observations;
  for (const Crossing& each : find_crossings({sweep.geometry, sweep.goniometer}, sweep.a_matrix, 0,
                                             static_cast<double>(recipe.frames))) {
    const auto progress = static_cast<float>(each.frame / static_cast<double>(recipe.frames));
    const float counts = true_intensity(truth, nearest_index(in_terms_of(conventional, sweep.a_matrix) *
                                                             to_vector(each.index))) *
                         std::exp(0.4F * std::sin(5 * progress) -
                                  recipe.damage_b_factor * progress * square(each.inverse_d) / 2);
    const float sigma = std::sqrt(counts + 50);
    observations.push_back({each.index, 0, static_cast<float>(each.frame),
                            counts * (1 + 0.02F * normal(random)) + sigma * normal(random), sigma});
  }
  Dataset dataset{{sweep}, {make_memory_store()}};
  dataset.observations.append(observations);
  return dataset;
}

StillsRun measure_stills(const Simulation& simulation) {
  const Geometry& geometry = simulation.geometry();
  StillsRun run{geometry, 1, {make_memory_store()}, {make_memory_store()}};
  std::mt19937 random(simulation.recipe().seed);
  std::normal_distribution<float> normal;
  for (std::int64_t frame = 0; frame < simulation.recipe().frames; ++frame) {
    const Mat3 conventional = simulation.a_matrix(frame).value();
    const Mat3 reduced = reduced_axes(simulation, conventional);
    const PointGroup lattice = lattice_group(reduced, 1);
    const Mat3 exact = dual(reduced * lattice[random() % lattice.size()]);
    const Mat3 a_matrix = rotation({1, 0, 0}, 3e-4 * normal(random)) * exact;
    std::vector<Reflection> reflections;
    for (const TrueSpot& spot : simulation.spots(frame)) {
      const Miller index = nearest_index(in_terms_of(exact, conventional) * to_vector(spot.index));
      const float sigma = std::sqrt(spot.painted.counts + 20);
      reflections.push_back(
          {.index = index,
           .ewald_offset = norm(geometry.beam / geometry.wavelength + a_matrix * to_vector(index)) -
                           1 / geometry.wavelength,
           .fitted = spot.painted.counts + sigma * normal(random),
           .fitted_sigma = sigma});
    }
    run.stills.append(std::array{Still{.frame = frame,
                                       .a_matrix = a_matrix,
                                       .spread = {.size_variance = 1e-7F, .mosaic_variance = 1e-6F},
                                       .first_reflection = run.reflections.count,
                                       .reflections = std::ssize(reflections)}});
    run.reflections.append(reflections);
  }
  return run;
}

MergedData merge(std::span<const Dataset> datasets, const MergeOptions& options, const std::string& device) {
  return merge_datasets(datasets, options, *make_scale_fitter({.devices = {device}}), make_memory_store);
}

double share_within(const MergedData& first, const MergedData& second, double sigmas) {
  const auto within = std::ranges::count_if(first.reflections, [&](const MergedReflection& each) {
    const auto same = std::ranges::equal_range(second.reflections, each.index, {}, &MergedReflection::index);
    return !same.empty() && std::fabs(each.mean.value - same.front().mean.value) < sigmas * each.mean.sigma;
  });
  return static_cast<double>(within) / static_cast<double>(first.reflections.size());
}

std::vector<float> merged_numbers(const MergedData& merged) {
  std::vector<float> numbers;
  for (const MergedReflection& each : merged.reflections) {
    for (const auto [value, sigma] : {each.mean, each.plus, each.minus})
      numbers.insert(numbers.end(), {value, sigma});
  }
  return numbers;
}

}  // namespace braggd::test
