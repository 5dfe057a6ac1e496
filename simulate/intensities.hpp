// The true intensities of a simulated crystal.
#pragma once

#include <string>
#include <vector>

#include "model/backend/renderer.hpp"
#include "simulate/recipe.hpp"

namespace braggd {

struct TrueReflection {
  Miller index;
  float intensity{};
};

struct TrueCrystal {
  Cell cell{};
  std::string space_group;
  std::vector<TrueReflection> reflections;  // the whole sphere, sorted by index; Friedel mates differ
};

/// Calculates intensities to `d_min` (angstrom) by direct summation over the recipe's atoms, and scales them
/// to the recipe's `counts`. Throws InputError.
TrueCrystal make_crystal(const Recipe& recipe, float d_min, Renderer& renderer);

}  // namespace braggd
