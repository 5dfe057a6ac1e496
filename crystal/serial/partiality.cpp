#include "crystal/serial/partiality.hpp"

#include "crystal/numerics/packs.hpp"

namespace braggd {

BRAGGD_VECTORISED std::vector<Excitation> excitations_of(std::span<const PartialObservation> observations,
                                                         const CrystalFit& fit) {
  const PartialityModel model(fit);
  std::vector<Excitation> excitations(divide_up(observations.size(), std::size_t{cpu_pack_size}) *
                                      cpu_pack_size);
  for (std::size_t first = 0; first < observations.size(); first += cpu_pack_size) {
    Vec3Pack<cpu_pack_size> q;
    FloatPack<cpu_pack_size> ewald_offset;
    for (int slot = 0; slot < cpu_pack_size; ++slot) {
      const PartialObservation& each = observations[std::min(first + slot, observations.size() - 1)];
      q.set(slot, each.q);
      ewald_offset.set(slot, each.ewald_offset);
    }
    BRAGGD_SLOTWISE
    for (int slot = 0; slot < cpu_pack_size; ++slot) {
      const Partial partial = model.of(q[slot], ewald_offset[slot]);
      excitations[first + slot] = {partial.peak, partial.partiality};
    }
  }
  excitations.resize(observations.size());
  return excitations;
}

}  // namespace braggd
