// The atoms of a simulated crystal.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "model/backend/renderer.hpp"
#include "simulate/recipe.hpp"

namespace braggd {

struct AtomicModel {
  Cell cell{};
  std::string space_group;
  std::map<int, std::vector<Atom>> atoms;  // every atom of the unit cell, by atomic number
};

/// Reads the recipe's PDB file. Without one, it places carbon atoms at random, with up to two selenium atoms
/// in the asymmetric unit for an anomalous signal. Throws InputError.
AtomicModel make_atoms(const Recipe& recipe);

}  // namespace braggd
