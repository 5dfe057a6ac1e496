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
  std::vector<TrueReflection> reflections;  // the whole sphere, by index, with anomalous differences
};

/// Structure factors from a sum over the recipe's atoms, out to `d_min`. Throws InputError.
TrueCrystal make_crystal(const Recipe& recipe, float d_min, Renderer& renderer);

}  // namespace braggd
