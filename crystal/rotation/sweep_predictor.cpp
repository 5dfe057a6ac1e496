#include "crystal/rotation/sweep_predictor.hpp"

#include <algorithm>

#include "crystal/lattice/cell.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// If an axis moves by more than this fraction of its length between sectors, which is a slip of about 4.6
/// degrees, the crystal counts as a different one.
constexpr float slip_tolerance = 0.08F;

/// The same lattice as `a_matrix`, on the axes of `earlier`.
std::optional<Mat3> on_axes_of(const Mat3& earlier, const Mat3& a_matrix) {
  const Mat3 axes = dual(a_matrix);
  if (!is_same_lattice(axes, dual(earlier), slip_tolerance)) return std::nullopt;
  return dual(axes * nearest_whole(transposed(a_matrix) * dual(earlier)));
}

/// The angle between two orientations of a lattice; infinite if it is beyond `slip_tolerance`.
float misorientation_rad(const Mat3& earlier, const Mat3& a_matrix) {
  const std::optional<Mat3> same = on_axes_of(earlier, a_matrix);
  if (!same) return std::numeric_limits<float>::infinity();
  const Mat3 turn = *same * transposed(dual(earlier));
  return norm({turn.b.z - turn.c.y, turn.c.x - turn.a.z, turn.a.y - turn.b.x}) / 2;
}

int frames_spanning(double degrees_wide, double step_rad) {
  constexpr int fewest_frames = 2;     // even with wide frames, a reflection can span its neighbours
  constexpr double most_frames = 1e6;  // keeps a tiny oscillation from overflowing an int
  return std::max(fewest_frames,
                  static_cast<int>(std::min(degrees_wide / std::fabs(degrees(step_rad)), most_frames)));
}

bool has_same_cell(const Mat3& a_matrix, const Mat3& other) {
  constexpr float same_cell_within = 0.015F;  // relative; half of what a merge tolerates
  return matching_axes(niggli_axes(dual(a_matrix)), niggli_axes(dual(other)), same_cell_within).has_value();
}

}  // namespace

SweepPredictor::SweepPredictor(double step_rad, float polarisation)
    : step_rad_(step_rad), settings_{polarisation, frames_spanning(shoebox_reach_deg, step_rad)} {}

LatticePredictor& SweepPredictor::predictor_for(const Sector& sector, Sector::Crystal& crystal,
                                                bool is_strongest) {
  constexpr std::size_t most_remembered = 16;  // lattices; a helical scan may pass through any number
  const auto distance = [&](const LatticePredictor& each) {
    const bool is_taken = each.end_frame() == sector.end_frame;
    return is_taken ? std::numeric_limits<float>::infinity()
                    : misorientation_rad(each.a_matrix(), crystal.a_matrix);
  };
  if (const auto nearest = std::ranges::min_element(lattices_, {}, distance);
      nearest != lattices_.end() && std::isfinite(distance(*nearest))) {
    crystal.a_matrix = on_axes_of(nearest->a_matrix(), crystal.a_matrix).value();
    return *nearest;
  }
  if (lattices_.size() == most_remembered)
    lattices_.erase(std::ranges::min_element(lattices_, {}, &LatticePredictor::end_frame));
  if (!is_strongest && !has_same_cell(crystal.a_matrix, sector.crystals.front().a_matrix))
    return lattices_.emplace_back(/*sweep=*/-1);
  sweeps_.push_back({.a_matrix = crystal.a_matrix,
                     .geometry = sector.experiment.geometry,
                     .goniometer = sector.experiment.goniometer,
                     .first_frame = sector.first_frame,
                     .is_further_lattice = !is_strongest});
  return lattices_.emplace_back(static_cast<int>(sweeps_.size()) - 1);
}

std::vector<PredictedReflection> SweepPredictor::predict(const Sector& sector,
                                                         std::span<const SpotsOnFrame> frames, IceRings ice) {
  settings_.ice = ice;
  std::vector<PredictedReflection> predictions;
  for (const Sector::Crystal& seen : sector.crystals) {
    OtherLattices others;
    float nearest_rad = std::numeric_limits<float>::infinity();
    for (const Sector::Crystal& other : sector.crystals) {
      if (&other == &seen) continue;
      others.a_matrices.push_back(other.a_matrix);
      nearest_rad = std::min(nearest_rad, misorientation_rad(seen.a_matrix, other.a_matrix));
    }
    others.any_is_near = std::isfinite(nearest_rad);
    const bool is_strongest = &seen == &sector.crystals.front();
    Sector::Crystal crystal = seen;
    LatticePredictor& lattice = predictor_for(sector, crystal, is_strongest);
    const std::vector<PredictedReflection> own = lattice.predict(sector, crystal, frames, others, settings_);
    predictions.insert(predictions.end(), own.begin(), own.end());
    if (lattice.sweep() < 0 || !lattice.widths()) continue;
    Sweep& sweep = sweeps_.at(lattice.sweep());
    sweep.frames = sector.end_frame - sweep.first_frame;
    sweep.mosaicity_rad = lattice.widths()->mosaic_rad;
    if (is_strongest) note_strongest(lattice, nearest_rad);
  }
  end_frame_ = sector.end_frame;
  return predictions;
}

/// Notes whether the strongest crystal is split, and widens the shoeboxes' reach if its reflections need
/// that.
void SweepPredictor::note_strongest(const LatticePredictor& strongest, float nearest_lattice_rad) {
  // Any crystal's mosaic is lumpy. A split is wider than such lumps, and its two peaks are resolved.
  constexpr float least_split_rad = radians(0.3);
  constexpr float least_split_sigmas = 2;
  // Reflections nearer to the spindle are wider. The reach holds 4 sigmas where they are 4 times as wide.
  constexpr float slowest_widening = 4;
  constexpr float held_sigmas = 4;
  const SpotWidths& widths = strongest.widths().value();
  const float split_rad = widths.second_share > 0 ? norm(widths.split_rad) : 0;
  split_.reset();
  if (std::isfinite(nearest_lattice_rad)) split_ = {nearest_lattice_rad};
  if (split_rad > std::max(least_split_rad, least_split_sigmas * widths.mosaic_rad))
    split_ = {split_rad, widths.second_share};
  ++sectors_;
  split_sectors_ = split_ ? split_sectors_ + 1 : 0;
  const double needed_deg = degrees(slowest_widening * (held_sigmas * widths.mosaic_rad + split_rad));
  settings_.reach_frames = std::max(
      settings_.reach_frames, frames_spanning(std::min(needed_deg, widest_shoebox_reach_deg), step_rad_));
}

std::optional<CrystalSplit> SweepPredictor::split(bool last) const {
  constexpr int convincing_sectors = 4;  // more than are fitted together
  return split_sectors_ >= convincing_sectors || (last && split_sectors_ == sectors_) ? split_ : std::nullopt;
}

std::vector<PredictedReflection> SweepPredictor::predict_rest(std::int64_t end_frame) {
  std::vector<PredictedReflection> predictions;
  for (LatticePredictor& lattice : lattices_) {
    if (lattice.end_frame() != end_frame_) continue;
    const std::vector<PredictedReflection> own =
        lattice.predict_beyond(std::min(end_frame, end_frame_ + reach_frames()) + reach_frames(), settings_);
    predictions.insert(predictions.end(), own.begin(), own.end());
  }
  return predictions;
}

void SweepPredictor::refine_sweep(const Mat3& a_matrix, const Experiment& experiment) {
  const auto nearest = std::ranges::min_element(lattices_, {}, [&](const LatticePredictor& each) {
    return misorientation_rad(each.a_matrix(), a_matrix);
  });
  if (nearest == lattices_.end() || nearest->sweep() < 0) return;
  const std::optional<Mat3> same = on_axes_of(nearest->a_matrix(), a_matrix);
  if (!same) return;
  sweeps_.at(nearest->sweep()).a_matrix = *same;
  sweeps_.at(nearest->sweep()).geometry = experiment.geometry;
}

}  // namespace braggd
