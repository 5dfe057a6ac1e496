#include "crystal/maps/peaks.hpp"

#include <algorithm>

#include "crystal/numerics/rounding.hpp"

namespace braggd {
namespace {

/// The symmetry mates of orthogonal positions.
class SymmetryMates {
 public:
  explicit SymmetryMates(const CrystalSymmetry& symmetry) : axes_(symmetry.axes()), a_matrix_(dual(axes_)) {
    for (const gemmi::Op op : symmetry.operations())
      operations_.emplace_back(from_gemmi(op.rot), to_vector(from_gemmi(op.tran)) / gemmi::Op::DEN);
  }

  /// Calls `visit(Vec3)` with the offset from `target` to each mate of `position`, in the nearest cell.
  template <class Visit>
  void for_each_offset(Vec3 position, Vec3 target, Visit visit) const {
    const Vec3 fractional = project(a_matrix_, position);
    const Vec3 origin = project(a_matrix_, target);
    for (const auto& [turn, shift] : operations_) {
      const Vec3 offset = turn * fractional + shift - origin;
      visit(axes_ * (offset - nearest_whole(offset)));
    }
  }

  [[nodiscard]] Vec3 shortest_offset(Vec3 position, Vec3 target) const {
    Vec3 shortest{INFINITY, 0, 0};
    for_each_offset(position, target, [&](Vec3 offset) {
      if (dot(offset, offset) < dot(shortest, shortest)) shortest = offset;
    });
    return shortest;
  }

 private:
  Mat3 axes_, a_matrix_;
  std::vector<std::pair<Mat3, Vec3>> operations_;
};

MapPeak beside_model(DensityMap::Maximum maximum, std::span<const ModelAtom> atoms,
                     const SymmetryMates& mates) {
  const auto offset_from = [&](const ModelAtom& atom) {
    return mates.shortest_offset(maximum.position, atom.position);
  };
  const auto nearest = std::ranges::min_element(atoms, {}, [&](const ModelAtom& atom) {
    return std::pair(atom.atomic_number == 1, norm(offset_from(atom)));  // hydrogen atoms come last
  });
  const Vec3 offset = offset_from(*nearest);
  return {maximum.height, nearest->position + offset, nearest->label(), norm(offset)};
}

std::vector<float> slab_view(const DensityMap& map, Vec3 centre, std::size_t axis) {
  constexpr int middle = PeakViews::points / 2;
  constexpr int layers = 3;  // on each side of the peak; they are about as far apart as the map's own points
  const std::array directions{identity().a, identity().b, identity().c};
  const Vec3 depth = directions.at(axis) * (PeakViews::half_slab / layers);
  const Vec3 right = directions.at((axis + 1) % 3) * PeakViews::step;
  const Vec3 up = directions.at((axis + 2) % 3) * PeakViews::step;
  std::vector<float> view;
  for (int row = -middle; row <= middle; ++row) {
    for (int column = -middle; column <= middle; ++column) {
      const Vec3 point = centre + right * static_cast<float>(column) + up * static_cast<float>(row);
      float highest = -INFINITY;
      for (int layer = -layers; layer <= layers; ++layer)
        highest = std::max(highest, map.at(point + depth * static_cast<float>(layer)));
      view.push_back(highest);
    }
  }
  return view;
}

std::vector<ModelAtom> atoms_in_view(Vec3 centre, std::span<const ModelAtom> atoms,
                                     const SymmetryMates& mates) {
  // It takes in the views' corners, and their bonds.
  constexpr float reach = PeakViews::points * PeakViews::step;
  std::vector<ModelAtom> near;
  for (const ModelAtom& atom : atoms) {
    if (atom.atomic_number == 1) continue;
    mates.for_each_offset(atom.position, centre, [&](Vec3 offset) {
      if (norm(offset) < reach) near.emplace_back(atom).position = offset;
    });
  }
  return near;
}

}  // namespace

MapPeaks peaks_of_map(const DensityMap& map, const DensityMap& density, std::span<const ModelAtom> atoms,
                      const CrystalSymmetry& symmetry) {
  constexpr std::size_t listed = 10;
  constexpr float same_peak = 1;  // angstrom: less than a bond
  const SymmetryMates mates(symmetry);
  MapPeaks found;
  // A peak that lies midway between grid points is found twice, so twice the peaks' mates are looked at.
  for (const DensityMap::Maximum maximum : map.maxima(2 * listed * symmetry.operations().order())) {
    const auto is_this_peak = [&](const MapPeak& peak) {
      return norm(mates.shortest_offset(maximum.position, peak.position)) < same_peak;
    };
    if (found.peaks.size() < listed && std::ranges::none_of(found.peaks, is_this_peak))
      found.peaks.push_back(beside_model(maximum, atoms, mates));
  }
  if (found.peaks.empty()) return found;
  const Vec3 centre = found.peaks.front().position;
  for (std::size_t axis = 0; axis < 3; ++axis) {
    found.highest.density.at(axis) = slab_view(density, centre, axis);
    found.highest.peak_map.at(axis) = slab_view(map, centre, axis);
  }
  found.highest.atoms = atoms_in_view(centre, atoms, mates);
  return found;
}

}  // namespace braggd
