#include "crystal/rotation/lattice_predictor.hpp"

#include <algorithm>
#include <numbers>

#include "crystal/indexing/ice.hpp"
#include "crystal/integration/shoebox_slice.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

/// Two sectors' models differ slightly, so a reflection near their boundary could be missed by both. The last
/// frames of the previous range, its seam, are therefore searched again. The seam is about 1 degree, which is
/// well above the models' disagreement.
double seam_frames(int reach_frames) { return reach_frames / 4.0; }

/// How many sigmas of its core a rocking curve needs on each side, to lose no more than 0.1 % of its counts.
float rocking_sigmas(float tail_share) {
  constexpr float core_sigmas = 4;
  // Three sigmas from its centre, a Gaussian's two tails hold a quarter of its relative height.
  constexpr float lost_height = 4 * 0.001F;
  return std::max(core_sigmas, rocking_tail_width * std::sqrt(2 * std::log(tail_share / lost_height)));
}

}  // namespace

std::vector<PredictedReflection> LatticePredictor::predict(const Sector& sector,
                                                           const Sector::Crystal& crystal,
                                                           std::span<const SpotsOnFrame> frames,
                                                           const OtherLattices& others,
                                                           const PredictionSettings& settings) {
  a_matrix_ = crystal.a_matrix;
  experiment_ = sector.experiment;
  Detector& detector = experiment_.geometry.detector;
  detector.pose.origin_mm = lab_position_mm(detector, crystal.shift_px);
  std::vector<Crossing> crossings =
      crossings_in(std::max(sector.first_frame - settings.reach_frames, end_frame_), sector.end_frame,
                   settings.reach_frames);
  learner_.add_sector(experiment_, a_matrix_, crossings, frames, others);
  return predictions_of(std::move(crossings), sector.end_frame, settings);
}

std::vector<PredictedReflection> LatticePredictor::predict_beyond(std::int64_t to,
                                                                  const PredictionSettings& settings) {
  return predictions_of(crossings_in(end_frame_, to, settings.reach_frames), to, settings);
}

std::vector<Crossing> LatticePredictor::crossings_in(std::int64_t from, std::int64_t to,
                                                     int reach_frames) const {
  return find_crossings(experiment_, a_matrix_,
                        static_cast<double>(from) - (from == end_frame_ ? seam_frames(reach_frames) : 0),
                        static_cast<double>(to));
}

std::vector<PredictedReflection> LatticePredictor::predictions_of(std::vector<Crossing> crossings,
                                                                  std::int64_t to,
                                                                  const PredictionSettings& settings) {
  // No shoebox can be sized until the spots' widths have been measured.
  if (!widths()) return {};
  const float max_inverse_d = max_inverse_d_of(experiment_.geometry);
  const auto was_predicted = [&](const Crossing& crossing) {
    return std::ranges::any_of(std::ranges::equal_range(at_seam_, crossing.index, {}, &Crossing::index),
                               [&](const Crossing& earlier) {
                                 return std::fabs(earlier.frame - crossing.frame) <
                                        2 * seam_frames(settings.reach_frames);
                               });
  };
  constexpr std::size_t crossings_a_share = 1024;
  auto predictions = gather_ranges<PredictedReflection>(
      crossings.size(), crossings_a_share,
      [&](std::size_t first, std::size_t end, std::vector<PredictedReflection>& own) {
        for (const Crossing& crossing : std::span(crossings).subspan(first, end - first)) {
          if (!was_predicted(crossing)) own.push_back(prediction_of(crossing, max_inverse_d, settings));
        }
      });
  std::erase_if(crossings, [&](const Crossing& each) {
    return each.frame < static_cast<double>(to - settings.reach_frames);
  });
  at_seam_ = std::move(crossings);
  end_frame_ = to;
  return predictions;
}

PredictedReflection LatticePredictor::prediction_of(const Crossing& crossing, float max_inverse_d,
                                                    const PredictionSettings& settings) const {
  const SpotWidths& widths = *learner_.widths();
  // The azimuth is taken along the reference plane's edges, so that it goes on from one panel to the next.
  const auto [from_beam, x, y] = crossing.place;
  PredictedReflection prediction{
      .index = crossing.index,
      .sweep = sweep_,
      .centre = crossing.centre,
      .shape = shape_at(widths.shape, crossing.place),
      .frame = static_cast<float>(crossing.frame),
      .sigma_frames = widths.sigma_frames(crossing),
      .tail_share = widths.tail_share,
      .slide_px = widths.learnt_slide(slide_of(experiment_, crossing)),
      .radius = crossing.inverse_d / max_inverse_d,
      .azimuth =
          std::atan2(-(from_beam.x * y.x + from_beam.y * y.y), -(from_beam.x * x.x + from_beam.y * x.y)) /
          (2 * std::numbers::pi_v<float>)+0.5F,
      .correction = intensity_correction(experiment_, settings.polarisation, crossing.ray),
      .from_beam = from_beam,
      .panel = panel_box_at(GeometryView(experiment_.geometry).panels, crossing.centre)};
  const auto reach = static_cast<float>(settings.reach_frames);
  if (widths.second_share > 0) {
    const TurnResponse response(experiment_, crossing);
    const Vec3 offset = response.to(learner_.offset_rad());
    const Vec3 split = response.to(widths.split_rad);
    prediction.centre = {crossing.centre.x + offset.x, crossing.centre.y + offset.y};
    prediction.frame += std::clamp(offset.z, -reach, reach);
    prediction.second = {widths.second_share, {split.x, split.y}, split.z};
  }
  // A reflection on an ice ring keeps part of the reach for its flanks, which are up to twice as long as it.
  // However wide the frames are, each flank has at least one.
  constexpr float signal_share_of_reach = 0.75F;
  const bool is_icy = touches_ice_ring(settings.ice, experiment_.geometry, crossing.inverse_d,
                                       prediction.shape, rotation_radii.ring_outer);
  const float signal_reach = is_icy ? std::min(signal_share_of_reach * reach, reach - 1) : reach;
  const float half_frames = rocking_sigmas(widths.tail_share) * prediction.sigma_frames;
  const auto frame_at = [&](double from_centre, double within) {
    return static_cast<int>(std::floor(
        std::clamp(prediction.frame + from_centre, crossing.frame - within, crossing.frame + within)));
  };
  prediction.first = frame_at(std::min(prediction.second.shift_frames, 0.0F) - half_frames, signal_reach);
  prediction.last = frame_at(std::max(prediction.second.shift_frames, 0.0F) + half_frames, signal_reach);
  if (is_icy)
    prediction.flank = std::min({2 * (prediction.last - prediction.first + 1),
                                 prediction.first - frame_at(-2 * reach, reach),
                                 frame_at(2 * reach, reach) - prediction.last});
  return prediction;
}

}  // namespace braggd
