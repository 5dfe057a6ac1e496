#include "crystal/maps/first_map.hpp"

#include <stdexcept>

#include "crystal/lattice/cell.hpp"
#include "crystal/maps/model_scale.hpp"
#include "crystal/maps/peaks.hpp"
#include "crystal/maps/rigid_body.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// The measured reflections, in order of resolution.
std::vector<const FinalReflection*> measured_by_resolution(const FinishedData& data,
                                                           const CrystalSymmetry& symmetry) {
  std::vector<const FinalReflection*> measured;
  for (const FinalReflection& each : data.reflections) {
    if (each.f_mean.sigma > 0) measured.push_back(&each);
  }
  std::ranges::stable_sort(measured, {},
                           [&](const FinalReflection* each) { return symmetry.inverse_d(each->index); });
  return measured;
}

/// Keeps the model's shape, and the fractional coordinates of its centre.
std::vector<ModelAtom> placed_in_cell(const Reference& model, const CrystalSymmetry& symmetry) {
  const Vec3 centre = centre_of(model.atoms);
  const Vec3 shift = symmetry.axes() * project(dual(axes_of(model.cell)), centre) - centre;
  std::vector<ModelAtom> atoms = model.atoms;
  for (ModelAtom& atom : atoms) atom.position = atom.position + shift;
  return atoms;
}

void add_r_factors(FirstMap& map, std::span<const ObservedAmplitude> observed,
                   const StructureFactors& model) {
  std::array<double, 2> misses{}, sums{};  // of the working set, and of the free set
  for (std::size_t i = 0; i < observed.size(); ++i) {
    misses.at(observed[i].is_free ? 1 : 0) += std::fabs(observed[i].value - std::abs(model[i]));
    sums.at(observed[i].is_free ? 1 : 0) += observed[i].value;
  }
  map.r_work = misses[0] / sums[0];
  if (sums[1] > 0) map.r_free = misses[1] / sums[1];
}

MapReflection map_reflection(const FinalReflection& measured, const ObservedAmplitude& observed,
                             const std::complex<float>& model, PhaseWeight weight) {
  const std::complex<float> phase = std::polar(weight.figure_of_merit, std::arg(model));
  const std::complex<float> weighted = phase * observed.value;
  const std::complex<float> difference = weighted - model * weight.luzzati_d;
  MapReflection reflection{.index = observed.index,
                           .model = model,
                           .density = observed.is_centric ? weighted : weighted + difference,
                           .difference = difference,
                           .figure_of_merit = weight.figure_of_merit};
  // The anomalous scatterers' contribution is 90 degrees ahead in phase, so the coefficient is turned back.
  if (!observed.is_centric && measured.f_plus.sigma > 0 && measured.f_minus.sigma > 0)
    reflection.anomalous = phase * std::complex<float>(0, measured.f_minus.value - measured.f_plus.value);
  return reflection;
}

void add_peaks(FirstMap& map, const CrystalSymmetry& symmetry, std::span<const Miller> indices) {
  StructureFactors density, difference, anomalous;
  for (const MapReflection& each : map.reflections) {
    density.push_back(each.density);
    difference.push_back(each.difference);
    anomalous.push_back(each.anomalous.value_or(0));
  }
  std::optional<DensityMap> density_map, difference_map, anomalous_map;
  run_in_parallel({[&] { density_map.emplace(symmetry, indices, density); },
                   [&] { difference_map.emplace(symmetry, indices, difference); },
                   [&] { anomalous_map.emplace(symmetry, indices, anomalous); }});
  run_in_parallel({[&] { map.difference = peaks_of_map(*difference_map, *density_map, map.atoms, symmetry); },
                   [&] { map.anomalous = peaks_of_map(*anomalous_map, *density_map, map.atoms, symmetry); }});
}

}  // namespace

FirstMap first_map(const FinishedData& data, const Reference& model) {
  constexpr std::ptrdiff_t fewest_working = 90;  // ten for each of the scaling's parameters
  const CrystalSymmetry symmetry(data.cell, data.space_group);
  const std::vector<const FinalReflection*> measured = measured_by_resolution(data, symmetry);
  std::vector<ObservedAmplitude> observed;
  for (const FinalReflection* each : measured)
    observed.push_back({.index = each->index,
                        .inverse_d = static_cast<float>(symmetry.inverse_d(each->index)),
                        .value = each->f_mean.value,
                        .epsilon = symmetry.orbit_of(each->index).epsilon,
                        .is_centric = symmetry.is_centric(each->index),
                        .is_free = each->free_flag == 0});
  if (std::ranges::count_if(observed, [](const auto& each) { return !each.is_free; }) < fewest_working)
    throw std::runtime_error("there are too few reflections");

  FirstMap map{.atoms = fit_rigid_bodies(placed_in_cell(model, symmetry), symmetry, observed)};
  map.rms_shift = rms_distance(map.atoms, model.atoms);
  const std::vector<Miller> indices = indices_of(observed);
  const ScaledModel scaled = scale_model(observed, atom_factors(map.atoms, symmetry, indices),
                                         solvent_factors(map.atoms, symmetry, indices), symmetry);
  map.k_solvent = scaled.k_solvent;
  map.b_solvent = scaled.b_solvent;
  add_r_factors(map, observed, scaled.factors);

  const std::vector<PhaseWeight> weights = phase_weights(observed, scaled.factors);
  for (std::size_t i = 0; i < observed.size(); ++i)
    map.reflections.push_back(map_reflection(*measured[i], observed[i], scaled.factors[i], weights[i]));
  add_peaks(map, symmetry, indices);
  std::ranges::sort(map.reflections, {}, &MapReflection::index);
  return map;
}

}  // namespace braggd
