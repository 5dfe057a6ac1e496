#include "crystal/maps/model_scale.hpp"

#include <algorithm>
#include <gemmi/bessel.hpp>
#include <gemmi/scaling.hpp>

namespace braggd {
namespace {

/// Scales each shell for the lowest R of its working reflections, and returns the sum of their misses. That
/// scale is the median of Fo / Fc, weighted by Fc. Unlike least squares, it is not led astray by a few strong
/// reflections in the beam stop's shadow.
double scale_in_shells(std::span<const ObservedAmplitude> observed, StructureFactors& factors) {
  double misses = 0;
  for_each_amplitude_shell(observed, [&](std::size_t first, std::size_t end) {
    std::vector<std::pair<float, float>> ratios;  // each with its Fc
    double half = 0;
    for (std::size_t i = first; i < end; ++i) {
      const float model = std::sqrt(std::norm(factors[i]));
      if (observed[i].is_free || !(model > 0)) continue;
      ratios.emplace_back(observed[i].value / model, model);
      half += model / 2;
    }
    std::ranges::sort(ratios);
    float scale = 1;
    for (auto next = ratios.begin(); next != ratios.end() && half > 0; ++next) {
      scale = next->first;
      half -= next->second;
    }
    for (const auto& [ratio, model] : ratios) misses += std::fabs(ratio - scale) * model;
    for (std::size_t i = first; i < end; ++i) factors[i] *= scale;
  });
  return misses;
}

StructureFactors with_solvent(std::span<const ObservedAmplitude> observed, const StructureFactors& atoms,
                              const StructureFactors& solvent, double k_solvent, double b_solvent) {
  StructureFactors factors(observed.size());
  for (std::size_t i = 0; i < observed.size(); ++i)
    factors[i] =
        atoms[i] +
        solvent[i] * static_cast<float>(k_solvent * std::exp(-b_solvent * square(observed[i].inverse_d) / 4));
  return factors;
}

/// Searches a grid for the solvent's two parameters, on the reflections of lowest resolution. They are so
/// strongly correlated that a descent may stop anywhere along their valley.
ScaledModel best_solvent(std::span<const ObservedAmplitude> observed, const StructureFactors& atoms,
                         const StructureFactors& solvent) {
  // The grid takes in the deposited structures, which lie near 0.35 e/Å^3 and 46 Å^2.
  constexpr double k_step = 0.025;
  constexpr int k_steps = 24;
  constexpr std::size_t most_reflections = 3000;  // bounds the time; further out, the solvent hardly scatters
  observed = observed.first(std::min(observed.size(), most_reflections));
  ScaledModel best;
  double least_misses = INFINITY;
  for (const double b_solvent : {46, 15, 30, 65, 90, 130, 200}) {
    for (int step = 0; step <= k_steps; ++step) {
      StructureFactors factors = with_solvent(observed, atoms, solvent, step * k_step, b_solvent);
      if (const double misses = scale_in_shells(observed, factors); misses < least_misses) {
        least_misses = misses;
        best = {.k_solvent = step * k_step, .b_solvent = b_solvent};
      }
    }
  }
  return best;
}

/// Fits and applies an anisotropic B factor, with the symmetry of the crystal.
void scale_anisotropically(std::span<const ObservedAmplitude> observed, StructureFactors& factors,
                           const CrystalSymmetry& symmetry) {
  gemmi::Scaling<float> scaling(symmetry.cell(), &symmetry.group());
  scaling.k_sol = 0;
  for_each_amplitude_shell(observed, [&](std::size_t first, std::size_t end) {
    double sum = 0;
    for (std::size_t i = first; i < end; ++i) sum += observed[i].value;
    // Amplitudes are taken relative to their shell's mean, because anisotropy shows most where they are weak.
    const auto mean = static_cast<float>(sum / static_cast<double>(end - first));
    for (std::size_t i = first; i < end; ++i) {
      if (!observed[i].is_free)
        scaling.points.push_back({to_gemmi(observed[i].index), square<double>(observed[i].inverse_d) / 4,
                                  factors[i] / mean, 0.0F, observed[i].value / mean, 1});
    }
  });
  scaling.fit_parameters();
  for (std::size_t i = 0; i < observed.size(); ++i)
    factors[i] *= static_cast<float>(scaling.get_overall_scale_factor(to_gemmi(observed[i].index)));
}

/// Each round of expectation and maximisation takes the figures of merit from D and the error's variance,
/// and then those two from the figures of merit.
void weigh_phases(std::span<const ObservedAmplitude> observed, std::span<const std::complex<float>> model,
                  std::span<PhaseWeight> weights) {
  constexpr int rounds = 15;                // empirical: D then changes by less than 1 %
  constexpr double least_variance = 1e-12;  // relative to the mean intensity; keeps a perfect fit finite
  for (PhaseWeight& weight : weights) weight.figure_of_merit = 1;
  for (int round = 0; round < rounds; ++round) {
    double count = 0, observed_squares = 0, products = 0, model_squares = 0;
    for (std::size_t i = 0; i < observed.size(); ++i) {
      const double freedom = observed[i].is_centric ? 1 : 2;
      const double weight = freedom / observed[i].epsilon;
      count += freedom;
      observed_squares += weight * square(observed[i].value);
      products += weight * weights[i].figure_of_merit * observed[i].value * std::abs(model[i]);
      model_squares += weight * std::norm(model[i]);
    }
    const double d = model_squares > 0 ? products / model_squares : 0;
    const double variance =
        std::max(observed_squares - d * products, least_variance * observed_squares) / count;
    for (std::size_t i = 0; i < observed.size(); ++i) {
      const double x = observed[i].value * d * std::abs(model[i]) / (observed[i].epsilon * variance);
      weights[i] = {
          static_cast<float>(observed[i].is_centric ? std::tanh(x) : gemmi::bessel_i1_over_i0(2 * x)),
          static_cast<float>(d)};
    }
  }
}

}  // namespace

ScaledModel scale_model(std::span<const ObservedAmplitude> observed, const StructureFactors& atoms,
                        const StructureFactors& solvent, const CrystalSymmetry& symmetry) {
  ScaledModel scaled = best_solvent(observed, atoms, solvent);
  scaled.factors = with_solvent(observed, atoms, solvent, scaled.k_solvent, scaled.b_solvent);
  scale_in_shells(observed, scaled.factors);
  scale_anisotropically(observed, scaled.factors, symmetry);
  scale_in_shells(observed, scaled.factors);
  return scaled;
}

std::vector<PhaseWeight> phase_weights(std::span<const ObservedAmplitude> observed,
                                       const StructureFactors& model) {
  std::vector<PhaseWeight> weights(observed.size());
  for_each_amplitude_shell(observed, [&](std::size_t first, std::size_t end) {
    weigh_phases(observed.subspan(first, end - first), std::span(model).subspan(first, end - first),
                 std::span(weights).subspan(first, end - first));
  });
  return weights;
}

}  // namespace braggd
