#include "crystal/integration/neighbours.hpp"

#include <algorithm>
#include <tuple>

#include "crystal/integration/shoebox_slice.hpp"

namespace braggd {
namespace {

/// How far from its centre a reflection has pixels, in sigmas. A still's flanks may lie beyond its ring.
float outermost_radius(const PredictedReflection& own, ShoeboxRadii radii) {
  const int flanks_on_frame = own.sigma_frames == 0 ? own.flank : 0;
  return std::max(radii.ring_outer, static_cast<float>(2 * flanks_on_frame + 1) * radii.signal);
}

/// Whether two reflections' ellipses may touch at these radii. The sum of two ellipses lies inside the
/// ellipse whose covariance is their covariances' sum, each over its share of the total size.
bool may_touch(const PredictedReflection& a, float a_sigmas, const PredictedReflection& b, float b_sigmas) {
  const float a_factor = a_sigmas * (a_sigmas + b_sigmas);
  const float b_factor = b_sigmas * (a_sigmas + b_sigmas);
  const Covariance metric =
      inverse({a_factor * a.shape.xx + b_factor * b.shape.xx, a_factor * a.shape.xy + b_factor * b.shape.xy,
               a_factor * a.shape.yy + b_factor * b.shape.yy});
  const auto touches = [&](PixelPosition a_shift, PixelPosition b_shift) {
    return quadratic(metric, a.centre.x + a_shift.x - b.centre.x - b_shift.x,
                     a.centre.y + a_shift.y - b.centre.y - b_shift.y) < 1;
  };
  return touches({}, {}) || (a.second.share + b.second.share > 0 &&
                             (touches(a.second.shift_px, {}) || touches({}, b.second.shift_px) ||
                              touches(a.second.shift_px, b.second.shift_px)));
}

/// The reflections sorted into horizontal bands, and by x within each band. Those within one band's height of
/// a point then lie in three short runs.
class Bands {
 public:
  Bands(std::span<const PredictedReflection> predictions, float height_px) : height_px_(height_px) {
    for (int i = 0; i < std::ssize(predictions); ++i)
      keys_.emplace_back(band_of(predictions[i].centre), predictions[i].centre.x, i);
    std::ranges::sort(keys_);
  }

  template <class Visit>
  void for_each_near(PixelPosition centre, Visit visit) const {
    for (int band = band_of(centre) - 1; band <= band_of(centre) + 1; ++band) {
      const SortKey end{band, centre.x + height_px_, 0};
      for (auto key = std::ranges::lower_bound(keys_, SortKey{band, centre.x - height_px_, 0});
           key != keys_.end() && *key < end; ++key)
        visit(std::get<2>(*key));
    }
  }

 private:
  using SortKey = std::tuple<int, float, int>;  // band, x, and the reflection's number

  [[nodiscard]] int band_of(PixelPosition centre) const { return static_cast<int>(centre.y / height_px_); }

  float height_px_;
  std::vector<SortKey> keys_;
};

/// Beyond this distance, no reflection's tail can touch another reflection's pixels.
float furthest_neighbour_px(std::span<const PredictedReflection> predictions, ShoeboxRadii radii) {
  float furthest = 1;
  for (const PredictedReflection& each : predictions) {
    const float sigma = std::sqrt(std::max(each.shape.xx, each.shape.yy) + std::fabs(each.shape.xy));
    const float split = std::fabs(each.second.shift_px.x) + std::fabs(each.second.shift_px.y);
    furthest = std::max(furthest, (outermost_radius(each, radii) + radii.ring_inner) * sigma + 2 * split);
  }
  return furthest;
}

}  // namespace

ShoeboxPlan with_neighbours(std::vector<PredictedReflection> predictions, ShoeboxRadii radii,
                            PixelPosition beam) {
  const Bands bands(predictions, furthest_neighbour_px(predictions, radii));
  ShoeboxPlan plan{.first_neighbour = {0}, .first_overlap = {0}, .radii = radii, .beam = beam};
  for (const PredictedReflection& own : predictions) {
    int overlaps = 0;
    bands.for_each_near(own.centre, [&](int number) {
      const PredictedReflection& other = predictions[number];
      if (&other == &own || other.first > own.last + own.flank || other.last < own.first - own.flank ||
          !may_touch(own, outermost_radius(own, radii), other, radii.ring_inner))
        return;
      plan.neighbours.push_back(number);
      if (other.first <= own.last && other.last >= own.first &&
          may_touch(own, radii.signal, other, radii.ring_inner))
        std::swap(plan.neighbours.back(), plan.neighbours[plan.first_neighbour.back() + overlaps++]);
    });
    plan.first_neighbour.push_back(static_cast<int>(plan.neighbours.size()));
    plan.first_overlap.push_back(plan.first_overlap.back() + overlaps);
  }
  plan.predictions = std::move(predictions);
  return plan;
}

}  // namespace braggd
