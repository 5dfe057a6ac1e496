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
  std::map<int, std::vector<Atom>> atoms;  // the whole cell's, by atomic number
};

/// The recipe's PDB file, or random atoms of which a few are selenium. Throws InputError.
AtomicModel make_atoms(const Recipe& recipe);

}  // namespace braggd
