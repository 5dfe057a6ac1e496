#include "simulate/atoms.hpp"

#include <gemmi/pdb.hpp>
#include <numbers>
#include <random>

#include "support/errors.hpp"

namespace braggd {
namespace {

gemmi::GroupOps operations_of(const std::string& name, const Cell& cell) {
  const gemmi::SpaceGroup* group = gemmi::find_spacegroup_by_name(name, cell[3], cell[5]);
  if (group == nullptr)
    throw InputError("'" + name + "' is not a space group; give one such as P43212 or 96");
  constexpr double least_volume = 1;         // cubic angstrom; a smaller cell is degenerate
  constexpr double metric_tolerance = 0.01;  // gemmi's measure; allows for rounded cell parameters
  gemmi::UnitCell unit_cell(cell);
  if (!(unit_cell.volume > least_volume) ||
      !unit_cell.is_compatible_with_spacegroup(group, metric_tolerance)) {
    throw InputError("the cell does not suit space group " + name +
                     "; give --cell and --space-group together");
  }
  return group->operations();
}

void add_with_symmetry_mates(std::vector<Atom>& atoms, const gemmi::GroupOps& operations,
                             const gemmi::Fractional& site, float b_factor, float occupancy) {
  for (const gemmi::Op op : operations) {
    const auto [x, y, z] = op.apply_to_xyz({site.x, site.y, site.z});
    atoms.push_back(
        {{static_cast<float>(x), static_cast<float>(y), static_cast<float>(z)}, b_factor, occupancy});
  }
}

gemmi::Op pseudo_operator_of(const Recipe& recipe) try {
  return gemmi::parse_triplet(recipe.pseudo_operator);
} catch (const std::runtime_error& error) {
  throw InputError(std::string("the pseudo-symmetry: ") + error.what() + "; give one such as x+1/2,y,z");
}

/// A site's image under the recipe's pseudo-symmetry, displaced at random.
gemmi::Fractional inexact_copy(const gemmi::Fractional& site, const Recipe& recipe, std::mt19937_64& random) {
  std::normal_distribution<double> normal;
  const gemmi::Position direction{normal(random), normal(random), normal(random)};
  const gemmi::Fractional shift =
      gemmi::UnitCell(recipe.cell).fractionalize(direction * (recipe.pseudo_rms / std::numbers::sqrt3));
  const auto [x, y, z] = pseudo_operator_of(recipe).apply_to_xyz({site.x, site.y, site.z});
  return {x + shift.x, y + shift.y, z + shift.z};
}

AtomicModel random_atoms(const Recipe& recipe) {
  constexpr double volume_per_atom = 36;  // cubic angstrom per non-hydrogen atom in a protein crystal
  // Limits on the atoms in the asymmetric unit. The upper limit is enough for Wilson statistics, and more
  // atoms would only slow the structure factor sum. The lower limit gives even a tiny cell a structure.
  constexpr int fewest_atoms = 4;
  constexpr int most_atoms = 400;
  constexpr int atoms_per_selenium = 200;  // about one selenomethionine in 25 residues
  constexpr int carbon = 6;
  constexpr int selenium = 34;
  const gemmi::GroupOps operations = operations_of(recipe.space_group, recipe.cell);
  const double atoms_that_fit = gemmi::UnitCell(recipe.cell).volume / operations.order() / volume_per_atom;
  AtomicModel model{recipe.cell, recipe.space_group, {}};
  std::mt19937_64 random(recipe.seed);
  std::uniform_real_distribution<double> uniform;
  const int copies = recipe.pseudo_operator.empty() ? 1 : 2;
  for (int i = 0; i < std::clamp(static_cast<int>(atoms_that_fit), fewest_atoms, most_atoms) / copies; ++i) {
    const gemmi::Fractional site{uniform(random), uniform(random), uniform(random)};
    const int element = i % atoms_per_selenium == atoms_per_selenium / 2 ? selenium : carbon;
    add_with_symmetry_mates(model.atoms[element], operations, site, recipe.b_factor, /*occupancy=*/1);
    if (copies > 1)
      add_with_symmetry_mates(model.atoms[element], operations, inexact_copy(site, recipe, random),
                              recipe.b_factor, /*occupancy=*/1);
  }
  return model;
}

AtomicModel atoms_from_pdb(const std::string& path) try {
  const gemmi::Structure structure = gemmi::read_pdb_file(path);
  const gemmi::UnitCell& cell = structure.cell;
  if (!cell.is_crystal()) throw InputError("it has no CRYST1 record");
  AtomicModel model{{cell.a, cell.b, cell.c, cell.alpha, cell.beta, cell.gamma}, structure.spacegroup_hm, {}};
  const gemmi::GroupOps operations = operations_of(model.space_group, model.cell);
  for (const gemmi::const_CRA site : structure.first_model().all()) {
    add_with_symmetry_mates(model.atoms[site.atom->element.atomic_number()], operations,
                            cell.fractionalize(site.atom->pos), site.atom->b_iso, site.atom->occ);
  }
  if (model.atoms.empty()) throw InputError("it has no atoms");
  return model;
} catch (const std::runtime_error& error) {
  throw InputError(path + ": " + error.what() + "; --pdb takes a crystal structure in PDB format");
}

}  // namespace

AtomicModel make_atoms(const Recipe& recipe) {
  return recipe.pdb_file.empty() ? random_atoms(recipe) : atoms_from_pdb(recipe.pdb_file);
}

}  // namespace braggd
