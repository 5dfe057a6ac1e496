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

/// The shape of all of a reflection's frames together, which its slide draws out.
Covariance swept_shape(const PredictedReflection& own) {
  const float x = own.slide_px.x * own.sigma_frames;
  const float y = own.slide_px.y * own.sigma_frames;
  return {own.shape.xx + x * x, own.shape.xy + x * y, own.shape.yy + y * y};
}

/// Whether two reflections' ellipses may touch at these radii. The sum of two ellipses lies inside the
/// ellipse whose covariance is their covariances' sum, each over its share of the total size.
bool may_touch(const PredictedReflection& a, float a_sigmas, const PredictedReflection& b, float b_sigmas) {
  const float a_factor = a_sigmas * (a_sigmas + b_sigmas);
  const float b_factor = b_sigmas * (a_sigmas + b_sigmas);
  const Covariance a_shape = swept_shape(a);
  const Covariance b_shape = swept_shape(b);
  const Covariance metric =
      inverse({a_factor * a_shape.xx + b_factor * b_shape.xx, a_factor * a_shape.xy + b_factor * b_shape.xy,
               a_factor * a_shape.yy + b_factor * b_shape.yy});
  const auto touches = [&](PixelPosition a_shift, PixelPosition b_shift) {
    return quadratic(metric, a.centre.x + a_shift.x - b.centre.x - b_shift.x,
                     a.centre.y + a_shift.y - b.centre.y - b_shift.y) < 1;
  };
  return touches({}, {}) || (a.second.share + b.second.share > 0 &&
                             (touches(a.second.shift_px, {}) || touches({}, b.second.shift_px) ||
                              touches(a.second.shift_px, b.second.shift_px)));
}

/// The reflections sorted into horizontal bands, and by x within each band. Those near a point then lie in a
/// few short runs.
class Bands {
 public:
  explicit Bands(std::span<const PredictedReflection> predictions) {
    for (int i = 0; i < std::ssize(predictions); ++i)
      keys_.emplace_back(band_of(predictions[i].centre.y), predictions[i].centre.x, i);
    std::ranges::sort(keys_);
  }

  template <class Visit>
  void for_each_near(PixelPosition centre, float reach_px, Visit visit) const {
    for (int band = band_of(centre.y - reach_px); band <= band_of(centre.y + reach_px); ++band) {
      const SortKey end{band, centre.x + reach_px, 0};
      for (auto key = std::ranges::lower_bound(keys_, SortKey{band, centre.x - reach_px, 0});
           key != keys_.end() && *key < end; ++key)
        visit(std::get<2>(*key));
    }
  }

 private:
  using SortKey = std::tuple<int, float, int>;  // band, x, and the reflection's number

  static int band_of(float y) {
    constexpr float height_px = 32;  // about twice the usual reach
    return static_cast<int>(y / height_px);
  }

  std::vector<SortKey> keys_;
};

/// How far from its centre any of a reflection's pixels lies, out to this many sigmas.
float extent_px(const PredictedReflection& own, float sigmas) {
  const Covariance shape = swept_shape(own);
  return sigmas * std::sqrt(std::max(shape.xx, shape.yy) + std::fabs(shape.xy)) +
         std::fabs(own.second.shift_px.x) + std::fabs(own.second.shift_px.y);
}

}  // namespace

ShoeboxPlan with_neighbours(std::vector<PredictedReflection> predictions, ShoeboxRadii radii) {
  const Bands bands(predictions);
  float widest_tail_px = 0;
  for (const PredictedReflection& each : predictions)
    widest_tail_px = std::max(widest_tail_px, extent_px(each, radii.ring_inner));
  ShoeboxPlan plan{.first_neighbour = {0}, .first_overlap = {0}, .radii = radii};
  for (const PredictedReflection& own : predictions) {
    int overlaps = 0;
    bands.for_each_near(
        own.centre, extent_px(own, outermost_radius(own, radii)) + widest_tail_px, [&](int number) {
          const PredictedReflection& other = predictions[number];
          if (&other == &own || other.panel != own.panel || other.first > own.last + own.flank ||
              other.last < own.first - own.flank ||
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
