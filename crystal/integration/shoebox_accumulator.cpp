#include "crystal/integration/shoebox_accumulator.hpp"

#include <algorithm>
#include <optional>

#include "crystal/integration/shoebox_sums.hpp"

namespace braggd {
namespace {

void add_shoebox_sums(ShoeboxSums& total, const ShoeboxSums& part) {
  for (int i = 0; i < profile_levels; ++i) {
    add_pool<Solo>(total.levels[i], part.levels[i], /*gain=*/1);
    total.flanks[i].counts += part.flanks[i].counts;
    total.flanks[i].pixels += part.flanks[i].pixels;
  }
  total.ring_counts += part.ring_counts;
  total.ring_pixels += part.ring_pixels;
  total.partiality += part.partiality;
  total.flags |= part.flags;
  total.saturated_levels |= part.saturated_levels;
}

}  // namespace

/// `shoeboxes` are those of the block's predictions. A neighbour's prior is from its frames so far, which
/// include all those that it shares.
void ShoeboxAccumulator::add_overlaps(const SummedBlock& block, std::span<Shoebox* const> shoeboxes) {
  const ShoeboxPlan& plan = block.plan;
  std::vector<std::optional<AmplitudePrior>> priors(shoeboxes.size());
  for (std::size_t i = 0; i < shoeboxes.size(); ++i) {
    std::vector<Overlap>& overlaps = shoeboxes[i]->overlaps;
    for (int place = plan.first_overlap[i]; place < plan.first_overlap[i + 1]; ++place) {
      const int other = plan.neighbours[plan.first_neighbour[i] + place - plan.first_overlap[i]];
      const OverlapSums& part = block.sums.overlaps[place];
      auto overlap = std::ranges::find(overlaps, block.ids[other], &Overlap::id);
      if (overlap == overlaps.end()) {
        if (std::ranges::all_of(part, [](const PixelPool& pool) { return pool.pixels == 0; })) continue;
        overlap = overlaps.insert(overlap, {block.ids[other]});
      }
      for (std::size_t pool = 0; pool < part.size(); ++pool)
        add_pool<Solo>(overlap->sums.at(pool), part.at(pool), /*gain=*/1);
      overlap->profile = &profile_of(shoeboxes[other]->prediction);
      if (!priors[other]) priors[other] = amplitude_prior(shoeboxes[other]->sums, *overlap->profile);
      overlap->prior = *priors[other];
    }
  }
}

ShoeboxIntensity ShoeboxAccumulator::fit(const Shoebox& shoebox) {
  const Profile& profile = profile_of(shoebox.prediction);
  Overlaps overlaps;
  for (const Overlap& each : shoebox.overlaps)
    overlaps.add(each.sums, each.prior, *each.profile, shoebox.sums, profile);
  return fit_shoebox(shoebox.sums, profile, overlaps);
}

std::vector<SweepReflection> ShoeboxAccumulator::fit_and_learn(std::span<const Shoebox* const> shoeboxes) {
  std::vector<SweepReflection> reflections;
  reflections.reserve(shoeboxes.size());
  for (const Shoebox* shoebox : shoeboxes) {
    reflections.push_back({shoebox->prediction, fit(*shoebox)});
    profiles_[shoebox->prediction.sweep].add(shoebox->prediction, shoebox->sums,
                                             reflections.back().intensity);
  }
  for (auto& [sweep, learner] : profiles_) learner.update();
  // While the profiles are rough, these reflections have just improved them enough to be fitted again.
  for (std::size_t i = 0; i < shoeboxes.size(); ++i) {
    if (profiles_[shoeboxes[i]->prediction.sweep].is_rough()) reflections[i].intensity = fit(*shoeboxes[i]);
  }
  return reflections;
}

std::vector<SweepReflection> ShoeboxAccumulator::take(const SummedBlock& block) {
  // This is the longest step of a rotation that cannot be shared among threads, so the map is walked only
  // once. The block's ids must be in rising order.
  std::vector<Shoebox*> summed;
  summed.reserve(block.ids.size());
  std::vector<decltype(open_)::iterator> ended;
  std::vector<const Shoebox*> complete;
  const auto note_if_ended = [&](auto entry) {
    const Shoebox& shoebox = entry->second;
    if (shoebox.prediction.last + shoebox.prediction.flank >= block.end_frame) return;
    ended.push_back(entry);
    // A shoebox with no partiality had none of its signal frames summed.
    if (shoebox.sums.partiality > 0) complete.push_back(&shoebox);
  };
  auto next = open_.begin();
  for (std::size_t i = 0; i < block.ids.size(); ++i) {
    for (; next != open_.end() && next->first < block.ids[i]; ++next) note_if_ended(next);
    const auto entry = open_.try_emplace(next, block.ids[i], block.plan.predictions[i]);
    add_shoebox_sums(entry->second.sums, block.sums.shoeboxes[i]);
    summed.push_back(&entry->second);
    note_if_ended(entry);
    next = std::next(entry);
  }
  for (; next != open_.end(); ++next) note_if_ended(next);
  add_overlaps(block, summed);

  std::vector<SweepReflection> reflections = fit_and_learn(complete);
  std::vector<RingBackground> rings;
  for (std::size_t i = 0; i < complete.size(); ++i)
    rings.push_back({&reflections[i], complete[i]->sums.ring_counts, complete[i]->sums.ring_pixels});
  shadows_.flag(rings);
  for (const auto entry : ended) open_.erase(entry);
  std::erase_if(reflections, [](const SweepReflection& each) { return each.prediction.sweep < 0; });
  return reflections;
}

std::vector<Observation> observations_of(std::span<const SweepReflection> reflections) {
  /// Below this fraction, most of the intensity would be extrapolated.
  constexpr float least_recorded = 0.5F;
  // An overload loses its centre, and its wings extrapolate better than one side of a spot does. Losing the
  // strongest reflections also does more harm than their error.
  constexpr float largest_profile_error = 0.4F;
  constexpr float unrecorded_error = 0.2F;  // the relative error assumed for a side that is cut off

  std::vector<Observation> observations;
  for (const auto& [prediction, measured] : reflections) {
    const bool only_overloaded =
        (measured.flags & (has_saturated_pixels | has_masked_pixels)) == has_saturated_pixels;
    const float uncut = only_overloaded ? measured.partiality : measured.recorded;
    if (uncut < least_recorded || (measured.flags & (lacks_background | is_shadowed)) != 0 ||
        !(measured.fitted_sigma > 0) || measured.profile_error > largest_profile_error)
      continue;
    const float factor = prediction.correction / measured.recorded;
    const float relative_error = std::hypot(measured.profile_error, unrecorded_error * (1 - uncut));
    observations.push_back(
        {.index = prediction.index,
         .sweep = prediction.sweep,
         .frame = prediction.frame,
         .intensity = measured.fitted * factor,
         .sigma = std::hypot(measured.fitted_sigma, relative_error * measured.fitted) * factor,
         .centre = prediction.centre,
         .recorded = measured.recorded,
         .correction = prediction.correction,
         .scale = 1,
         .intensity_per_count = factor});
  }
  return observations;
}

}  // namespace braggd
