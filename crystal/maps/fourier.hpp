// From atoms to structure factors, and from map coefficients to density. Both go through gemmi's FFT.
#pragma once

#include <complex>
#include <memory>
#include <span>
#include <vector>

#include "crystal/symmetry/crystal_symmetry.hpp"
#include "model/experiment/reference.hpp"

namespace braggd {

/// One value for each of a list of indices.
using StructureFactors = std::vector<std::complex<float>>;

/// With isotropic B factors, and without anomalous scattering. The atoms are those of the asymmetric unit.
StructureFactors atom_factors(std::span<const ModelAtom> atoms, const CrystalSymmetry& symmetry,
                              std::span<const Miller> indices);

/// The transform of a mask that is 1 in the bulk solvent (Jiang and Brünger 1994,
/// doi:10.1006/jmbi.1994.1633).
StructureFactors solvent_factors(std::span<const ModelAtom> atoms, const CrystalSymmetry& symmetry,
                                 std::span<const Miller> indices);

/// A map in units of its r.m.s. value. Positions are orthogonal, in angstrom.
class DensityMap {
 public:
  /// The indices are unique reflections, and there must be at least one.
  DensityMap(const CrystalSymmetry& symmetry, std::span<const Miller> indices,
             std::span<const std::complex<float>> coefficients);

  [[nodiscard]] float at(Vec3 position) const;
  [[nodiscard]] Vec3 gradient_at(Vec3 position) const;

  struct Maximum {
    Vec3 position;
    float height{};
  };
  /// The highest local maxima of the whole cell, highest first.
  [[nodiscard]] std::vector<Maximum> maxima(std::size_t count) const;

 private:
  struct Samples;
  std::shared_ptr<const Samples> samples_;
};

}  // namespace braggd
