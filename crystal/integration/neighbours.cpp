#include "crystal/integration/neighbours.hpp"

#include <algorithm>
#include <numeric>

#include "crystal/integration/spot_ellipse.hpp"

namespace braggd {

ShoeboxPlan with_neighbours(std::vector<PredictedReflection> predictions) {
  float widest = 0;
  for (const PredictedReflection& prediction : predictions)
    widest = std::max({widest, prediction.shape.xx, prediction.shape.yy});
  const float reach_px = (fitted_ring_outer_radius + ring_inner_radius) * std::sqrt(widest);

  // Sorted into bands of rows, and along each band, a predicted reflection's neighbours are in three short
  // runs.
  using Place = std::tuple<int, float, int>;
  std::vector<Place> places;
  for (int i = 0; i < std::ssize(predictions); ++i)
    places.emplace_back(static_cast<int>(predictions[i].centre.y / reach_px), predictions[i].centre.x, i);
  std::ranges::sort(places);

  ShoeboxPlan plan{.first_neighbour = {0}};
  for (const PredictedReflection& own : predictions) {
    const int own_band = static_cast<int>(own.centre.y / reach_px);
    for (int band = own_band - 1; band <= own_band + 1; ++band) {
      const Place end{band, own.centre.x + reach_px, 0};
      for (auto place = std::ranges::lower_bound(places, Place{band, own.centre.x - reach_px, 0});
           place != places.end() && *place < end; ++place) {
        const PredictedReflection& other = predictions[std::get<2>(*place)];
        if (&other != &own && other.first <= own.last + own.flank && other.last >= own.first - own.flank &&
            are_within(other.centre, own.centre, reach_px))
          plan.neighbours.push_back(std::get<2>(*place));
      }
    }
    plan.first_neighbour.push_back(static_cast<int>(plan.neighbours.size()));
  }
  plan.predictions = std::move(predictions);
  return plan;
}

}  // namespace braggd
