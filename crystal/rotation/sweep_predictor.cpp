#include "crystal/rotation/sweep_predictor.hpp"

#include <algorithm>

#include "crystal/indexing/ice.hpp"
#include "crystal/integration/profile_learner.hpp"
#include "crystal/integration/spot_ellipse.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

constexpr float slip_tolerance = 0.08F;  // a crystal that turns further in one sector counts as another
constexpr float rocking_sigmas = 4;

/// The same lattice as `a_matrix`, on the axes of `earlier`.
std::optional<Mat3> on_axes_of(const Mat3& earlier, const Mat3& a_matrix) {
  const Mat3 axes = dual(a_matrix);
  if (!is_same_lattice(axes, dual(earlier), slip_tolerance)) return std::nullopt;
  return dual(axes * nearest_whole(transposed(a_matrix) * dual(earlier)));
}

Experiment shifted(Experiment experiment, PixelPosition shift_px) {
  Detector& detector = experiment.geometry.detector;
  detector.pose.origin_mm = lab_position_mm(detector, shift_px);
  return experiment;
}

int region_of(const Crossing& crossing, PixelPosition beam, float reach) {
  const float turns =
      std::atan2(crossing.centre.y - beam.y, crossing.centre.x - beam.x) / (2 * std::numbers::pi_v<float>)+1;
  const int shell =
      std::min(static_cast<int>(crossing.inverse_d / reach * (profile_shells + 1)), profile_shells - 1);
  return shell * azimuth_sectors + static_cast<int>(turns * azimuth_sectors) % azimuth_sectors;
}

}  // namespace

SweepPredictor::SweepPredictor(double step_rad, float polarisation)
    : polarisation_(polarisation),
      reach_frames_(
          std::max(2, static_cast<int>(std::min(shoebox_reach_deg / std::fabs(degrees(step_rad)), 1e6)))) {}

Sector SweepPredictor::with_own_crystal_first(Sector sector) {
  for (Sector::Crystal& crystal : sector.crystals) {
    const auto same =
        latest_ ? on_axes_of(latest_->crystals.front().a_matrix, crystal.a_matrix) : std::nullopt;
    if (!same) continue;
    crystal.a_matrix = *same;
    std::swap(crystal, sector.crystals.front());
    return sector;
  }
  sweeps_.push_back({sector.crystals.front().a_matrix, sector.experiment.geometry,
                     sector.experiment.goniometer, sector.first_frame});
  joins_latest_ = false;
  return sector;
}

std::vector<PredictedReflection> SweepPredictor::predict(const Sector& sector,
                                                         std::span<const SpotsOnFrame> frames, bool icy) {
  std::vector<PredictedReflection> predictions;
  if (sector.crystals.empty()) {
    joins_latest_ = false;
  } else {
    const bool is_first = !latest_;
    latest_ = with_own_crystal_first(sector);
    std::int64_t from = sector.first_frame - reach_frames_;
    joins_latest_ &= end_frame_ >= from;
    if (!is_first) from = std::max(from, end_frame_);
    predictions = passages_in(*latest_, from, sector.end_frame, icy, frames);
    joins_latest_ = true;
  }
  end_frame_ = sector.end_frame;
  return predictions;
}

std::vector<PredictedReflection> SweepPredictor::predict_rest(std::int64_t end_frame, bool icy) {
  if (!joins_latest_) return {};
  return passages_in(*latest_, end_frame_, std::min(end_frame, end_frame_ + reach_frames_) + reach_frames_,
                     icy, {});
}

std::vector<PredictedReflection> SweepPredictor::passages_in(const Sector& sector, std::int64_t from,
                                                             std::int64_t to, bool icy,
                                                             std::span<const SpotsOnFrame> frames) {
  // Two sectors' models differ a little, so the seam is searched again for what the earlier one put beyond
  // it.
  const double seam = joins_latest_ ? reach_frames_ / 4.0 : 0;
  reach_ = reach_of(sector.experiment.geometry);
  std::vector<PredictedReflection> predictions;
  for (const Sector::Crystal& crystal : sector.crystals) {
    const bool own = &crystal == &sector.crystals.front();
    const Experiment experiment = shifted(sector.experiment, crystal.shift_px);
    std::vector<Crossing> crossings = find_crossings(
        experiment, crystal.a_matrix, static_cast<double>(from) - (own ? seam : 0), static_cast<double>(to));
    if (own) learner_.add_sector(experiment, crystal.a_matrix, crossings, frames);
    if (!learner_.widths()) return {};
    for (const Crossing& crossing : crossings) {
      const auto is_same = [&](const Crossing& earlier) {
        return std::fabs(earlier.frame - crossing.frame) < 2 * seam;
      };
      if (own && std::ranges::any_of(std::ranges::equal_range(at_seam_, crossing.index, {}, &Crossing::index),
                                     is_same))
        continue;
      PredictedReflection& prediction =
          predictions.emplace_back(passage_of(crossing, experiment, icy && own));
      prediction.sweep = own ? static_cast<int>(sweeps_.size()) - 1 : -1;
    }
    if (!own) continue;
    std::erase_if(crossings,
                  [&](const Crossing& each) { return each.frame < static_cast<double>(to - reach_frames_); });
    at_seam_ = std::move(crossings);
  }
  Sweep& sweep = sweeps_.back();
  if (!frames.empty()) sweep.frames = to - sweep.first_frame;
  sweep.mosaicity_rad = learner_.widths()->mosaic_rad;
  return predictions;
}

PredictedReflection SweepPredictor::passage_of(const Crossing& crossing, const Experiment& experiment,
                                               bool icy) const {
  const SpotWidths& widths = *learner_.widths();
  const Geometry& geometry = experiment.geometry;
  PredictedReflection prediction{.index = crossing.index,
                                 .centre = crossing.centre,
                                 .shape = shape_at(widths.shape, crossing.centre),
                                 .frame = static_cast<float>(crossing.frame),
                                 .sigma_frames = widths.sigma_frames(crossing.inverse_d, crossing.speed),
                                 .region = region_of(crossing, widths.shape.centre, reach_),
                                 .correction = intensity_correction(experiment, polarisation_, crossing.ray)};
  const double half = std::min<double>(rocking_sigmas * prediction.sigma_frames, reach_frames_);
  prediction.first = static_cast<int>(std::floor(crossing.frame - half));
  prediction.last = static_cast<int>(std::floor(crossing.frame + half));

  const float pixel =
      geometry.detector.pixel_fast_mm / (distance_mm(geometry.detector) * geometry.wavelength);
  if (icy &&
      touches_ice_ring(crossing.inverse_d, pixel * std::sqrt(prediction.shape.xx + prediction.shape.yy)))
    prediction.flank =
        std::min(prediction.last - prediction.first + 2, static_cast<int>(reach_frames_ - half));
  return prediction;
}

void SweepPredictor::refine_sweep(const Mat3& a_matrix, const Experiment& experiment) {
  const auto same = latest_ ? on_axes_of(latest_->crystals.front().a_matrix, a_matrix) : std::nullopt;
  if (!same) return;
  sweeps_.back().a_matrix = *same;
  sweeps_.back().geometry = experiment.geometry;
}

}  // namespace braggd
