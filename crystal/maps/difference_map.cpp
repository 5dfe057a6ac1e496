// Differences are weighted down where they are noisy or outlying (Ursby and Bourgeois 1997,
// doi:10.1107/S0108767397004522).
#include "crystal/maps/difference_map.hpp"

#include <algorithm>
#include <vector>

#include "crystal/maps/peaks.hpp"

namespace braggd {
namespace {

struct AmplitudeDifference {
  const MapReflection* phased{};
  float value{}, variance{};
};

std::vector<AmplitudeDifference> amplitude_differences(const FinishedData& state, const FinishedData& first,
                                                       const FirstMap& map) {
  std::vector<AmplitudeDifference> differences;
  for (const MapReflection& phased : map.reflections) {
    const auto amplitude_in = [&](const FinishedData& data) {
      const auto found =
          std::ranges::lower_bound(data.reflections, phased.index, {}, &FinalReflection::index);
      return found != data.reflections.end() && found->index == phased.index ? found->f_mean : Intensity{};
    };
    const Intensity own = amplitude_in(state), other = amplitude_in(first);
    if (own.sigma > 0 && other.sigma > 0)
      differences.push_back({&phased, own.value - other.value, square(own.sigma) + square(other.sigma)});
  }
  return differences;
}

}  // namespace

std::optional<DifferenceMap> difference_map(const FinishedData& state, const FinishedData& first,
                                            const FinishedData& whole) {
  constexpr double outlier_weight = 0.05;  // the customary value
  const std::vector<AmplitudeDifference> differences = amplitude_differences(state, first, *whole.map);
  double mean_variance = 0, mean_square = 0;
  for (const AmplitudeDifference& each : differences) {
    mean_variance += each.variance / static_cast<double>(differences.size());
    mean_square += square(each.value) / static_cast<double>(differences.size());
  }
  if (!(mean_square > 0)) return std::nullopt;
  DifferenceMap map;
  std::vector<Miller> indices;
  StructureFactors coefficients;
  for (const auto& [phased, value, variance] : differences) {
    const double weight = phased->figure_of_merit /
                          (1 + variance / mean_variance + outlier_weight * square(value) / mean_square);
    map.terms.push_back(
        {phased->index, std::polar(1.0F, std::arg(phased->model)) * static_cast<float>(weight * value)});
    indices.push_back(phased->index);
    coefficients.push_back(map.terms.back().coefficient);
  }
  const CrystalSymmetry symmetry(whole.cell, whole.space_group);
  const auto highest_peaks = [&] {
    const DensityMap density(symmetry, indices, coefficients);
    return peaks_of_map(density, density, whole.map->atoms, symmetry).peaks;
  };
  map.peaks = highest_peaks();
  for (std::complex<float>& each : coefficients) each = -each;
  map.holes = highest_peaks();
  for (MapPeak& hole : map.holes) hole.height_sigma = -hole.height_sigma;
  return map;
}

}  // namespace braggd
