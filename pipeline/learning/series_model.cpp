#include "pipeline/learning/series_model.hpp"

#include <algorithm>

#include "crystal/indexing/ice.hpp"
#include "pipeline/advice/decisions.hpp"
#include "pipeline/advice/warnings.hpp"

namespace braggd {
namespace {

// Shadows are found twice: early, because integration waits for the mask, and again with twice the background
// counts.
constexpr int frames_for_first_shadows = 16;
constexpr int frames_for_final_shadows = 32;

/// Whether the background is deep enough to show shadows after `usual_frames`. A faint background needs more
/// frames, up to a limit, since there may be no background at all.
bool shows_shadows(const ShadowFinder& shadows, int usual_frames) {
  constexpr double usual_counts_per_frame = 0.6;  // in a bin, which is 0.04 counts per pixel
  constexpr int longest_wait = 8;                 // times the usual frames
  return shadows.frames() >= usual_frames &&
         (shadows.counts_per_bin() >= usual_counts_per_frame * usual_frames ||
          shadows.frames() >= longest_wait * usual_frames);
}

void learn_read_noise(const FrameUpdate& frame_update, Snapshot& snapshot) {
  if (std::exchange(snapshot.wants_read_noise, false))
    snapshot.thresholds.response.read_noise = frame_update.response.read_noise;
}

}  // namespace

void SeriesModel::abandon() {
  abandoned_ = true;
  processor_.abandon();
}

ModelUpdate SeriesModel::advance(ModelJob job, LatticeSearch& search) {
  ModelUpdate update{*job.snapshot};
  if (abandoned_) return update;
  std::erase_if(job.frame_updates, [](const FrameUpdate& each) { return !each.analysed; });
  frames_analysed_ += std::ssize(job.frame_updates);
  if (!job.frame_updates.empty()) {
    learn_read_noise(job.frame_updates.front(), update.snapshot);
    learn_mask(job, update);
  }
  update.mask_is_rough = !knows_shadows_;
  watch_profiles(job);
  learn_ice(job, update);
  watch_indexing(job, update);
  fractions_.learn(job, update);
  processor_.learn(job, search, update);
  watch_.judge_failures(update, job.last);
  count_lattices(job, update);
  count_overloads(job, update);
  return update;
}

void SeriesModel::learn_mask(const ModelJob& job, ModelUpdate& update) {
  Snapshot& snapshot = update.snapshot;
  for (const FrameUpdate& frame_update : job.frame_updates) {
    hot_pixels_.add(frame_update.specks);
    if (snapshot.wants_background) shadows_.add(frame_update.background_bins, frame_update.response);
  }
  const std::vector<std::pair<int, int>> hot = hot_pixels_.take_hot_pixels();
  const bool judges_shadows =
      snapshot.wants_background && snapshot.geometry &&
      (job.last ? processor_.integrates() : shows_shadows(shadows_, frames_for_first_shadows));
  const auto shows_pixels = [](const FrameUpdate& frame_update) {
    return frame_update.invalid_pixels.has_value();
  };
  if (hot.empty() && !judges_shadows && std::ranges::none_of(job.frame_updates, shows_pixels)) return;

  PixelMask mask = *snapshot.mask;
  for (const FrameUpdate& frame_update : job.frame_updates) {
    if (!frame_update.invalid_pixels) continue;
    std::ranges::transform(mask.working.words, frame_update.invalid_pixels->words, mask.working.words.begin(),
                           [](std::uint32_t before, std::uint32_t invalid) { return before | ~invalid; });
  }
  int newly_hot = 0;
  for (const auto& [x, y] : hot) {
    newly_hot += mask.masked.view().at(x, y) ? 0 : 1;
    mask.masked.set(x, y);
  }
  if (newly_hot > 0) update.advice.push_back(hot_pixels_warning(newly_hot));
  if (judges_shadows) {
    shadows_.mark(*snapshot.geometry, /*may_move=*/snapshot.keep == Keep::rotation_frames, mask.masked);
    smooth_ice_ |= rings_in_background(shadows_.radial_background(*snapshot.geometry, mask.masked));
    knows_shadows_ = true;
    snapshot.wants_background = !shows_shadows(shadows_, frames_for_final_shadows);
    if (!snapshot.wants_background) shadows_ = {};
  }
  // An unchanged mask is kept, so that GPUs need not fetch it again.
  if (mask.masked != snapshot.mask->masked || mask.working != snapshot.mask->working) {
    snapshot.mask = std::make_shared<const PixelMask>(std::move(mask));
  }
}

/// Looks for smooth rings in the radial profiles, all through the series, since ice may show only at some
/// angles.
void SeriesModel::watch_profiles(const ModelJob& job) {
  constexpr int frames_at_once = 32;  // enough to even out the reflections that were too weak to be spots
  for (const FrameUpdate& frame_update : job.frame_updates) {
    const std::vector<RadialSum>& sums = frame_update.radial_sums;
    if (sums.empty()) continue;
    if (profiled_frames_ == 0)
      profiles_ = {job.snapshot->radial_shells.width, std::vector<double>(sums.size()),
                   std::vector<double>(sums.size())};
    const PixelResponse& response = frame_update.response;
    for (std::size_t i = 0; i < sums.size(); ++i) {
      const double pixels = static_cast<double>(sums[i].weight) / unit_radial_weight;
      profiles_.counts[i] += static_cast<double>(sums[i].counts) / response.gain +
                             pixels * square(response.read_noise / response.gain);
      profiles_.pixels[i] += pixels;
    }
    if (++profiled_frames_ < frames_at_once) continue;
    smooth_ice_ |= rings_in_background(profiles_);
    profiled_frames_ = 0;
  }
}

void SeriesModel::learn_ice(const ModelJob& job, ModelUpdate& update) {
  for (const FrameUpdate& frame_update : job.frame_updates)
    frames_with_ice_ += frame_update.ice_rings.any() ? 1 : 0;
  // A ring that shows on a third of a job's frames is excluded from later frames too, where it may be too
  // faint to recognise. A single frame may show a ring by chance.
  constexpr int min_frames_with_ring = 2;
  constexpr int ring_on_one_frame_in = 3;
  for (std::size_t ring = 0; ring < update.snapshot.ice_rings.size() && !job.frame_updates.empty(); ++ring) {
    const auto frames = std::ranges::count_if(
        job.frame_updates, [&](const FrameUpdate& frame_update) { return frame_update.ice_rings[ring]; });
    update.snapshot.ice_rings[ring] =
        frames >= min_frames_with_ring && ring_on_one_frame_in * frames >= std::ssize(job.frame_updates);
  }
  // Empirical: 5 % of the frames, since ice may show at only some angles, but not a few chance detections.
  constexpr int min_icy_frames = 3;
  constexpr int icy_one_frame_in = 20;
  const bool is_icy = smooth_ice_.any() || (frames_with_ice_ >= min_icy_frames &&
                                            icy_one_frame_in * frames_with_ice_ >= frames_analysed_);
  // Ice that shows in some rings is in all of them, if too faintly to prove.
  if (is_icy) update.snapshot.ice_background.set();
  const bool mostly_icy = 2 * frames_with_ice_ > frames_analysed_;  // decides for a series of a few frames
  if (is_icy || (job.last && mostly_icy)) update.advice.push_back(ice_warning(frames_with_ice_));
}

void SeriesModel::watch_indexing(const ModelJob& job, ModelUpdate& update) {
  for (const FrameUpdate& frame_update : job.frame_updates) watch_.add(frame_update);
  watch_.judge_cell(update, job.last);
  update.cell_was_wrong = watch_.cell_was_wrong();
}

void SeriesModel::count_lattices(const ModelJob& job, ModelUpdate& update) {
  for (const FrameUpdate& frame_update : job.frame_updates) {
    frames_indexed_ += frame_update.lattices > 0 ? 1 : 0;
    frames_with_more_lattices_ += frame_update.lattices > 1 ? 1 : 0;
  }
  // Empirical: a quarter of the indexed frames, since an occasional second crystal is normal in a serial run.
  constexpr int min_frames = 3;
  constexpr int one_frame_in = 4;
  const bool often = frames_with_more_lattices_ >= min_frames &&
                     one_frame_in * frames_with_more_lattices_ >= frames_indexed_;
  const bool mostly = 2 * frames_with_more_lattices_ > frames_indexed_;  // decides for a very short series
  if (often || (job.last && mostly)) {
    update.advice.push_back(second_lattice_warning(frames_with_more_lattices_, frames_indexed_));
  }
}

void SeriesModel::count_overloads(const ModelJob& job, ModelUpdate& update) {
  for (const FrameUpdate& frame_update : job.frame_updates) overloads_.add(frame_update.overloads);
  for (Advice& advice : overload_advice(overloads_, settings_)) update.advice.push_back(std::move(advice));
}

}  // namespace braggd
