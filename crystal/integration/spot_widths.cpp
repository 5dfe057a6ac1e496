#include "crystal/integration/spot_widths.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "crystal/integration/shoebox_sums.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

constexpr std::size_t pooled_sectors = 3;       // more would be steadier, but slower to follow the crystal
constexpr std::size_t curves_per_sector = 100;  // ample for two parameters, and bounds the fit's cost

/// Finds the crossing that a spot belongs to.
class CrossingFinder {
 public:
  explicit CrossingFinder(std::span<const Crossing> crossings) : crossings_(crossings) {
    first_of_.reserve(crossings.size());
    for (int i = 0; i < std::ssize(crossings); ++i) first_of_.try_emplace(index_key(crossings[i].index), i);
  }

  /// The position in the list of the crossing that has this index and lies at the spot; -1 if there is none.
  /// The tolerance grows with the spot's r.m.s. radius.
  [[nodiscard]] int find(Miller index, const Spot& spot) const {
    constexpr int prediction_error_px = 2;  // allows for errors of the model and of the centroid
    const auto first = first_of_.find(index_key(index));
    if (first == first_of_.end()) return -1;
    const float furthest_px = prediction_error_px + std::sqrt(std::max(spot.shape.xx + spot.shape.yy, 0.0F));
    for (int i = first->second; i < std::ssize(crossings_) && crossings_[i].index == index; ++i) {
      if (are_within(crossings_[i].centre, spot.centre, furthest_px)) return i;
    }
    return -1;
  }

 private:
  std::span<const Crossing> crossings_;
  boost::unordered_flat_map<std::int64_t, int> first_of_;
};

/// The spots that belong to one crossing.
struct MatchedSpots {
  std::vector<std::pair<int, float>> counts;  // frame, counts
  const Spot* brightest{};
};

/// For each crossing, the spots that belong to it.
std::vector<MatchedSpots> match_spots(const Experiment& experiment, const Mat3& a_matrix,
                                      std::span<const Crossing> crossings,
                                      std::span<const SpotsOnFrame> frames) {
  constexpr std::size_t usual_frames = 8;  // only a capacity to reserve
  const Geometry& geometry = experiment.geometry;
  const CrossingFinder finder(crossings);
  std::vector<MatchedSpots> matched(crossings.size());
  for (const auto& [frame, spots] : frames) {
    const Mat3 to_index =
        transposed(dual(a_matrix)) * experiment.goniometer.rotation_to_zero(static_cast<double>(frame) + 0.5);
    for (const Spot& spot : spots) {
      const Vec3 q = scattering_vector(geometry, ray_to(geometry.detector, spot.centre));
      const int match = finder.find(nearest_index(to_index * q), spot);
      if (match < 0 || spot.saturated) continue;
      auto& [counts, brightest] = matched[match];
      counts.reserve(usual_frames);
      counts.emplace_back(frame, spot.intensity + std::max(spot.halo, 0.0F));
      if (brightest == nullptr || spot.intensity > brightest->intensity) brightest = &spot;
    }
  }
  return matched;
}

/// The threshold cuts the tails off a weak spot. The curves are therefore grouped by resolution, and only the
/// strongest of each group is kept.
std::vector<RockingCurve> strongest_curves(std::vector<RockingCurve> curves) {
  constexpr std::size_t fewest_kept = 20;    // with under twice this many curves, none can be spared
  constexpr std::size_t smallest_group = 4;  // otherwise, at most one curve in four is kept
  std::ranges::stable_sort(curves, {}, [](const RockingCurve& each) { return each.crossing.inverse_d; });
  const std::size_t stride = curves.size() < 2 * fewest_kept
                                 ? 1
                                 : std::max<std::size_t>(smallest_group, curves.size() / curves_per_sector);
  std::vector<RockingCurve> kept;
  for (std::size_t first = 0; first + stride <= curves.size(); first += stride)
    kept.push_back(std::ranges::max(std::span(curves).subspan(first, stride), {}, &RockingCurve::total));
  return kept;
}

/// The log likelihood of how each curve's counts divide among its frames, with every curve weighted equally.
/// A frame on which no spot was found may have had up to `faint_counts`. Taking such a frame to have no
/// counts would make weak data seem too sharp.
double rocking_likelihood(std::span<const RockingCurve> curves, const SpotWidths& widths) {
  // Added to every partiality, so that a stray spot far out in a tail cannot dominate the likelihood.
  constexpr float outlier_floor = 0.002F;
  double sum = 0;
  for (const RockingCurve& curve : curves) {
    const float sigma = widths.sigma_frames(curve.crossing.inverse_d, curve.crossing.speed);
    const auto partiality = [&](int frame) {
      return partiality_on_frame(static_cast<float>(curve.crossing.frame), sigma, frame) + outlier_floor;
    };
    double expected_sum = 0;
    for (const auto& [frame, counts] : curve.counts) {
      const float expected = partiality(frame);
      expected_sum += expected;
      sum += counts / curve.total * std::log(expected);
    }
    sum -= std::log(expected_sum);
    for (const int frame : curve.blank_frames) {
      const double faint = curve.faint_counts / curve.total;
      if (const double expected = partiality(frame) / expected_sum; expected > faint)
        sum -= std::log(1 + expected - faint);
    }
  }
  return sum;
}

/// Records the frames just before and after each curve on which spots were sought, but this one was not
/// found.
void add_blanks(std::span<RockingCurve> curves, float faint_counts, std::span<const SpotsOnFrame> frames) {
  for (RockingCurve& curve : curves) {
    curve.faint_counts = faint_counts;
    for (const int frame : {curve.counts.front().first - 1, curve.counts.back().first + 1}) {
      if (std::ranges::binary_search(frames, frame, {}, &SpotsOnFrame::frame))
        curve.blank_frames.push_back(frame);
    }
  }
}

/// Maximises the likelihood by a coordinate search, which multiplies each width by factors ever closer to 1.
void fit_rocking_widths(std::span<const RockingCurve> curves, SpotWidths& widths) {
  constexpr int most_steps = 4;  // for each factor; the next sector's fit carries on from this one
  constexpr std::array factors{2.0F, 0.5F, 1.3F, 1 / 1.3F, 1.1F, 1 / 1.1F, 1.03F, 1 / 1.03F};
  // Generous bounds, which only keep a fit to poor data from running away.
  constexpr float least_mosaic_rad = 1e-4F;   // 0.006 degrees
  constexpr float most_mosaic_rad = 0.05F;    // 2.9 degrees
  constexpr float least_point_sigma = 1e-5F;  // 1/angstrom
  constexpr float most_point_sigma = 0.005F;
  double best = rocking_likelihood(curves, widths);
  const auto climb = [&](float SpotWidths::*width, float factor, float least, float most) {
    for (int step = 0; step < most_steps; ++step) {
      SpotWidths trial = widths;
      trial.*width = std::clamp(widths.*width * factor, least, most);
      const double likelihood = rocking_likelihood(curves, trial);
      if (likelihood <= best) return;
      widths = trial;
      best = likelihood;
    }
  };
  for (const float factor : factors) {
    climb(&SpotWidths::mosaic_rad, factor, least_mosaic_rad, most_mosaic_rad);
    climb(&SpotWidths::point_sigma, square(factor), least_point_sigma, most_point_sigma);
  }
}

}  // namespace

void WidthLearner::add_sector(const Experiment& experiment, const Mat3& a_matrix,
                              std::span<const Crossing> crossings, std::span<const SpotsOnFrame> frames) {
  const PixelPosition beam = beam_centre(experiment.geometry);
  std::vector<MatchedSpots> matched = match_spots(experiment, a_matrix, crossings, frames);
  std::vector<RockingCurve> curves;
  std::vector<ShapeSample> shapes;
  for (std::size_t i = 0; i < matched.size(); ++i) {
    const Spot* spot = matched[i].brightest;
    if (spot == nullptr) continue;
    const PixelPosition centre = crossings[i].centre;
    shapes.push_back(shape_sample(*spot, {spot->centre.x - centre.x, spot->centre.y - centre.y}, beam));
    RockingCurve& curve = curves.emplace_back(RockingCurve{crossings[i], std::move(matched[i].counts)});
    for (const auto& [frame, counts] : curve.counts) curve.total += counts;
  }
  if (curves.empty()) return;

  constexpr double faint_quantile = 0.25;  // the weakest reflections found show what may be missed
  const float faint_counts =
      quantile(curves, faint_quantile, [](const RockingCurve& each) { return each.total; });
  sectors_.push_back({std::move(shapes), strongest_curves(std::move(curves))});
  add_blanks(sectors_.back().curves, faint_counts, frames);
  if (sectors_.size() > pooled_sectors) sectors_.pop_front();

  Samples pooled;
  for (const Samples& sector : sectors_) {
    pooled.shapes.insert(pooled.shapes.end(), sector.shapes.begin(), sector.shapes.end());
    pooled.curves.insert(pooled.curves.end(), sector.curves.begin(), sector.curves.end());
  }
  constexpr SpotWidths first_guess{.point_sigma = 1e-4F, .mosaic_rad = 0.002F};  // an ordinary crystal
  if (!widths_) widths_ = first_guess;
  widths_->shape = fit_shape(std::move(pooled.shapes), beam);
  fit_rocking_widths(pooled.curves, *widths_);
}

}  // namespace braggd
