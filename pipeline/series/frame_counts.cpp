#include "pipeline/series/frame_counts.hpp"

#include <algorithm>

namespace braggd {

void RunningQuantiles::add(double value) {
  ++hundredths_[std::llround(100 * value)];
  ++count_;
}

double RunningQuantiles::quantile(double share) const {
  std::int64_t below = 0;
  for (const auto& [hundredths, count] : hundredths_) {
    below += count;
    if (static_cast<double>(below) >= share * static_cast<double>(count_))
      return static_cast<double>(hundredths) / 100;
  }
  return 0;
}

Distribution RunningQuantiles::distribution() const {
  // enough to show a second peak, and few enough for every progress message
  constexpr std::int64_t bins = 25;
  // The histogram spans the central 99 % of the values, so that outliers do not stretch it. Outliers go into
  // the end bins.
  constexpr double lowest_quantile = 0.005;
  constexpr double highest_quantile = 0.995;
  const std::int64_t least = std::llround(100 * quantile(lowest_quantile));
  const std::int64_t range = std::llround(100 * quantile(highest_quantile)) - least;
  // In hundredths. The bins are just wide enough to cover the range, and are centred on it. The edges lie
  // half a hundredth lower, since the values were rounded.
  const std::int64_t width = range / bins + 1;
  const std::int64_t first = least - (bins * width - range - 1) / 2;
  Distribution distribution{.lower_quartile = quantile(0.25),
                            .median = quantile(0.5),
                            .upper_quartile = quantile(0.75),
                            .first_edge = (static_cast<double>(first) - 0.5) / 100,
                            .bin_width = static_cast<double>(width) / 100,
                            .counts = std::vector<std::int64_t>(bins)};
  for (const auto& [hundredths, count] : hundredths_)
    distribution.counts[std::clamp<std::int64_t>((hundredths - first) / width, 0, bins - 1)] += count;
  return distribution;
}

void FrameCounts::add_recent(const FrameResult& frame) {
  // The recent rates cover about 1,000 frames: enough to measure a hit rate of a few percent, and few enough
  // to follow a change in the sample.
  constexpr int frames_per_block = 100;
  constexpr std::size_t recent_blocks = 10;
  Counts& counts = recent_[frame.number / frames_per_block];
  counts = {counts.frames + 1, counts.hits + (frame.hit ? 1 : 0),
            counts.indexed + (frame.crystals.empty() ? 0 : 1)};
  if (recent_.size() > recent_blocks) recent_.erase(recent_.begin());
}

void FrameCounts::add_fit(const FrameResult& frame) {
  double indexed = 0;
  for (const IndexedCrystal& crystal : frame.crystals) indexed += crystal.lattice.indexed_spots;
  explained_.add(std::min(indexed / std::max(frame.spots_no_ice, 1), 1.0));
  residual_.add(frame.crystals.front().lattice.rmsd_px / frame.spot_radius_px);
}

void FrameCounts::add(const FrameResult& frame) {
  ++totals_.frames.at(static_cast<std::size_t>(frame.status));
  totals_.hits += frame.hit ? 1 : 0;
  totals_.shed += frame.shed != Shed::nothing ? 1 : 0;
  if (frame.status == FrameStatus::ok) add_recent(frame);
  if (frame.resolution) resolution_.add(*frame.resolution);
  if (frame.crystals.empty()) return;
  ++totals_.indexed;
  add_fit(frame);
  const Lattice& lattice = frame.crystals.front().lattice;
  for (std::size_t i = 0; i < lattice.cell.size(); ++i) cells_[lattice.bravais].at(i).add(lattice.cell.at(i));
}

SeriesTotals FrameCounts::totals() const {
  SeriesTotals totals = totals_;
  if (resolution_.count() > 0) totals.resolution = resolution_.quantile(0.5);
  if (explained_.count() > 0) totals.fit = {explained_.quantile(0.5), residual_.quantile(0.5)};
  Counts recent;
  for (const auto& [block, counts] : recent_)
    recent = {recent.frames + counts.frames, recent.hits + counts.hits, recent.indexed + counts.indexed};
  if (recent.frames > 0) totals.recent = {recent.hits / recent.frames, recent.indexed / recent.frames};
  const auto commonest =
      std::ranges::max_element(cells_, {}, [](const auto& entry) { return entry.second[0].count(); });
  if (commonest != cells_.end()) {
    totals.bravais = commonest->first;
    std::ranges::transform(commonest->second, std::back_inserter(totals.cell_distribution),
                           &RunningQuantiles::distribution);
    std::ranges::transform(totals.cell_distribution, totals.cell.emplace().begin(), &Distribution::median);
  }
  return totals;
}

}  // namespace braggd
