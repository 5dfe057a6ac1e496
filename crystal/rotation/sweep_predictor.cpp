#include "crystal/rotation/sweep_predictor.hpp"

#include <algorithm>

#include "crystal/indexing/ice.hpp"
#include "crystal/integration/profile_learner.hpp"
#include "crystal/integration/spot_ellipse.hpp"
#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// If an axis moves by more than this fraction of its length between sectors, which is a slip of about 4.6
/// degrees, the crystal counts as a different one.
constexpr float slip_tolerance = 0.08F;
/// A shoebox spans this many standard deviations of the rocking curve on each side, to take in its tails.
constexpr float rocking_sigmas = 4;

/// The same lattice as `a_matrix`, on the axes of `earlier`.
std::optional<Mat3> on_axes_of(const Mat3& earlier, const Mat3& a_matrix) {
  const Mat3 axes = dual(a_matrix);
  if (!is_same_lattice(axes, dual(earlier), slip_tolerance)) return std::nullopt;
  return dual(axes * nearest_whole(transposed(a_matrix) * dual(earlier)));
}

/// `shoebox_reach_deg` in frames.
int shoebox_reach_frames(double step_rad) {
  constexpr int fewest_frames = 2;     // even with wide frames, a reflection can span its neighbours
  constexpr double most_frames = 1e6;  // keeps a tiny oscillation from overflowing an int
  return std::max(fewest_frames,
                  static_cast<int>(std::min(shoebox_reach_deg / std::fabs(degrees(step_rad)), most_frames)));
}

Experiment shifted(Experiment experiment, PixelPosition shift_px) {
  Detector& detector = experiment.geometry.detector;
  detector.pose.origin_mm = lab_position_mm(detector, shift_px);
  return experiment;
}

/// The region of the detector whose reference profile a crossing uses. A crossing is one passage of a lattice
/// point through the Ewald sphere. The outermost shell is twice as wide in 1/d as the others, because only
/// the detector's corners reach its outer part.
int region_of(const Crossing& crossing, PixelPosition beam, float max_inverse_d) {
  // One turn is added to make the azimuth positive.
  const float azimuth_turns =
      std::atan2(crossing.centre.y - beam.y, crossing.centre.x - beam.x) / (2 * std::numbers::pi_v<float>)+1;
  const int shell = std::min(static_cast<int>(crossing.inverse_d / max_inverse_d * (profile_shells + 1)),
                             profile_shells - 1);
  return shell * profile_azimuths + static_cast<int>(azimuth_turns * profile_azimuths) % profile_azimuths;
}

}  // namespace

SweepPredictor::SweepPredictor(double step_rad, float polarisation)
    : polarisation_(polarisation), reach_frames_(shoebox_reach_frames(step_rad)) {}

Sector SweepPredictor::with_integrated_crystal_first(Sector sector) {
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
    latest_ = with_integrated_crystal_first(sector);
    std::int64_t from = sector.first_frame - reach_frames_;
    joins_latest_ &= end_frame_ >= from;
    if (!is_first) from = std::max(from, end_frame_);
    predictions = predict_range(*latest_, from, sector.end_frame, icy, frames);
    joins_latest_ = true;
  }
  end_frame_ = sector.end_frame;
  return predictions;
}

std::vector<PredictedReflection> SweepPredictor::predict_rest(std::int64_t end_frame, bool icy) {
  if (!joins_latest_) return {};
  return predict_range(*latest_, end_frame_, std::min(end_frame, end_frame_ + reach_frames_) + reach_frames_,
                       icy, /*frames=*/{});
}

std::vector<PredictedReflection> SweepPredictor::predict_range(const Sector& sector, std::int64_t from,
                                                               std::int64_t to, bool icy,
                                                               std::span<const SpotsOnFrame> frames) {
  // The seam is the overlap of two ranges. It is about 1 degree, well above the models' disagreement.
  constexpr double seams_per_reach = 4.0;
  // Two sectors' models differ slightly, so a reflection near their boundary could be missed by both. The
  // last frames of the previous range are therefore searched again, and reflections already predicted are
  // skipped.
  const double seam_frames = joins_latest_ ? reach_frames_ / seams_per_reach : 0;
  max_inverse_d_ = max_inverse_d_of(sector.experiment.geometry);
  std::vector<PredictedReflection> predictions;
  for (const Sector::Crystal& crystal : sector.crystals) {
    const bool is_integrated = &crystal == &sector.crystals.front();
    const Experiment experiment = shifted(sector.experiment, crystal.shift_px);
    std::vector<Crossing> crossings = find_crossings(
        experiment, crystal.a_matrix, static_cast<double>(from) - (is_integrated ? seam_frames : 0),
        static_cast<double>(to));
    if (is_integrated) learner_.add_sector(experiment, crystal.a_matrix, crossings, frames);
    // No shoebox can be sized until the spots' widths have been measured.
    if (!learner_.widths()) return {};
    for (const Crossing& crossing : crossings) {
      const auto is_same = [&](const Crossing& earlier) {
        return std::fabs(earlier.frame - crossing.frame) < 2 * seam_frames;
      };
      if (is_integrated &&
          std::ranges::any_of(std::ranges::equal_range(at_seam_, crossing.index, {}, &Crossing::index),
                              is_same))
        continue;
      PredictedReflection& prediction =
          predictions.emplace_back(prediction_of(crossing, experiment, icy && is_integrated));
      prediction.sweep = is_integrated ? static_cast<int>(sweeps_.size()) - 1 : -1;
    }
    if (!is_integrated) continue;
    std::erase_if(crossings,
                  [&](const Crossing& each) { return each.frame < static_cast<double>(to - reach_frames_); });
    at_seam_ = std::move(crossings);
  }
  Sweep& sweep = sweeps_.back();
  if (!frames.empty()) sweep.frames = to - sweep.first_frame;
  sweep.mosaicity_rad = learner_.widths()->mosaic_rad;
  return predictions;
}

PredictedReflection SweepPredictor::prediction_of(const Crossing& crossing, const Experiment& experiment,
                                                  bool icy) const {
  const SpotWidths& widths = *learner_.widths();
  const Geometry& geometry = experiment.geometry;
  PredictedReflection prediction{.index = crossing.index,
                                 .centre = crossing.centre,
                                 .shape = shape_at(widths.shape, crossing.centre),
                                 .frame = static_cast<float>(crossing.frame),
                                 .sigma_frames = widths.sigma_frames(crossing.inverse_d, crossing.speed),
                                 .region = region_of(crossing, widths.shape.centre, max_inverse_d_),
                                 .correction = intensity_correction(experiment, polarisation_, crossing.ray)};
  const double half_frames = std::min<double>(rocking_sigmas * prediction.sigma_frames, reach_frames_);
  prediction.first = static_cast<int>(std::floor(crossing.frame - half_frames));
  prediction.last = static_cast<int>(std::floor(crossing.frame + half_frames));

  const float inverse_d_per_px =
      geometry.detector.pixel_fast_mm / (distance_mm(geometry.detector) * geometry.wavelength);
  // Each flank is one frame longer than the signal, as far as the shoebox's reach allows.
  if (icy && touches_ice_ring(crossing.inverse_d,
                              inverse_d_per_px * std::sqrt(prediction.shape.xx + prediction.shape.yy)))
    prediction.flank =
        std::min(prediction.last - prediction.first + 2, static_cast<int>(reach_frames_ - half_frames));
  return prediction;
}

void SweepPredictor::refine_sweep(const Mat3& a_matrix, const Experiment& experiment) {
  const auto same = latest_ ? on_axes_of(latest_->crystals.front().a_matrix, a_matrix) : std::nullopt;
  if (!same) return;
  sweeps_.back().a_matrix = *same;
  sweeps_.back().geometry = experiment.geometry;
}

}  // namespace braggd
