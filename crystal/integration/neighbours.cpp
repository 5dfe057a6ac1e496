#include "crystal/integration/neighbours.hpp"

#include <algorithm>
#include <numeric>

#include "crystal/integration/spot_ellipse.hpp"

namespace braggd {

ShoeboxPlan with_neighbours(std::vector<Passage> passages) {
  float widest = 0;
  for (const Passage& passage : passages) widest = std::max({widest, passage.shape.xx, passage.shape.yy});
  const float reach_px = (fitted_ring_outer_radius + ring_inner_radius) * std::sqrt(widest);

  // Sorted into bands of rows, and along each band, a passage's neighbours are in three short runs.
  using Place = std::tuple<int, float, int>;
  std::vector<Place> places;
  for (int i = 0; i < std::ssize(passages); ++i)
    places.emplace_back(static_cast<int>(passages[i].centre.y / reach_px), passages[i].centre.x, i);
  std::ranges::sort(places);

  ShoeboxPlan plan{.first_neighbour = {0}};
  for (const Passage& own : passages) {
    const int own_band = static_cast<int>(own.centre.y / reach_px);
    for (int band = own_band - 1; band <= own_band + 1; ++band) {
      const Place end{band, own.centre.x + reach_px, 0};
      for (auto place = std::ranges::lower_bound(places, Place{band, own.centre.x - reach_px, 0});
           place != places.end() && *place < end; ++place) {
        const Passage& other = passages[std::get<2>(*place)];
        if (&other != &own && other.first <= own.last + own.flank && other.last >= own.first - own.flank &&
            are_within(other.centre, own.centre, reach_px))
          plan.neighbours.push_back(std::get<2>(*place));
      }
    }
    plan.first_neighbour.push_back(static_cast<int>(plan.neighbours.size()));
  }
  plan.passages = std::move(passages);
  return plan;
}

}  // namespace braggd
