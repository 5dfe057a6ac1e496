#include "crystal/integration/shoebox_accumulator.hpp"

#include "crystal/integration/shoebox_sums.hpp"

namespace braggd {

std::vector<SweepReflection> ShoeboxAccumulator::take(const SummedBlock& block, Lane& lane) {
  constexpr std::size_t between_fadings = 10000;
  for (std::size_t i = 0; i < block.ids.size(); ++i) {
    if (block.predictions[i].sweep < 0) continue;
    const auto entry = open_.try_emplace(open_.end(), block.ids[i], block.predictions[i], ShoeboxSums{});
    add_sums<Solo>(entry->second.second, block.sums[i]);
  }
  std::vector<SweepReflection> whole;
  std::vector<ShoeboxSums> sums;
  std::vector<int> regions;
  std::erase_if(open_, [&](const auto& entry) {
    const auto& [prediction, summed] = entry.second;
    if (prediction.last + prediction.flank >= block.end_frame) return false;
    if (summed.partiality <= 0) return true;
    profiles_.add(summed, prediction.region);
    whole.push_back({prediction});
    sums.push_back(summed);
    regions.push_back(prediction.region);
    return true;
  });
  const std::vector<ShoeboxIntensity> fitted = lane.fit_shoeboxes(sums, regions, profiles_.corrections());
  for (std::size_t i = 0; i < whole.size(); ++i) whole[i].intensity = fitted[i];
  for (since_fading_ += whole.size(); since_fading_ >= between_fadings; since_fading_ -= between_fadings)
    profiles_.fade();
  return whole;
}

std::vector<Observation> observations_of(std::span<const SweepReflection> reflections) {
  constexpr float least_recorded = 0.5F;
  constexpr float least_of_an_overload =
      0.1F;  // losing the strongest reflections does more harm than their error
  constexpr float error_of_the_rest = 0.2F;  // relative, of the part that was not seen
  std::vector<Observation> observations;
  for (const auto& [prediction, seen] : reflections) {
    const bool overloaded = (seen.flags & has_saturated_pixels) != 0 && seen.partiality >= least_recorded;
    if (seen.recorded < (overloaded ? least_of_an_overload : least_recorded) ||
        (seen.flags & lacks_background) != 0 || !(seen.fitted_sigma > 0))
      continue;
    const float factor = prediction.correction / seen.recorded;
    const float sigma = std::hypot(seen.fitted_sigma, error_of_the_rest * (1 - seen.recorded) * seen.fitted);
    observations.push_back({prediction.index, prediction.sweep, prediction.frame, seen.fitted * factor,
                            sigma * factor, prediction.centre, seen.recorded, prediction.correction, 1,
                            factor});
  }
  return observations;
}

}  // namespace braggd
