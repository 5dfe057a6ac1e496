#include "crystal/integration/width_learner.hpp"

#include <algorithm>
#include <bit>
#include <boost/unordered/unordered_flat_map.hpp>
#include <limits>

#include "crystal/integration/piece_fit.hpp"
#include "crystal/integration/rocking_fit.hpp"
#include "crystal/integration/spot_shape.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/radix_order.hpp"
#include "crystal/numerics/rounding.hpp"
#include "support/parallel.hpp"

namespace braggd {
namespace {

constexpr std::size_t pooled_sectors = 3;       // more would be steadier, but slower to follow the crystal
constexpr std::size_t curves_per_sector = 100;  // ample for the few parameters, and bounds the fit's cost

/// Finds the crossing that a spot belongs to.
class CrossingFinder {
 public:
  explicit CrossingFinder(std::span<const Crossing> crossings) : crossings_(crossings) {
    first_of_.reserve(crossings.size());
    for (int i = 0; i < std::ssize(crossings); ++i) first_of_.try_emplace(index_key(crossings[i].index), i);
  }

  /// The position in the list of the crossing that has this index and lies at the spot; -1 if there is none.
  /// Turning a crystal moves a spot around the beam, so a second piece is allowed for in that direction only.
  [[nodiscard]] int find(Miller index, const Spot& spot) const {
    constexpr int prediction_error_px = 2;  // allows for errors of the model and of the centroid
    const auto first = first_of_.find(index_key(index));
    if (first == first_of_.end()) return -1;
    const float furthest_px = prediction_error_px + std::sqrt(std::max(spot.shape.xx + spot.shape.yy, 0.0F));
    for (int i = first->second; i < std::ssize(crossings_) && crossings_[i].index == index; ++i) {
      const auto [x, y] = crossings_[i].place.from_beam;
      const PixelPosition centre = crossings_[i].centre;
      const float radius_px =
          std::sqrt(square(x + spot.centre.x - centre.x) + square(y + spot.centre.y - centre.y));
      if (std::fabs(std::sqrt(square(x) + square(y)) - radius_px) < furthest_px &&
          are_within(centre, spot.centre, furthest_px + widest_split_rad * radius_px))
        return i;
    }
    return -1;
  }

 private:
  std::span<const Crossing> crossings_;
  boost::unordered_flat_map<std::int64_t, int> first_of_;
};

/// A lattice as it stands in the middle of one frame.
struct LatticeOnFrame {
  Mat3 a_matrix, to_index;

  /// The squared distance from `q` to the nearest lattice point. The part along `travel` counts for less,
  /// since a spot's q is known only to within a frame in that direction.
  [[nodiscard]] float miss_squared(Vec3 q, Vec3 travel) const {
    constexpr float discount = 0.9F;
    const Vec3 miss = q - a_matrix * nearest_whole(to_index * q);
    return dot(miss, miss) - discount * square(dot(miss, travel)) / dot(travel, travel);
  }
};

std::vector<LatticeOnFrame> lattices_at(std::span<const Mat3> a_matrices, const Goniometer& goniometer,
                                        std::int64_t frame) {
  const Mat3 from_zero = transposed(goniometer.rotation_to_zero(static_cast<double>(frame) + 0.5));
  std::vector<LatticeOnFrame> lattices;
  for (const Mat3& each : a_matrices)
    lattices.push_back({from_zero * each, transposed(dual(from_zero * each))});
  return lattices;
}

float least_miss_squared(std::span<const LatticeOnFrame> lattices, Vec3 q, Vec3 travel) {
  float least = std::numeric_limits<float>::infinity();
  for (const LatticeOnFrame& each : lattices) least = std::min(least, each.miss_squared(q, travel));
  return least;
}

/// The crossing of each of a frame's spots; -1 if it has none. A spot is tried with the index that each of
/// the `pieces` gives it, unless one of the `others` fits it better.
std::vector<int> crossings_of_spots(const Experiment& experiment, std::span<const Mat3> pieces,
                                    std::span<const Mat3> others, const CrossingFinder& finder,
                                    const SpotsOnFrame& frame) {
  const std::vector<LatticeOnFrame> own = lattices_at(pieces, experiment.goniometer, frame.frame);
  const std::vector<LatticeOnFrame> foreign = lattices_at(others, experiment.goniometer, frame.frame);
  std::vector<int> matches;
  for (const Spot& spot : frame.spots) {
    int& match = matches.emplace_back(-1);
    const Vec3 q = scattering_vector(experiment.geometry, ray_to(experiment.geometry, spot.centre));
    const Vec3 travel = cross(experiment.goniometer.axis, q);
    if (!foreign.empty() && least_miss_squared(foreign, q, travel) < least_miss_squared(own, q, travel))
      continue;
    for (std::size_t i = 0; i < own.size() && match < 0; ++i)
      match = finder.find(nearest_index(own[i].to_index * q), spot);
  }
  return matches;
}

/// The curve of each crossing that has spots. A reflection with a saturated spot has lost its shape, and has
/// no curve.
std::vector<RockingCurve> match_spots(const Experiment& experiment, std::span<const Mat3> pieces,
                                      std::span<const Mat3> others, std::span<const Crossing> crossings,
                                      std::span<const SpotsOnFrame> frames) {
  const CrossingFinder finder(crossings);
  const std::vector<std::vector<int>> matches = map_indices(frames.size(), [&](std::size_t i) {
    return crossings_of_spots(experiment, pieces, others, finder, frames[i]);
  });
  std::vector<int> curve_of(crossings.size(), -1);
  std::vector<RockingCurve> curves;
  curves.reserve(crossings.size());
  for (std::size_t i = 0; i < frames.size(); ++i) {
    const auto& [frame, spots] = frames[i];
    for (std::size_t j = 0; j < spots.size(); ++j) {
      const Spot& spot = spots[j];
      const int match = matches[i][j];
      if (match < 0) continue;
      if (curve_of[match] < 0) {
        curve_of[match] = static_cast<int>(curves.size());
        curves.push_back({crossings[match]});
      }
      RockingCurve& curve = curves[curve_of[match]];
      curve.parts.push_back(
          {static_cast<int>(frame), spot.intensity + std::max(spot.halo, 0.0F), spot.centre, spot.shape});
      curve.total += spot.saturated ? -std::numeric_limits<float>::infinity() : curve.parts.back().counts;
    }
  }
  std::erase_if(curves, [](const RockingCurve& each) { return !(each.total > 0); });
  return curves;
}

/// The threshold cuts the tails off a weak spot. The curves are therefore grouped by resolution, and only the
/// strongest of each group is kept.
std::vector<RockingCurve> strongest_curves(std::vector<RockingCurve> curves) {
  constexpr std::size_t fewest_kept = 20;    // with under twice this many curves, none can be spared
  constexpr std::size_t smallest_group = 4;  // otherwise, at most one curve in four is kept
  const std::vector<int> sorted =
      radix_order(curves, [](const RockingCurve& each) { return radix_key(each.crossing.inverse_d); });
  const std::size_t stride = curves.size() < 2 * fewest_kept
                                 ? 1
                                 : std::max<std::size_t>(smallest_group, curves.size() / curves_per_sector);
  std::vector<RockingCurve> kept;
  for (std::size_t first = 0; first + stride <= curves.size(); first += stride)
    kept.push_back(std::move(curves[std::ranges::max(std::span(sorted).subspan(first, stride), {},
                                                     [&](int i) { return curves[i].total; })]));
  return kept;
}

/// Chooses a sector's curves, and records the frames next to each on which it was sought but not found.
SectorCurves sector_curves(std::vector<RockingCurve> curves, const Experiment& experiment,
                           std::span<const SpotsOnFrame> frames) {
  constexpr double faint_quantile = 0.25;  // the weakest reflections found show what may be missed
  const float faint_counts =
      quantile(curves, faint_quantile, [](const RockingCurve& each) { return each.total; });
  SectorCurves sector{strongest_curves(std::move(curves))};
  for (RockingCurve& curve : sector.curves) {
    curve.response = {experiment, curve.crossing};
    curve.slide_px = slide_of(experiment, curve.crossing);
    curve.faint_counts = faint_counts;
    for (const int frame : {curve.parts.front().frame - 1, curve.parts.back().frame + 1}) {
      if (std::ranges::binary_search(frames, frame, {}, &SpotsOnFrame::frame))
        curve.blank_frames.push_back(frame);
    }
  }
  return sector;
}

/// The rocking curve of an ordinary crystal, and the shape of each curve's brightest spot.
SpotWidths first_widths(std::span<const RockingCurve> curves) {
  std::vector<ShapeSample> shapes;
  for (const RockingCurve& curve : curves) {
    const RockingCurve::Part& part = *std::ranges::max_element(curve.parts, {}, &RockingCurve::Part::counts);
    shapes.push_back(shape_sample(
        {.centre = part.centre, .intensity = part.counts, .shape = part.moments}, curve.crossing.place,
        {part.centre.x - curve.crossing.centre.x, part.centre.y - curve.crossing.centre.y}));
  }
  return {
      .shape = fit_shape(std::move(shapes)), .point_sigma = 1e-4F, .mosaic_rad = 0.002F, .tail_share = 0.03F};
}

Mat3 turned_by(const Mat3& a_matrix, Vec3 turn_rad) {
  return norm(turn_rad) > 0 ? rotation(unit(turn_rad), norm(turn_rad)) * a_matrix : a_matrix;
}

}  // namespace

void WidthLearner::add_sector(const Experiment& experiment, const Mat3& a_matrix,
                              std::span<const Crossing> crossings, std::span<const SpotsOnFrame> frames,
                              const OtherLattices& others) {
  // A split is sought after sectors 1, 2, 4 and 8, and then every 60 degrees, since a crystal may crack.
  constexpr unsigned sectors_per_search = 12;
  const bool was_split = widths_ && widths_->second_share > 0;
  // A whole crystal's widths change slowly, and integration waits for this work. So once they are known,
  // every second sector is passed over.
  constexpr unsigned eager_sectors = 8;
  if (!was_split && sectors_seen_ >= eager_sectors && sectors_seen_ % 2 == 0) {
    ++sectors_seen_;
    return;
  }
  std::vector<Mat3> a_matrices{a_matrix};
  if (was_split)
    a_matrices = {turned_by(a_matrix, offset_rad()), turned_by(a_matrix, offset_rad() + widths_->split_rad)};
  std::vector<RockingCurve> curves =
      match_spots(experiment, a_matrices, others.a_matrices, crossings, frames);
  if (curves.empty()) return;
  const Vec3 offset = was_split ? offset_rad() : Vec3{};
  if (sectors_.size() == pooled_sectors) sectors_.erase(sectors_.begin());
  sectors_.push_back(sector_curves(std::move(curves), experiment, frames));
  sectors_.back().offset_rad = offset;

  if (!widths_) {
    widths_ = first_widths(sectors_.back().curves);
    fit_rocking_curve(sectors_, /*is_rough=*/true, *widths_);
  }
  ++sectors_seen_;
  const bool searches = sectors_seen_ < sectors_per_search ? std::has_single_bit(sectors_seen_)
                                                           : sectors_seen_ % sectors_per_search == 0;
  if (others.any_is_near) widths_->second_share = 0;
  if (searches && !others.any_is_near) search_for_split(sectors_, *widths_);
  refine_pieces(sectors_, *widths_);
  const bool has_changed = was_split != (widths_->second_share > 0);
  fit_rocking_curve(sectors_,
                    /*is_rough=*/has_changed || sectors_seen_ <= pooled_sectors || (searches && was_split),
                    *widths_);
}

}  // namespace braggd
