#include "simulate/intensities.hpp"

#include <algorithm>
#include <complex>
#include <gemmi/it92.hpp>
#include <gemmi/reciproc.hpp>

#include "crystal/integration/sensor_absorption.hpp"
#include "model/experiment/gemmi_types.hpp"
#include "simulate/atoms.hpp"
#include "support/errors.hpp"

namespace braggd {
namespace {

struct FriedelFactors {
  std::complex<double> plus, minus;
};

/// Sums the atoms of each element once, and multiplies the sum by the element's form factor, f0 + i f''.
std::vector<FriedelFactors> structure_factors(const AtomicModel& model, std::span<const LatticePoint> points,
                                              float wavelength, Renderer& renderer) {
  std::vector<FriedelFactors> factors(points.size());
  for (const auto& [atomic_number, atoms] : model.atoms) {
    using Table = gemmi::IT92<double>;  // entry 0 is used for any element that the table lacks
    const auto& form_factor = Table::data[Table::has(gemmi::Element(atomic_number).elem) ? atomic_number : 0];
    const double anomalous = anomalous_scattering(atomic_number, wavelength);
    const std::vector<Amplitude> sums = renderer.sum_atoms(atoms, points);
    for (std::size_t i = 0; i < points.size(); ++i) {
      const std::complex<double> f(form_factor.calculate_sf(points[i].stol_squared), anomalous);
      const std::complex<double> sum(sums[i].real, sums[i].imaginary);
      factors[i].plus += f * sum;
      factors[i].minus += f * std::conj(sum);
    }
  }
  return factors;
}

/// The factor by which anisotropy lowers an amplitude. The tensor is averaged over the point group, as a real
/// crystal's is.
double anisotropic_factor(const gemmi::Miller& hkl, const gemmi::UnitCell& cell,
                          const gemmi::GroupOps& operations, Vec3 b_factors) {
  double sum = 0;
  for (const gemmi::Op& op : operations.sym_ops) {
    const Vec3 q = project(from_gemmi(cell.frac.mat), to_vector(from_gemmi(op.apply_to_hkl(hkl))));
    sum += dot(b_factors, {square(q.x), square(q.y), square(q.z)});
  }
  return std::exp(-sum / static_cast<double>(operations.sym_ops.size()) / 4);
}

/// The mean intensity in the resolution shell to which `Recipe::counts` refers. If a small cell has no
/// reflection in that shell, the result is the mean of all its reflections.
double reference_intensity(std::span<const LatticePoint> points, std::span<const FriedelFactors> factors) {
  // The shell, in angstrom, is where proteins diffract strongly and the B factor matters little.
  constexpr double shell_d_min = 4;
  constexpr double shell_d_max = 6;
  constexpr double weight_outside_shell = 1e-9;  // negligible unless the shell is empty
  double sum = 0;
  double weights = 0;
  for (std::size_t i = 0; i < points.size(); ++i) {
    const double d = 0.5 / std::sqrt(points[i].stol_squared);
    const double weight = d >= shell_d_min && d <= shell_d_max ? 1 : weight_outside_shell;
    sum += weight * std::norm(factors[i].plus);
    weights += weight;
  }
  return sum / weights;
}

/// Mixes each intensity with that of its mate under the twin law, as in a merohedral twin.
void add_twin(std::vector<TrueReflection>& reflections, const Recipe& recipe) try {
  const gemmi::Op law = gemmi::parse_triplet(with_letters(recipe.twin_law, "hklHKL", "xyzxyz"));
  const std::vector<TrueReflection> untwinned = reflections;
  for (TrueReflection& each : reflections) {
    const auto row = [&](int i) {
      return (law.rot.at(i)[0] * each.index.h + law.rot.at(i)[1] * each.index.k +
              law.rot.at(i)[2] * each.index.l) /
             gemmi::Op::DEN;
    };
    const auto mates =
        std::ranges::equal_range(untwinned, Miller{row(0), row(1), row(2)}, {}, &TrueReflection::index);
    if (!mates.empty())
      each.intensity = std::lerp(each.intensity, mates.front().intensity, recipe.twin_fraction);
  }
} catch (const std::runtime_error& error) {
  throw InputError(std::string("the twin law: ") + error.what() + "; give one such as k,h,-l");
}

}  // namespace

TrueCrystal make_crystal(const Recipe& recipe, float d_min, Renderer& renderer) {
  const AtomicModel model = make_atoms(recipe);
  const gemmi::UnitCell cell(model.cell);
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_name(model.space_group, cell.alpha, cell.gamma);
  const std::vector<gemmi::Miller> unique = gemmi::make_miller_vector(cell, group, d_min);
  std::vector<LatticePoint> points;
  points.reserve(unique.size());
  for (const gemmi::Miller& hkl : unique) {
    points.push_back({to_vector({hkl[0], hkl[1], hkl[2]}), static_cast<float>(cell.calculate_stol_sq(hkl))});
  }
  std::vector<FriedelFactors> factors = structure_factors(model, points, recipe.wavelength, renderer);
  const gemmi::GroupOps operations = group->operations();
  for (std::size_t i = 0; i < unique.size() && recipe.anisotropy != Vec3{}; ++i) {
    const double factor = anisotropic_factor(unique[i], cell, operations, recipe.anisotropy);
    factors[i] = {factors[i].plus * factor, factors[i].minus * factor};
  }
  const double scale = recipe.counts / reference_intensity(points, factors);

  TrueCrystal crystal{model.cell, group->xhm(), {}};
  for (const gemmi::Op& op : operations.sym_ops) {
    for (std::size_t i = 0; i < unique.size(); ++i) {
      const auto [h, k, l] = op.apply_to_hkl(unique[i]);
      crystal.reflections.push_back({{h, k, l}, static_cast<float>(scale * std::norm(factors[i].plus))});
      crystal.reflections.push_back({{-h, -k, -l}, static_cast<float>(scale * std::norm(factors[i].minus))});
    }
  }
  std::ranges::stable_sort(crystal.reflections, {}, &TrueReflection::index);
  const auto repeats = std::ranges::unique(crystal.reflections, {}, &TrueReflection::index);
  crystal.reflections.erase(repeats.begin(), repeats.end());
  if (recipe.twin_fraction > 0) add_twin(crystal.reflections, recipe);
  return crystal;
}

}  // namespace braggd
