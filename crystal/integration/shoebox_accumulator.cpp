#include "crystal/integration/shoebox_accumulator.hpp"

#include "crystal/integration/shoebox_sums.hpp"

namespace braggd {

std::vector<SweepReflection> ShoeboxAccumulator::take(const SummedBlock& block, Lane& lane) {
  // Empirical: about 300 reflections for each profile region, of which only the strong ones are learnt from.
  constexpr std::size_t reflections_per_fade = 10000;
  for (std::size_t i = 0; i < block.ids.size(); ++i) {
    if (block.predictions[i].sweep < 0) continue;  // another lattice's reflection, which is not integrated
    const auto entry = open_.try_emplace(open_.end(), block.ids[i], block.predictions[i], ShoeboxSums{});
    add_sums<Solo>(entry->second.second, block.sums[i]);
  }
  std::vector<SweepReflection> completed;
  std::vector<ShoeboxSums> sums;
  std::vector<int> regions;
  std::erase_if(open_, [&](const auto& entry) {
    const auto& [prediction, summed] = entry.second;
    if (prediction.last + prediction.flank >= block.end_frame) return false;
    if (summed.partiality <= 0) return true;  // none of its signal was summed, so it is dropped
    profiles_.add(summed, prediction.region);
    completed.push_back({prediction});
    sums.push_back(summed);
    regions.push_back(prediction.region);
    return true;
  });
  const std::vector<ShoeboxIntensity> fitted = lane.fit_shoeboxes(sums, regions, profiles_.corrections());
  for (std::size_t i = 0; i < completed.size(); ++i) completed[i].intensity = fitted[i];
  for (since_fading_ += completed.size(); since_fading_ >= reflections_per_fade;
       since_fading_ -= reflections_per_fade)
    profiles_.fade();
  return completed;
}

std::vector<Observation> observations_of(std::span<const SweepReflection> reflections) {
  /// Below this fraction, most of the intensity would be extrapolated.
  constexpr float least_recorded = 0.5F;
  // Losing the strongest reflections does more harm than the error of extrapolating them.
  constexpr float least_recorded_if_overloaded = 0.1F;
  constexpr float unrecorded_error = 0.2F;  // the relative error assumed for the extrapolated part
  std::vector<Observation> observations;
  for (const auto& [prediction, measured] : reflections) {
    const bool overloaded =
        (measured.flags & has_saturated_pixels) != 0 && measured.partiality >= least_recorded;
    if (measured.recorded < (overloaded ? least_recorded_if_overloaded : least_recorded) ||
        (measured.flags & lacks_background) != 0 || !(measured.fitted_sigma > 0))
      continue;
    const float factor = prediction.correction / measured.recorded;
    const float sigma =
        std::hypot(measured.fitted_sigma, unrecorded_error * (1 - measured.recorded) * measured.fitted);
    observations.push_back({.index = prediction.index,
                            .sweep = prediction.sweep,
                            .frame = prediction.frame,
                            .intensity = measured.fitted * factor,
                            .sigma = sigma * factor,
                            .centre = prediction.centre,
                            .recorded = measured.recorded,
                            .correction = prediction.correction,
                            .scale = 1,
                            .intensity_per_count = factor});
  }
  return observations;
}

}  // namespace braggd
