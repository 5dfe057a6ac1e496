#include "crystal/integration/spot_widths.hpp"

#include <boost/unordered/unordered_flat_map.hpp>

#include "crystal/integration/shoebox_sums.hpp"
#include "crystal/numerics/quantile.hpp"
#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

constexpr std::size_t pooled_sectors = 3;
constexpr std::size_t curves_a_sector = 100;

/// Finds the crossing that a spot belongs to.
class CrossingFinder {
 public:
  explicit CrossingFinder(std::span<const Crossing> crossings) : crossings_(crossings) {
    first_of_.reserve(crossings.size());
    for (int i = 0; i < std::ssize(crossings); ++i) first_of_.try_emplace(index_key(crossings[i].index), i);
  }

  /// Its place in the list; -1 if there is none.
  [[nodiscard]] int find(Miller index, const Spot& spot) const {
    const auto first = first_of_.find(index_key(index));
    if (first == first_of_.end()) return -1;
    const float furthest_px = 2 + std::sqrt(std::max(spot.shape.xx + spot.shape.yy, 0.0F));
    for (int i = first->second; i < std::ssize(crossings_) && crossings_[i].index == index; ++i) {
      if (are_within(crossings_[i].centre, spot.centre, furthest_px)) return i;
    }
    return -1;
  }

 private:
  std::span<const Crossing> crossings_;
  boost::unordered_flat_map<std::int64_t, int> first_of_;
};

struct SeenCrossing {
  std::vector<std::pair<int, float>> counts;
  const Spot* fullest{};
};

/// For each crossing, the spots that belong to it.
std::vector<SeenCrossing> match_spots(const Experiment& experiment, const Mat3& a_matrix,
                                      std::span<const Crossing> crossings,
                                      std::span<const SpotsOnFrame> frames) {
  constexpr std::size_t usual_frames = 8;
  const Geometry& geometry = experiment.geometry;
  const CrossingFinder finder(crossings);
  std::vector<SeenCrossing> seen(crossings.size());
  for (const auto& [frame, spots] : frames) {
    const Mat3 to_index =
        transposed(dual(a_matrix)) * experiment.goniometer.turn_back(static_cast<double>(frame) + 0.5);
    for (const Spot& spot : spots) {
      const Vec3 q = scattering_vector(geometry, ray_to(geometry.detector, spot.centre));
      const int place = finder.find(nearest_index(to_index * q), spot);
      if (place < 0 || spot.saturated) continue;
      auto& [counts, fullest] = seen[place];
      counts.reserve(usual_frames);
      counts.emplace_back(frame, spot.intensity + std::max(spot.halo, 0.0F));
      if (fullest == nullptr || spot.intensity > fullest->intensity) fullest = &spot;
    }
  }
  return seen;
}

/// The threshold cuts the tails off a weak spot, so only the strongest of each resolution are kept.
std::vector<RockingCurve> strongest_curves(std::vector<RockingCurve> curves) {
  constexpr std::size_t fewest_kept = 20;
  std::ranges::stable_sort(curves, {}, [](const RockingCurve& each) { return each.crossing.inverse_d; });
  const std::size_t stride =
      curves.size() < 2 * fewest_kept ? 1 : std::max<std::size_t>(4, curves.size() / curves_a_sector);
  std::vector<RockingCurve> kept;
  for (std::size_t first = 0; first + stride <= curves.size(); first += stride)
    kept.push_back(std::ranges::max(std::span(curves).subspan(first, stride), {}, &RockingCurve::total));
  return kept;
}

/// How likely the counts on each frame are, with every curve weighing the same. A frame on which no spot was
/// found had up to a faint spot's counts: taking that for none would make weak data seem sharp.
double rocking_likelihood(std::span<const RockingCurve> curves, const SpotWidths& widths) {
  constexpr float stray_share = 0.002F;
  double sum = 0;
  for (const RockingCurve& curve : curves) {
    const float sigma = widths.sigma_frames(curve.crossing.inverse_d, curve.crossing.speed);
    const auto share = [&](int frame) {
      return share_on_frame(static_cast<float>(curve.crossing.frame), sigma, frame) + stray_share;
    };
    double seen = 0;
    for (const auto& [frame, counts] : curve.counts) {
      const float expected = share(frame);
      seen += expected;
      sum += counts / curve.total * std::log(expected);
    }
    sum -= std::log(seen);
    for (const int frame : curve.blank_frames) {
      const double faint = curve.faint_counts / curve.total;
      if (const double expected = share(frame) / seen; expected > faint)
        sum -= std::log(1 + expected - faint);
    }
  }
  return sum;
}

/// Notes where each curve was looked for in vain.
void add_blanks(std::span<RockingCurve> curves, float faint_counts, std::span<const SpotsOnFrame> frames) {
  for (RockingCurve& curve : curves) {
    curve.faint_counts = faint_counts;
    for (const int frame : {curve.counts.front().first - 1, curve.counts.back().first + 1}) {
      if (std::ranges::binary_search(frames, frame, {}, &SpotsOnFrame::frame))
        curve.blank_frames.push_back(frame);
    }
  }
}

/// Climbs in ever smaller steps, by factors.
void fit_rocking_widths(std::span<const RockingCurve> curves, SpotWidths& widths) {
  constexpr int most_steps = 4;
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
  for (const float factor : {2.0F, 0.5F, 1.3F, 1 / 1.3F, 1.1F, 1 / 1.1F, 1.03F, 1 / 1.03F}) {
    climb(&SpotWidths::mosaic_rad, factor, 1e-4F, 0.05F);
    climb(&SpotWidths::size, square(factor), 1e-5F, 0.005F);
  }
}

}  // namespace

void WidthLearner::add_sector(const Experiment& experiment, const Mat3& a_matrix,
                              std::span<const Crossing> crossings, std::span<const SpotsOnFrame> frames) {
  const PixelPosition beam = beam_centre(experiment.geometry);
  std::vector<SeenCrossing> seen = match_spots(experiment, a_matrix, crossings, frames);
  std::vector<RockingCurve> curves;
  std::vector<ShapeSample> shapes;
  for (std::size_t i = 0; i < seen.size(); ++i) {
    const Spot* spot = seen[i].fullest;
    if (spot == nullptr) continue;
    const PixelPosition centre = crossings[i].centre;
    shapes.push_back(shape_sample(*spot, {spot->centre.x - centre.x, spot->centre.y - centre.y}, beam));
    RockingCurve& curve = curves.emplace_back(RockingCurve{crossings[i], std::move(seen[i].counts)});
    for (const auto& [frame, counts] : curve.counts) curve.total += counts;
  }
  if (curves.empty()) return;

  const float faint_counts = quantile(curves, 0.25, [](const RockingCurve& each) { return each.total; });
  sectors_.push_back({std::move(shapes), strongest_curves(std::move(curves))});
  add_blanks(sectors_.back().curves, faint_counts, frames);
  if (sectors_.size() > pooled_sectors) sectors_.pop_front();

  Samples pooled;
  for (const Samples& sector : sectors_) {
    pooled.shapes.insert(pooled.shapes.end(), sector.shapes.begin(), sector.shapes.end());
    pooled.curves.insert(pooled.curves.end(), sector.curves.begin(), sector.curves.end());
  }
  if (!widths_) widths_ = SpotWidths{.size = 1e-4F, .mosaic_rad = 0.002F};
  widths_->shape = fit_shape(std::move(pooled.shapes), beam);
  fit_rocking_widths(pooled.curves, *widths_);
}

}  // namespace braggd
