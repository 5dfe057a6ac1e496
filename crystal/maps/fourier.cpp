#include "crystal/maps/fourier.hpp"

#include <algorithm>
#include <gemmi/dencalc.hpp>
#include <gemmi/fourier.hpp>
#include <gemmi/it92.hpp>
#include <gemmi/solmask.hpp>

#include "support/parallel.hpp"

namespace braggd {
namespace {

using FormFactors = gemmi::IT92<double>;
using AtomPainter = gemmi::DensityCalculator<FormFactors, float>;

/// Grid points for each d spacing. With three, aliasing is negligible, and cubic interpolation is accurate.
constexpr double points_per_d = 3;

gemmi::Position as_position(Vec3 v) { return {v.x, v.y, v.z}; }
Vec3 as_vec3(const gemmi::Vec3& v) {
  return {static_cast<float>(v.x), static_cast<float>(v.y), static_cast<float>(v.z)};
}

double finest_d(const CrystalSymmetry& symmetry, std::span<const Miller> indices) {
  double highest = 0;
  for (const Miller index : indices) highest = std::max(highest, symmetry.inverse_d(index));
  return 1 / highest;
}

/// A painter with an empty grid whose points are at most `spacing` angstrom apart along each axis.
AtomPainter painter_with(const CrystalSymmetry& symmetry, double spacing) {
  const gemmi::UnitCell& cell = symmetry.cell();
  // gemmi spaces the grid's planes, which in an oblique cell are closer together than its points.
  const double obliquity = std::max({cell.a * cell.ar, cell.b * cell.br, cell.c * cell.cr});
  AtomPainter painter;
  painter.d_min = 2 * painter.rate * spacing / obliquity;
  painter.grid.unit_cell = cell;
  painter.grid.spacegroup = &symmetry.group();
  painter.initialize_grid();
  return painter;
}

/// Shares the atoms among copies of the painter's grid, and adds those up. The number of copies depends on
/// the grid's size alone, so that the sum is rounded alike on any number of threads.
void paint_atoms(std::span<const ModelAtom> atoms, AtomPainter& painter) {
  constexpr std::size_t most_points = std::size_t{1} << 26, most_copies = 8;  // these bound the memory
  std::vector<float>& total = painter.grid.data;
  const std::size_t copies = std::clamp<std::size_t>(most_points / total.size(), 1, most_copies);
  std::vector<AtomPainter> others = map_indices(copies - 1, [&](std::size_t /*copy*/) { return painter; });
  for_each_index(copies, [&](std::size_t copy) {
    gemmi::Atom painted;
    for (std::size_t i = copy; i < atoms.size(); i += copies) {
      painted.element = gemmi::Element(atoms[i].atomic_number);
      painted.pos = as_position(atoms[i].position);
      painted.occ = atoms[i].occupancy;
      painted.b_iso = atoms[i].b_factor;
      (copy == 0 ? painter : others[copy - 1]).add_atom_density_to_grid(painted);
    }
  });
  for (const AtomPainter& other : others)
    std::ranges::transform(total, other.grid.data, total.begin(), std::plus{});
}

/// Presents map coefficients as gemmi's FFT expects a file's columns.
struct CoefficientColumns {
  const CrystalSymmetry& symmetry;
  std::span<const Miller> indices;
  std::span<const std::complex<float>> coefficients;

  [[nodiscard]] std::size_t size() const { return indices.size(); }
  [[nodiscard]] static std::size_t stride() { return 1; }
  [[nodiscard]] const gemmi::UnitCell& unit_cell() const { return symmetry.cell(); }
  [[nodiscard]] const gemmi::SpaceGroup* spacegroup() const { return &symmetry.group(); }
  [[nodiscard]] gemmi::Miller get_hkl(std::size_t row) const { return to_gemmi(indices[row]); }
  [[nodiscard]] float get_f(std::size_t row) const { return std::abs(coefficients[row]); }
  [[nodiscard]] double get_phi(std::size_t row) const { return std::arg(coefficients[row]); }
};

bool is_local_maximum(const gemmi::Grid<float>& grid, int u, int v, int w) {
  constexpr int neighbourhood = 27;
  const float height = grid.data[grid.index_q(u, v, w)];
  for (int i = 0; i < neighbourhood; ++i) {
    if (grid.get_value(u + i % 3 - 1, v + i / 3 % 3 - 1, w + i / 9 - 1) > height) return false;
  }
  return true;
}

/// Places a maximum between the grid's points, by a parabola along each axis.
DensityMap::Maximum interpolated_maximum(const gemmi::Grid<float>& grid, std::array<int, 3> point) {
  const auto height_at = [&](int axis, int step) {
    std::array<int, 3> beside = point;
    beside.at(axis) += step;
    return grid.get_value(beside[0], beside[1], beside[2]);
  };
  float height = height_at(0, 0);
  std::array<double, 3> place{};
  for (int axis = 0; axis < 3; ++axis) {
    const float slope = (height_at(axis, 1) - height_at(axis, -1)) / 2;
    const float curvature = 2 * height_at(axis, 0) - height_at(axis, 1) - height_at(axis, -1);
    const float offset = curvature > 0 ? slope / curvature : 0;
    place.at(axis) = point.at(axis) + static_cast<double>(offset);
    height += slope * offset / 2;
  }
  const gemmi::Fractional fractional(place[0] / grid.nu, place[1] / grid.nv, place[2] / grid.nw);
  return {as_vec3(grid.unit_cell.orthogonalize(fractional)), height};
}

}  // namespace

StructureFactors atom_factors(std::span<const ModelAtom> atoms, const CrystalSymmetry& symmetry,
                              std::span<const Miller> indices) {
  if (indices.empty()) return {};
  const double spacing = finest_d(symmetry, indices) / points_per_d;
  AtomPainter painter = painter_with(symmetry, spacing);
  // The sharpest atom is blurred until its sigma is one grid step, and the blur is taken off the factors.
  const float least_b = std::ranges::min(atoms, {}, &ModelAtom::b_factor).b_factor;
  painter.blur = std::max(gemmi::u_to_b() * square(spacing) - least_b, 0.0);
  paint_atoms(atoms, painter);
  // The symmetry mates are added in reciprocal space, which is quicker than on the grid.
  const auto transform = gemmi::transform_map_to_f_phi(painter.grid, /*half_l=*/true);
  const gemmi::GroupOps& operations = symmetry.operations();
  StructureFactors factors;
  for (const Miller index : indices) {
    const gemmi::Miller hkl = to_gemmi(index);
    std::complex<float> sum;
    for (const gemmi::Op& op : operations.sym_ops)
      sum += transform.get_value_by_hkl(op.apply_to_hkl(hkl)) *
             std::polar(1.0F, static_cast<float>(-op.phase_shift(hkl)));
    const double unblur = painter.reciprocal_space_multiplier(square(symmetry.inverse_d(index)));
    factors.push_back(sum * static_cast<float>(unblur * static_cast<double>(operations.cen_ops.size())));
  }
  return factors;
}

StructureFactors solvent_factors(std::span<const ModelAtom> atoms, const CrystalSymmetry& symmetry,
                                 std::span<const Miller> indices) {
  constexpr double solvent_d_min = 2.4;  // angstrom; flat solvent scatters nothing to speak of beyond this
  constexpr double points_per_solvent_d = 4;
  constexpr double widest_spacing = 0.9;  // angstrom: the mask's shrinking radius, which must span a step
  const double d_min = std::max(finest_d(symmetry, indices), solvent_d_min);
  gemmi::Grid<float> mask =
      painter_with(symmetry, std::min(d_min / points_per_solvent_d, widest_spacing)).grid;
  const gemmi::SolventMasker masker(gemmi::AtomicRadiiSet::Cctbx);
  masker.clear(mask);
  for (const ModelAtom& atom : atoms) {
    if (atom.atomic_number == 1 || atom.occupancy <= 0) continue;
    mask.use_points_around</*UsePbc=*/true>(
        mask.unit_cell.fractionalize(as_position(atom.position)),
        gemmi::cctbx_vdw_radius(gemmi::Element(atom.atomic_number).elem) + masker.rprobe,
        [](float& point, double /*distance_squared*/) { point = 0; }, /*fail_on_too_large_radius=*/false);
  }
  masker.symmetrize(mask);
  masker.shrink(mask);
  const auto transform = gemmi::transform_map_to_f_phi(mask, /*half_l=*/true);
  StructureFactors factors;
  for (const Miller index : indices)
    factors.push_back(symmetry.is_within(index, INFINITY, d_min) ? transform.get_value_by_hkl(to_gemmi(index))
                                                                 : 0.0F);
  return factors;
}

struct DensityMap::Samples {
  gemmi::Grid<float> grid;
  Mat3 a_matrix;
};

DensityMap::DensityMap(const CrystalSymmetry& symmetry, std::span<const Miller> indices,
                       std::span<const std::complex<float>> coefficients) {
  gemmi::Grid<float> grid = painter_with(symmetry, finest_d(symmetry, indices) / points_per_d).grid;
  grid.data = std::vector<float>();  // only the grid's size is wanted
  grid = gemmi::transform_f_phi_grid_to_map(gemmi::get_f_phi_on_grid<float>(
      CoefficientColumns{symmetry, indices, coefficients}, {grid.nu, grid.nv, grid.nw}, /*half_l=*/true));
  double squares = 0;
  for (const float value : grid.data) squares += square<double>(value);
  const auto rms = static_cast<float>(std::sqrt(squares / static_cast<double>(grid.data.size())));
  for (float& value : grid.data) value = rms > 0 ? value / rms : 0;
  samples_ = std::make_shared<const Samples>(Samples{std::move(grid), dual(symmetry.axes())});
}

float DensityMap::at(Vec3 position) const {
  return static_cast<float>(samples_->grid.tricubic_interpolation(as_position(position)));
}

Vec3 DensityMap::gradient_at(Vec3 position) const {
  const gemmi::Grid<float>& grid = samples_->grid;
  const auto [value, u, v, w] =
      grid.tricubic_interpolation_der(grid.unit_cell.fractionalize(as_position(position)));
  return samples_->a_matrix * as_vec3({u, v, w});
}

std::vector<DensityMap::Maximum> DensityMap::maxima(std::size_t count) const {
  constexpr float least_height = 2;  // sigmas; even a map of noise has many higher maxima
  const gemmi::Grid<float>& grid = samples_->grid;
  std::vector<Maximum> found;
  for (int w = 0; w < grid.nw; ++w) {
    for (int v = 0; v < grid.nv; ++v) {
      for (int u = 0; u < grid.nu; ++u) {
        if (grid.data[grid.index_q(u, v, w)] > least_height && is_local_maximum(grid, u, v, w))
          found.push_back(interpolated_maximum(grid, {u, v, w}));
      }
    }
  }
  std::ranges::stable_sort(found, std::greater{}, &Maximum::height);
  found.resize(std::min(found.size(), count));
  return found;
}

}  // namespace braggd
