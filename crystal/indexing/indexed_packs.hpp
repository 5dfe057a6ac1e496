// A lattice's indexed spots in packs, for loops that are to vectorise.
#pragma once

#include <algorithm>

#include "crystal/indexing/lattice_fit.hpp"
#include "crystal/numerics/packs.hpp"

namespace braggd {

struct IndexedPack {
  Vec3Pack<cpu_pack_size> q, ray, travel, per_x_px, per_y_px;
  Vec3Pack<cpu_pack_size> residual;  // the spot less its lattice point
  int used{};                        // the later slots hold nothing of use
};

template <class Visit>
void for_each_pack(const LatticeFit& fit, std::span<const IndexedSpot> spots,
                   std::span<const ReciprocalSpot> reciprocal_spots, Visit visit) {
  for (IndexedPack pack; !spots.empty(); spots = spots.subspan(pack.used)) {
    pack.used = std::min(cpu_pack_size, static_cast<int>(spots.size()));
    for (int slot = 0; slot < pack.used; ++slot) {
      const ReciprocalSpot& spot = reciprocal_spots[spots[slot].reciprocal_spot];
      pack.q.set(slot, spot.q);
      pack.ray.set(slot, spot.ray);
      pack.travel.set(slot, spot.travel);
      pack.per_x_px.set(slot, spot.per_x_px);
      pack.per_y_px.set(slot, spot.per_y_px);
      pack.residual.set(slot, shifted_q(spot, fit.shift_px) - fit.a_matrix * to_vector(spots[slot].index));
    }
    visit(pack);
  }
}

}  // namespace braggd
