#include "crystal/integration/neighbours.hpp"

#include <algorithm>
#include <numeric>

#include "crystal/integration/spot_ellipse.hpp"

namespace braggd {

ShoeboxPlan with_neighbours(std::vector<PredictedReflection> predictions) {
  float largest_variance = 0;
  for (const PredictedReflection& prediction : predictions)
    largest_variance = std::max({largest_variance, prediction.shape.xx, prediction.shape.yy});
  // Beyond this distance, no reflection's tail can touch another reflection's background ring.
  const float reach_px = (rotation_ring_outer_radius + ring_inner_radius) * std::sqrt(largest_variance);

  // The reflections are sorted into horizontal bands of height `reach_px`, and by x within each band. A
  // reflection's neighbours then lie in three short runs: in its own band, and in the two adjacent bands.
  using SortKey = std::tuple<int, float, int>;  // band, x, position in `predictions`
  std::vector<SortKey> keys;
  for (int i = 0; i < std::ssize(predictions); ++i)
    keys.emplace_back(static_cast<int>(predictions[i].centre.y / reach_px), predictions[i].centre.x, i);
  std::ranges::sort(keys);

  ShoeboxPlan plan{.first_neighbour = {0}};
  for (const PredictedReflection& own : predictions) {
    const int own_band = static_cast<int>(own.centre.y / reach_px);
    for (int band = own_band - 1; band <= own_band + 1; ++band) {
      const SortKey end{band, own.centre.x + reach_px, 0};
      for (auto key = std::ranges::lower_bound(keys, SortKey{band, own.centre.x - reach_px, 0});
           key != keys.end() && *key < end; ++key) {
        const PredictedReflection& other = predictions[std::get<2>(*key)];
        if (&other != &own && other.first <= own.last + own.flank && other.last >= own.first - own.flank &&
            are_within(other.centre, own.centre, reach_px))
          plan.neighbours.push_back(std::get<2>(*key));
      }
    }
    plan.first_neighbour.push_back(static_cast<int>(plan.neighbours.size()));
  }
  plan.predictions = std::move(predictions);
  return plan;
}

}  // namespace braggd
